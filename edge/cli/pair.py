"""`palmgate pair`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import State
from edge.cli.printing import note, say
from edge.system.config_file import load_config


def pair(
    state: State, file: Annotated[Path, typer.Argument(metavar="FILE", help="From `palmgate hub add-terminal`.")]
) -> None:
    """Make this terminal follow a hub."""
    from edge.sync import pairing as pairings

    settings = load_config(state.config_file)
    folder, pairing = state.folder, pairings.Pairing.read(file)
    waiting = pairings.pair(folder, pairing, settings.terminal)
    say(f"Paired as {pairing.terminal} with the hub whose key is {pairing.hub.id.hex()}, through {pairing.broker}.")
    note(f"Start or restart `palmgate run`. Delete {file}: it holds this terminal's keys.")
    if waiting:
        note(f"People enrolled here ({waiting:,}) go on opening this door. To share them, at the hub:")
        note(f"  palmgate hub adopt {pairing.terminal}")
