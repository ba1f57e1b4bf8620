"""Opening the people service for a command, and printing what it says."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from edge.cli.options import EXIT_REFUSED, who_asks
from edge.cli.printing import note, say
from edge.core.config import Config
from edge.gallery.people_service import PeopleService, Receipt
from edge.store.store import Store
from edge.system.state_folder import StateFolder

if TYPE_CHECKING:
    from edge.hub.doors.reports import DoorReport
    from edge.store.hub.terminals import PairedTerminal


def find_store(folder: StateFolder, *, read_only: bool = True) -> Store | None:
    """The folder's store. If there is none the user is told, since a mistyped --state looks the same."""
    store = Store.find(folder, read_only=read_only)
    if store is None:
        note(f"There is no gallery in {folder.path} yet: `palmgate enroll` makes one.")
    return store


@contextmanager
def people_in(store: Store | None, config: Config) -> Iterator[PeopleService]:
    """It closes the store afterwards. With none, the command ends."""
    if store is None:
        raise typer.Exit(EXIT_REFUSED)
    with store:
        if store.is_hub():
            from edge.hub.hub import Hub

            yield Hub(store, config).people(who_asks())
        else:
            yield PeopleService(store, who_asks(), config)


def say_receipt(receipt: Receipt, *, as_json: bool = False) -> None:
    for door in receipt.unsigned:
        (note if as_json else say)(f"Not yet signed for by {door.name} ({presence(door)}).")
    for warning in receipt.warnings:
        note(f"Warning: {warning}")


def presence(door: "PairedTerminal | DoorReport") -> str:
    if door.seen is None:
        return "never seen"
    return "online" if door.online else f"offline, last seen {door.seen.astimezone().isoformat(' ', 'seconds')}"
