"""`palmgate door`."""

from edge.cli import options
from edge.core.owner import as_owner
from edge.core.state import StateFolder


def door(state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """Hold the door's GPIO lines, so that the exit button works while no daemon runs."""
    from edge.terminal.hardware.controller_service import serve_door
    from edge.terminal.process import private_files, stop_signal

    with as_owner(), private_files(), stop_signal() as stop:
        serve_door(StateFolder.at(state), config, stop)
