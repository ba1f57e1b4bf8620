"""Who is to be enrolled from which files, as a table lists them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.core.people_table import Entry
from edge.core.unicode_text import normalised
from edge.gallery.person_change import PersonChange


@dataclass(frozen=True, slots=True)
class PalmFiles:
    planned: PersonChange
    files: list[Path]

    @property
    def person(self) -> str:
        return self.planned.after.id


def palms_of(
    entries: Sequence[Entry], planned: Sequence[PersonChange], refuse: Callable[[str], None]
) -> list[PalmFiles]:
    """One for each pair of `person` and `palm`, wherever its rows are. What is wrong goes to `refuse`."""
    palms: dict[tuple[str, str], PalmFiles] = {}
    for entry, change in zip(entries, planned, strict=True):
        for problem in change.problems:
            refuse(f"Refused {problem}")
        for row in () if change.problems else entry.rows:
            if not row["path"]:
                refuse(f"Refused {row.place}: the path is empty")
                continue
            key = entry.person, normalised(row["palm"], "NFKC").casefold()
            palms.setdefault(key, PalmFiles(change, [])).files.append(row.path("path"))
    return list(palms.values())
