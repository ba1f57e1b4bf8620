"""`palmgate door`."""

from edge.cli import options
from edge.system.owner import as_owner
from edge.system.state_folder import StateFolder


def door(state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """Hold the door's GPIO lines, so that the exit button works while no daemon runs."""
    from edge.system.files import private_files
    from edge.system.signals import stop_signal
    from edge.terminal.hardware.controller_service import serve_door

    with as_owner(), private_files(), stop_signal() as stop:
        serve_door(StateFolder.at(state), config, stop)
