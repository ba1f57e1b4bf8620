"""An uploaded table of people, between its preview and its import."""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import UploadFile

from edge.core import limits
from edge.core.columns import parse_columns
from edge.core.dates import DateOrder
from edge.core.people_table import table_warnings
from edge.gallery.people_file import read_people_file
from edge.gallery.people_service import PeopleService, Receipt
from edge.gallery.person_change import PersonChange
from edge.gallery.site_service import SiteService
from edge.gallery.table_plan import MayRestore, missing_people, plan_suspensions, plan_table
from edge.store.store import Store

_OUTCOMES = ("refused", "changed", "added", "unchanged")


@dataclass(frozen=True, slots=True)
class Preview:
    changes: list[PersonChange]  # those that most need a look come first
    totals: Counter[str]
    warnings: list[str]
    erasures: int  # the store's latest when it was made
    columns: dict[str, str]  # to be remembered
    missing: int  # people whom the table leaves out, and leaves alone
    id: str = field(default_factory=secrets.token_hex)

    def holds_someone_erased(self, store: Store) -> bool:
        erased = set(store.erasures.ids(since=self.erasures))
        return bool(erased) and any(change.after.id in erased for change in self.changes)

    @classmethod
    def of(
        cls,
        people: PeopleService,
        upload: UploadFile,
        order: DateOrder | None,
        may_restore: MayRestore,
        columns: Iterable[str] = (),
        *,
        suspend_missing: bool = False,
    ) -> "Preview":
        store, asked = people.store, parse_columns(columns)
        erasures, name = store.erasures.latest(), Path("File").with_suffix(Path(upload.filename or "").suffix[:10])
        entries = read_people_file(
            name, limits.UPLOAD_BYTES, order, store.site.policy().columns | asked, data=upload.file.read()
        )
        changes = [
            *(plan_suspensions(store, entries) if suspend_missing else ()),
            *plan_table(store, entries, may_restore),
        ]
        changes.sort(key=lambda each: _OUTCOMES.index(each.outcome))
        warnings = [*table_warnings(entries), *people.receipt(changes, is_preview=True).warnings]
        missing = 0 if suspend_missing else len(missing_people(store, entries))
        return cls(changes, Counter(each.outcome for each in changes), warnings, erasures, asked, missing)

    def carry_out(self, people: PeopleService) -> Receipt:
        SiteService(people.store, people.by).remember_columns(self.columns)
        return people.apply(self.changes)
