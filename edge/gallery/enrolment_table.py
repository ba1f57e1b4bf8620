"""Who is to be enrolled from which files, as a table lists them."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge.core.people_table import Entry
from edge.core.person_update import PersonUpdate
from edge.gallery.person_change import plan_table
from edge.store.store import Store


@dataclass(frozen=True, slots=True)
class PalmFiles:
    person: str
    files: list[Path]
    update: PersonUpdate = field(default_factory=PersonUpdate)


def palms_of(store: Store | None, entries: Sequence[Entry], refuse: Callable[[str], None]) -> list[PalmFiles]:
    """One for each pair of `person` and `palm`, wherever its rows are. What is wrong goes to `refuse`."""
    palms: dict[tuple[str, str], PalmFiles] = {}
    for entry, change in zip(entries, plan_table(store, entries, pass_cards=False), strict=True):
        for problem in change.problems:
            refuse(f"Refused {problem}")
        for row in () if change.problems else entry.rows:
            if not row["path"]:
                refuse(f"Refused {row.place}: the path is empty")
                continue
            key = entry.person, unicodedata.normalize("NFKC", row["palm"]).casefold()
            palms.setdefault(key, PalmFiles(entry.person, [], entry.update)).files.append(row.path("path"))
    return list(palms.values())
