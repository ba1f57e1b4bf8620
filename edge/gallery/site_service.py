"""Changing the site's settings, and the chores that follow from them."""

from collections.abc import Mapping, Set
from datetime import UTC, date, datetime, timedelta

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from edge.core.calendar import with_holidays, yearly_dates
from edge.core.errors import PalmgateError
from edge.core.reasons import Audit
from edge.gallery.people_service import refuse_if_paired
from edge.store.store import Store

LONGEST_KEEPING_DAYS = 36_500


class SiteService:
    def __init__(self, store: Store, by: str) -> None:
        self._store = store
        self._by = by

    def set_calendar(
        self, time_zone: str | UnsetType | None, added: Set[date], removed: Set[date], *, yearly: bool = False
    ) -> None:
        """With `yearly`, the days of the year are added and removed for every year."""
        refuse_if_paired(self._store.folder)
        with self._store.database.taking_access():
            site, policy, year = self._store.site.get(), self._store.site.policy(), self._store.site.today().year
            adding, removing = ({(day.month, day.day) for day in days} for days in (added, removed))
            if yearly:
                if strays := sorted(day for day in removed if (day.month, day.day) not in policy.yearly_holidays):
                    raise PalmgateError(f"{strays[0]} is not a yearly holiday, so nothing was changed")
                days = tuple(sorted({*policy.yearly_holidays, *adding} - removing))
                self._store.site.put_policy(replace(policy, yearly_holidays=days))
                added, removed = yearly_dates(adding, year), yearly_dates(removing, year) & set(site.holidays)
            elif every_year := removed & yearly_dates(policy.yearly_holidays, year):
                raise PalmgateError(f"{min(every_year)} is a holiday every year; remove it as a yearly one")
            site = with_holidays(site, added, removed)
            self._store.site.put(site if time_zone is UNSET else replace(site, time_zone=time_zone))
            self._store.audit_log.change(Audit.SITE_CHANGED, self._by)

    def erase_leavers_after(self, days: int | None) -> None:
        if days is not None and not 0 <= days <= LONGEST_KEEPING_DAYS:
            raise PalmgateError(f"leavers' palms are kept for 0 to {LONGEST_KEEPING_DAYS:,} days, or for ever")
        self._set_policy(
            f"leavers' palms are kept for {'ever' if days is None else f'{days} days'}", erase_leavers_after_days=days
        )

    def remember_columns(self, columns: Mapping[str, str]) -> None:
        if columns.items() - (known := self._store.site.policy().columns).items():
            self._set_policy("a table's columns", columns=known | dict(columns))

    def do_chores(self, now: datetime) -> None:
        """`now` is trusted. Erase the palms whose time is up, and keep the yearly holidays ahead."""
        store = self._store
        site, policy = store.site.get(), store.site.policy()
        local = site.local(now).replace(tzinfo=None)
        steady = site.local(
            datetime.fromtimestamp(min(store.meta.get("steady_time") or 0, now.timestamp()), UTC)
        ).date()
        days = None if store.folder.is_paired else policy.erase_leavers_after_days
        for member in filter(None, map(store.people.member, store.people.ending_with_palms(local.date()))):
            person = member.person
            has_left = days is not None and person.ends.date() < steady - timedelta(days)  # no leap of a clock counts
            if has_left or (person.visitor and local >= person.ends):
                with store.database.transaction():
                    if store.people.member(person.id) == member:
                        store.palms.erase(person.id)
                        store.audit_log.change(Audit.PALM_ERASED, self._by, person.id, "all, as their time is up")
        if not store.folder.is_paired and not yearly_dates(policy.yearly_holidays, local.year) <= set(site.holidays):
            with store.database.transaction():
                site, dates = store.site.get(), yearly_dates(store.site.policy().yearly_holidays, local.year)
                past = {
                    day
                    for day in site.holidays
                    if day.year < steady.year - 1 and (day.month, day.day) in policy.yearly_holidays
                }
                store.site.put(with_holidays(site, dates, past))

    def _set_policy(self, what: str, **fields: object) -> None:
        refuse_if_paired(self._store.folder)
        with self._store.database.transaction():
            self._store.site.put_policy(replace(self._store.site.policy(), **fields))
            self._store.audit_log.change(Audit.SITE_CHANGED, self._by, what=what)
