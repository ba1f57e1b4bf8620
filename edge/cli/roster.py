"""Who is to be enrolled from which files, as a table lists them."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.core.person import Person, person_id, person_name
from edge.core.table import Row, read_table


@dataclass(frozen=True, slots=True)
class PalmFiles:
    person: Person
    files: list[Path]


def read_roster(table: Path, refuse: Callable[[str], None]) -> list[PalmFiles]:
    """One entry for each pair of `person` and `palm`, wherever its rows are. A bad row goes to `refuse`."""
    names: dict[str, str] = {}
    palms: dict[tuple[str, str], list[Path]] = {}
    for row in read_table(table, required=("person", "path"), optional=("name", "palm")):
        try:
            person = _person(row, names)
        except PalmgateError as error:
            refuse(f"Refused {row.place}: {error}")
            continue
        if person.name:
            names[person.id] = person.name
        palm = unicodedata.normalize("NFKC", row["palm"]).casefold()
        palms.setdefault((person.id, palm), []).append(row.path("path"))
    if not palms:
        raise PalmgateError(f"{table}: there is nobody to enrol under the header")
    return [PalmFiles(Person(person, names.get(person, "")), files) for (person, _), files in palms.items()]


def _person(row: Row, names: dict[str, str]) -> Person:
    person = Person(person_id(row["person"]), person_name(row["name"]))
    if not row["path"]:
        raise PalmgateError("the path is empty")
    if person.name and names.get(person.id, person.name) != person.name:
        raise PalmgateError(f"an earlier row gives {person.id} the name {names[person.id]}, not {person.name}")
    return person
