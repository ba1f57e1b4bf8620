"""First-try acceptance and denial reasons, by door and day: running totals in memory that follow the log.

A *visit* is a run of presentations at one door. An unrecognised palm keeps it open for RETRY_SECONDS, and a recognised
one ends it. First-try acceptance is visits whose first presentation was accepted / visits. A visit that opens with a
recognised palm which a rule keeps out counts on neither side. Replays, and events with no trusted time, are left out.
"""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from edge.core.event import EventType
from edge.core.reasons import REASONS, Denial
from edge.core.rules import Site
from edge.store.hub.event_search import count_accepts, decisions
from edge.store.store import Store

DAYS = 14
RETRY_SECONDS = 30
RECENT_DAYS = 2  # today and yesterday
ENOUGH_VISITS = 20  # for a warning
POOR = 0.8  # a recent rate below this is a warning
FALL = 0.1  # and so is one this far below the earlier days'
ENOUGH_RETRIES = 3
MANY_RETRIES = 1 / 3  # of a person's entries
MOST_FREQUENT_RETRIES = 20

_MICROSECONDS = 1_000_000
_SLOT_SECONDS = 900  # every zone's midnight falls between two slots
_BATCH_EVENTS = 10_000


@dataclass(slots=True)
class Day:
    day: date
    visits: int = 0
    first_tries: int = 0
    denials: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Trend:
    terminal: str
    days: list[Day]
    first_try: float | None
    recent_first_try: float | None
    needs_attention: bool
    denials: dict[str, int]  # commonest first
    cause: str | None  # the reason whose recent denials most exceed what the earlier days led one to expect


@dataclass(frozen=True, slots=True)
class FrequentRetries:
    """Someone who often gets in only after a denial."""

    person: str
    retries: int
    entries: int


class Trends:
    """For any thread."""

    _seq: int  # of the last event counted
    _from: datetime  # the first day's start

    def __init__(self, retention_days: int) -> None:
        self.days = min(DAYS, retention_days)
        self._lock = threading.Lock()
        self._start_again(Site())

    def of(self, store: Store, doors: list[str], now: datetime) -> list[Trend]:
        """Those that need attention come first."""
        self.refresh(store, now)
        with self._lock:
            today = self._site.local(now).date()
            days = [today - timedelta(back) for back in reversed(range(self.days))]
            trends = [_trend(door, [self._totals.get((door, day)) or Day(day) for day in days]) for door in doors]
        return sorted(trends, key=lambda trend: not trend.needs_attention)

    def frequent_retries(self, store: Store, now: datetime) -> list[FrequentRetries]:
        self.refresh(store, now)
        with self._lock:
            often = self._retries.most_common(MOST_FREQUENT_RETRIES)
        found = (
            FrequentRetries(person, retries, count_accepts(store, person, self._from))
            for person, retries in often
            if retries >= ENOUGH_RETRIES
            and store.people.member(person)
            and (store.erasures.reused_since(person) or self._from) <= self._from
        )
        return [each for each in found if each.retries >= MANY_RETRIES * each.entries]

    def refresh(self, store: Store, now: datetime) -> None:
        with self._lock:
            if (site := store.site.get()).time_zone != self._site.time_zone:
                self._start_again(site)
            today = site.local(now)
            midnight = today.replace(hour=0, minute=0, second=0, microsecond=0)
            self._move_to(midnight - timedelta(self.days - 1))
            newest = store.events.last_seq()
            while self._seq < newest:
                end = min(self._seq + _BATCH_EVENTS, newest)
                for row in decisions(store, self._seq, end, self._from, now + timedelta(1)):
                    self._count(*row)
                self._seq = end

    def _start_again(self, site: Site) -> None:
        self._site = site
        self._seq, self._from = 0, datetime.fromtimestamp(0, UTC)
        self._totals: dict[tuple[str, date], Day] = {}
        self._open_visits: dict[str, int] = {}  # by door, the time of its last unrecognised palm
        self._retries: Counter[str] = Counter()
        self._daily_retries: dict[date, Counter[str]] = defaultdict(Counter)

    def _move_to(self, first: datetime) -> None:
        if first != self._from:
            self._from = first
            self._totals = {key: day for key, day in self._totals.items() if day.day >= first.date()}
            for day in [day for day in self._daily_retries if day < first.date()]:
                self._retries -= self._daily_retries.pop(day)

    def _count(self, door: str, time: int, event_type: str, reason: str, person: str | None) -> None:
        day = _day(self._site.time_zone, time // (_SLOT_SECONDS * _MICROSECONDS))
        totals = self._totals.get((door, day)) or self._totals.setdefault((door, day), Day(day))
        is_retry = 0 <= time - self._open_visits.pop(door, 0) <= RETRY_SECONDS * _MICROSECONDS
        if event_type == EventType.DENY:
            totals.denials[reason] = totals.denials.get(reason, 0) + 1
            if person is None and reason != Denial.ENROLLING:
                totals.visits += not is_retry
                self._open_visits[door] = time
        elif not is_retry:
            totals.visits += 1
            totals.first_tries += 1
        elif person is not None:
            self._retries[person] += 1
            self._daily_retries[day][person] += 1


def _trend(door: str, days: list[Day]) -> Trend:
    recent, earlier = days[-RECENT_DAYS:], days[:-RECENT_DAYS]
    rate, expected = _rate(recent), max(POOR, (_rate(earlier) or 0) - FALL)
    is_poor = rate is not None and rate < expected and sum(day.visits for day in recent) >= ENOUGH_VISITS
    denials: Counter[str] = Counter()
    for day in days:
        denials.update(day.denials)
    copies = [Day(day.day, day.visits, day.first_tries, dict(day.denials)) for day in days]
    return Trend(door, copies, _rate(days), rate, is_poor, dict(denials.most_common()), _cause(recent, earlier))


def _cause(recent: list[Day], earlier: list[Day]) -> str | None:
    scale = sum(day.visits for day in recent) / max(sum(day.visits for day in earlier), 1)
    excess: dict[str, float] = defaultdict(float)
    for days, weight in ((recent, 1), (earlier, -scale)):
        for reason, count in (each for day in days for each in day.denials.items()):
            excess[reason] += weight * count
    misses = [reason for reason in excess if excess[reason] > 0 and not isinstance(REASONS.get(reason), Denial)]
    return max(misses, key=excess.__getitem__, default=None)


def _rate(days: list[Day]) -> float | None:
    visits = sum(day.visits for day in days)
    return sum(day.first_tries for day in days) / visits if visits else None


@lru_cache(maxsize=4096)
def _day(time_zone: str | None, slot: int) -> date:
    return Site(time_zone).local(datetime.fromtimestamp(slot * _SLOT_SECONDS, UTC)).date()
