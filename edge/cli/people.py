"""`palmgate list` and `palmgate remove`."""

from typing import Annotated

import typer

from edge.cli.options import EXIT_REFUSED, JsonOption, State
from edge.cli.printing import counted, note, say, say_json
from edge.cli.receipts import find_store, people_in, say_receipt
from edge.core.person import person_id
from edge.core.person_text import detail_texts, details
from edge.gallery.people_service import NoSuchPerson, waiting_vetoes
from edge.store.vetoes import Cause, Vetoes
from edge.system.config_file import load_config


def list_people(state: State, as_json: JsonOption = False) -> None:
    """List who is enrolled, one line a person."""
    state.read_config()
    store = find_store(state.folder)
    if store is None:
        return
    with store:
        waiting = waiting_vetoes(store)
        for member in store.people.members():
            person = member.person
            unstored = {"not_yet_stored": waiting[person.id]} if person.id in waiting else {}
            if as_json:
                counts = {"palms": member.palms, "samples": member.samples, "modalities": member.modalities}
                say_json({"person": person.id, "name": person.name or None, **counts, **details(person), **unstored})
            else:
                palms, samples = counted(member.palms, "palm"), counted(member.samples, "sample")
                texts = (f"{field}: {text}" for field, text in (detail_texts(person) | unstored).items())
                say(person.id, person.name or None, palms, samples, ", ".join(member.modalities) or None, *texts)


def remove(state: State, person: Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")]) -> None:
    """Erase a person and their palms, at once."""
    load_config(state.config_file)  # a mistake here is no fault of the card
    person, folder = person_id(person), state.folder
    with Vetoes(folder).on_failure(Cause.REMOVAL, person):
        settings, store = state.read_config(), find_store(folder, read_only=False)
    with people_in(store, settings) as people:
        try:
            receipt = people.erase(person)
        except NoSuchPerson:
            blocked = " here. That id is now blocked at this door, should it come."
            note(
                f"Nobody with the id {person} is enrolled{blocked if folder.is_paired else ', so nothing was removed.'}"
            )
            raise typer.Exit(EXIT_REFUSED) from None
    blocked = ", who stays blocked at this door. The hub will be told; other doors are not changed"
    say(f"Removed {person}{blocked if folder.is_paired else ''}.")
    say_receipt(receipt)
