"""`palmgate list` and `palmgate remove`."""

from typing import Annotated

import typer

from edge.cli.options import EXIT_REFUSED, ConfigOption, JsonOption, StateOption, read_config
from edge.cli.printing import counted, note, say, say_json
from edge.core.details import detail_texts, details
from edge.core.person import person_id
from edge.core.state import StateFolder
from edge.gallery.store import Store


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
    read_config(config, state)
    person = person_id(person)
    store = find_store(StateFolder.at(state), read_only=False)
    if store is None:
        raise typer.Exit(EXIT_REFUSED)
    with store:
        if not store.people.remove(person):
            note(f"Nobody with the id {person} is enrolled, so nothing was removed.")
            raise typer.Exit(EXIT_REFUSED)
    say(f"Removed {person}.")
