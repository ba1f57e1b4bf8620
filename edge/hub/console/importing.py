"""An uploaded table of people, between its preview and its import."""

import secrets
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from edge.core.dates import DateOrder
from edge.core.details import amended, unknown_doors
from edge.core.person import Person
from edge.core.sheet import read_sheet, unread_columns
from edge.gallery.amendments import Amendment, preview_sheet
from edge.gallery.store import Store
from edge.hub.doors import Doors

_OUTCOMES = ("refused", "changed", "added", "unchanged")


@dataclass(frozen=True, slots=True)
class Preview:
    amendments: list[Amendment]  # those that most need a look come first
    totals: Counter[str]
    warnings: list[str]
    id: str = field(default_factory=secrets.token_hex)

    @classmethod
    def of(cls, store: Store, name: str, data: bytes, order: DateOrder | None) -> "Preview":
        entries = read_sheet(Path(name), order, data=data)
        amendments = sorted(preview_sheet(store, entries), key=lambda each: _OUTCOMES.index(each.outcome))
        for each in amendments:  # a cell that changes nothing now must not undo what is changed before the import
            was = each.before or Person(each.after.id)
            each.changes = {name: value for name, value in each.changes.items() if amended(was, {name: value}) != was}
        rules, doors = (each.after.rules for each in amendments), [door.name for door in Doors(store).all()]
        warnings = filter(None, (unread_columns(entries), unknown_doors(rules, doors)))
        return cls(amendments, Counter(each.outcome for each in amendments), list(warnings))
