"""`palmgate pair` and `palmgate unpair`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import State
from edge.cli.printing import note, say
from edge.system.config_file import load_config


def pair(
    state: State,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `palmgate hub add-terminal`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Leave another hub, and erase its people here.")] = False,
    keep_people: Annotated[
        bool, typer.Option("--keep-people", help="The old hub is lost: keep its people for the new one to adopt.")
    ] = False,
) -> None:
    """Make this terminal follow a hub."""
    from edge.sync import pairing as pairings

    settings = load_config(state.config_file)
    folder, pairing = state.folder, pairings.Pairing.read(file)
    waiting = pairings.pair(folder, pairing, settings.terminal, replace=replace, keep_people=keep_people)
    say(f"Paired as {pairing.terminal} with the hub whose key is {pairing.hub.id.hex()}, through {pairing.broker}.")
    note(f"Start or restart `palmgate run`. Delete {file}: it holds this terminal's keys.")
    if waiting:
        note(f"People enrolled here ({waiting:,}) go on opening this door. To share them, at the hub:")
        note(f"  palmgate hub adopt {pairing.terminal}")


def unpair(
    state: State,
    keep_people: Annotated[
        bool, typer.Option("--keep-people", help="Keep the hub's people, as this door's own.")
    ] = False,
) -> None:
    """Leave the hub, and erase its people here."""
    from edge.sync import pairing as pairings

    people = pairings.unpair(state.folder, load_config(state.config_file).terminal, keep_people=keep_people)
    say(f"Unpaired. People who may enter here: {people:,}.")
    note("Restart `palmgate run`. At the hub, `palmgate hub remove-terminal` voids this terminal's keys.")
