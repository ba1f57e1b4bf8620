"""`palmgate door`."""

from edge.cli.options import State
from edge.system.owner import as_owner


def door(state: State) -> None:
    """Hold the door's GPIO lines, so that the exit button works while no daemon runs."""
    from edge.system.files import private_files
    from edge.system.signals import stop_signal
    from edge.terminal.hardware.controller_service import serve_door

    with as_owner(), private_files(), stop_signal() as stop:
        serve_door(state.folder, state.named_config, stop)
