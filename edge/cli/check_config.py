"""`palmgate check-config`."""

import typer

from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import note, say
from edge.core.reasons import Fault


def check_config(state: State) -> None:
    """Read the config, and fail if the door would admit no palm with it. It changes nothing."""
    from edge.terminal.config_check import lacks_shape

    if lacks_shape(state.read_config(), state.folder):
        note(f"With this config, {Fault.NO_SHAPE.explanation}.")
        raise typer.Exit(EXIT_REFUSED)
    say("The config is sound.")
