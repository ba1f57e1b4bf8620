"""What an auditor asks: who may enter a door, who came in, and all that is held about a person."""

import sys
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec

from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.group import grants_at
from edge.core.person_text import details
from edge.core.schedule import schedule_text
from edge.gallery.names import with_names
from edge.gallery.people_service import NoSuchPerson, waiting_vetoes
from edge.store.event_log import EventFilter
from edge.store.hub import event_search
from edge.store.people import Member
from edge.store.store import Store


class Way(msgspec.Struct, frozen=True):
    group: str | None  # None for the person's own rules
    schedule: str | None  # None is always


class Entrant(msgspec.Struct, frozen=True):
    person: str
    name: str | None
    palms: int
    through: list[Way]
    valid_from: date | None
    valid_until: date | None
    until_time: time | None

    @property
    def dates(self) -> str:
        ends = {
            "from": self.valid_from,
            "until": self.valid_until,
            "at": self.until_time and f"{self.until_time:%H:%M}",
        }
        return " ".join(f"{word} {value}" for word, value in ends.items() if value)


class Attendance(msgspec.Struct):
    """Times are the site's."""

    day: date
    person: str
    name: str | None
    first_in: datetime | None = None
    first_door: str | None = None
    last_out: datetime | None = None
    last_door: str | None = None


class ListedPalm(msgspec.Struct, frozen=True):
    palm: int
    modality: str
    samples: int


def entrants(store: Store, door: str) -> Iterator[Entrant]:
    """Everyone who may enter there, now or from a later day, by id."""
    groups = {group.name: group for group in store.groups.all() if group.grant_at(door)}
    now, kept_out = store.site.get().local(datetime.now(UTC)).replace(tzinfo=None), waiting_vetoes(store)
    blocked, text = set(store.blocklist.all()), cache(schedule_text)
    for member in _candidates(store, door, groups):
        person, rules = member.person, member.person.rules
        grants = grants_at(door, rules, filter(None, map(groups.get, person.groups)))
        ways = [Way(group, text(hours) if hours else None) for group, hours in grants.items() if hours != ()]
        if ways and now < person.ends and not (rules.suspended or person.id in kept_out or person.id in blocked):
            dates = rules.valid_from, rules.valid_until, person.until_time
            yield Entrant(person.id, person.name or None, member.palms, ways, *dates)


def _candidates(store: Store, door: str, groups: Collection[str]) -> Iterator[Member]:
    if not store.is_hub():  # a door holds few others
        return store.people.members()
    members = (person for group in groups for person in store.groups.members(group))
    return store.people.members_among([*store.revisions.may_have_door(door), *members])


def attendance(store: Store, first: date, last: date, exits: Collection[str] = ()) -> list[Attendance]:
    """By day and id. With no `exits`, the last out is the day's last accept at any door, if there were two."""
    if not date(1900, 1, 1) <= first <= last < date(9999, 1, 1):
        raise PalmgateError(
            f"the days from {first} to {last} are not a period: the last must not come before the first"
        )
    site = store.site.get()
    since, until = (site.instant(datetime.combine(day, time())) for day in (first, last + timedelta(1)))
    accepts = event_search.every(store, EventFilter(event_type=EventType.ACCEPT, since=since, until=until))
    named = with_names(store, (event for event in accepts if event.person and not event.replay))
    passages = [(event.time, sys.intern(str(event.person)), name, sys.intern(event.terminal)) for event, name in named]
    days: dict[tuple[date, str, str], Attendance] = {}
    for instant, person, name, door in sorted(passages, key=itemgetter(0)):
        local = site.local(instant).replace(microsecond=0)
        day = local.date()
        row = days.setdefault((day, person, name or ""), Attendance(day, person, name))
        if row.first_in is None and door not in exits:
            row.first_in, row.first_door = local, door
        elif not exits or door in exits:
            row.last_out, row.last_door = local, door
    return [days[key] for key in sorted(days)]


def listed_palms(store: Store, person: str) -> list[ListedPalm]:
    return [ListedPalm(*row) for row in store.palms.listed(person)]


def all_about(store: Store, person_id: str) -> dict[str, Any]:
    """As JSON values. Templates are described and not given, since whoever held them could pass for the person."""
    member = store.people.member(person_id)
    events = list(
        event_search.every(
            store, EventFilter(person_id, since=store.erasures.reused_since(person_id) if member else None)
        )
    )
    waiting = [each.door for each in store.waiting_palms.all(person_id)]
    if not (member or events or waiting):
        raise NoSuchPerson(person_id)
    record = {"name": member.person.name or None, **details(member.person)} if member else {"erased": True}
    held: dict[str, object] = {"palms": listed_palms(store, person_id), "palms_waiting_from": waiting}
    held |= {"changes": store.history.of(person_id), "events": events}
    return {"person": person_id, **record, **msgspec.to_builtins(held)}
