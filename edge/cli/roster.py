"""Who is to be enrolled from which files, as a table lists them."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge.core.details import Changes
from edge.core.person import Person
from edge.core.sheet import Entry


@dataclass(frozen=True, slots=True)
class PalmFiles:
    person: Person
    files: list[Path]
    changes: Changes = field(default_factory=dict)


def palms_of(entries: Sequence[Entry], refuse: Callable[[str], None]) -> list[PalmFiles]:
    """One for each pair of `person` and `palm`, wherever its rows are. What is wrong goes to `refuse`."""
    palms: dict[tuple[str, str], PalmFiles] = {}
    for entry in entries:
        for problem in entry.problems:
            refuse(f"Refused {problem}")
        for row in () if entry.problems else entry.rows:
            if not row["path"]:
                refuse(f"Refused {row.place}: the path is empty")
                continue
            key = entry.person, unicodedata.normalize("NFKC", row["palm"]).casefold()
            palms.setdefault(key, PalmFiles(Person(entry.person), [], entry.changes)).files.append(row.path("path"))
    return list(palms.values())
