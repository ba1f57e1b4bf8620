"""An uploaded table of people, between its preview and its import."""

import secrets
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.people_table import parse_people, unread_columns
from edge.gallery.people_service import PeopleService
from edge.gallery.person_change import PersonChange
from edge.gallery.table_plan import MayRestore, plan_table
from edge.store.store import Store
from edge.system.files import read_text

_OUTCOMES = ("refused", "changed", "added", "unchanged")


@dataclass(frozen=True, slots=True)
class Preview:
    changes: list[PersonChange]  # those that most need a look come first
    totals: Counter[str]
    warnings: list[str]
    erasures: int  # the store's latest when it was made
    id: str = field(default_factory=secrets.token_hex)

    def holds_someone_erased(self, store: Store) -> bool:
        erased = set(store.erasures.ids(since=self.erasures))
        return bool(erased) and any(change.after.id in erased for change in self.changes)

    @classmethod
    def of(
        cls, people: PeopleService, name: Path, data: bytes, order: DateOrder | None, may_restore: MayRestore
    ) -> "Preview":
        erasures = people.store.erasures.latest()
        entries = parse_people(name, read_text(name, limits.UPLOAD_BYTES, data), order)
        changes = sorted(plan_table(people.store, entries, may_restore), key=lambda each: _OUTCOMES.index(each.outcome))
        warnings = [*filter(None, [unread_columns(entries)]), *people.receipt(changes, is_preview=True).warnings]
        return cls(changes, Counter(each.outcome for each in changes), warnings, erasures)
