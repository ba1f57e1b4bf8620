"""`palmgate list` and `palmgate remove`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from edge.cli.hub_doors import name_unsigned_doors
from edge.cli.options import EXIT_REFUSED, ConfigOption, JsonOption, StateOption, config_file, read_config
from edge.cli.printing import counted, note, say, say_json
from edge.cli.unlock import who_asks
from edge.core.config import load_config
from edge.core.details import detail_texts, details
from edge.core.event import EventType, Stamp
from edge.core.person import person_id
from edge.core.reasons import Reason
from edge.core.state import StateFolder
from edge.gallery.store import Store
from edge.gallery.vetoes import Cause, Vetoes
from edge.hub.roll import erase
from edge.terminal.clock import Clock


def find_store(folder: StateFolder, *, read_only: bool = True) -> Store | None:
    """The folder's store. If there is none the user is told, since a mistyped --state looks the same."""
    store = Store.find(folder, read_only=read_only)
    if store is None:
        note(f"There is no gallery in {folder.path} yet: `palmgate enroll` makes one.")
    return store


def list_people(as_json: JsonOption = False, state: StateOption = None, config: ConfigOption = None) -> None:
    """List who is enrolled, one line a person."""
    read_config(config, state)
    store = find_store(StateFolder.at(state))
    if store is None:
        return
    with store:
        for member in store.people.members():
            person = member.person
            if as_json:
                counts = {"palms": member.palms, "samples": member.samples, "modalities": member.modalities}
                say_json({"person": person.id, "name": person.name or None, **counts, **details(person)})
            else:
                palms, samples = counted(member.palms, "palm"), counted(member.samples, "sample")
                texts = (f"{field}: {text}" for field, text in detail_texts(person).items())
                say(person.id, person.name or None, palms, samples, ", ".join(member.modalities) or None, *texts)


def remove(
    person: Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")],
    state: StateOption = None,
    config: ConfigOption = None,
) -> None:
    """Erase a person and their palms, at once."""
    load_config(config_file(config, state))  # a mistake here is no fault of the card
    person, folder = person_id(person), StateFolder.at(state)
    with ExitStack() as stack:
        with Vetoes(folder).on_failure(Cause.REMOVAL, person):
            clock = Clock(read_config(config, state), folder, read_only=True)
            store = find_store(folder, read_only=False)
            if store is None:
                raise typer.Exit(EXIT_REFUSED)
            stack.enter_context(store)
            is_paired = folder.pairing.exists()
            was_here = _block(store, person, clock.stamp()) if is_paired else erase(store, person, who_asks())
        store.vetoes.lift(person, *Cause)
        if is_paired:
            _report_block(person, was_here)
        elif was_here:
            say(f"Removed {person}.")
            name_unsigned_doors(store, folder, person)
        else:
            note(f"Nobody with the id {person} is enrolled, so nothing was removed.")
            raise typer.Exit(EXIT_REFUSED)


def _block(store: Store, person: str, stamp: Stamp) -> bool:
    """Someone whom the hub has not sent yet is blocked too."""
    with store.database.transaction():
        was_here = store.people.remove(person)
        store.bars.block(person)
        store.events.append(stamp, EventType.CHANGE, Reason.BLOCKED, person, who_asks())
    return was_here


def _report_block(person: str, was_here: bool) -> None:
    if not was_here:
        note(f"Nobody with the id {person} is enrolled here. That id is now blocked at this door, should it come.")
        raise typer.Exit(EXIT_REFUSED)
    say(f"Removed {person}, who stays blocked at this door. The hub will be told; other doors are not changed.")
