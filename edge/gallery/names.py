"""Whose an event is. An id may pass on once its holder is erased, and the old entries are not the new holder's."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from msgspec.structs import asdict

from edge.core.event import Event
from edge.core.event_table import struct_table
from edge.store.database import PAGE_ROWS
from edge.store.hub.audit_log import HUB_NAME
from edge.store.store import Store


def names_in(store: Store, events: Iterable[Event]) -> dict[str, str]:
    """By event id: the name, or else the id, of the person who is known to be the event's, if they are still here."""
    member_of, reused_since = cache(store.people.member), cache(store.erasures.reused_since)
    names = {}
    for event in events:
        if event.person and (member := member_of(event.person)):
            since = reused_since(event.person)
            if since is None or (event.time >= since and (event.clock_trusted or event.terminal == HUB_NAME)):
                names[event.id] = member.person.name or member.person.id
    return names


class NamedEvent(Event, frozen=True, kw_only=True):
    name: str | None
    local_time: str  # the site's


def named_table(store: Store, events: Iterable[Event]) -> Iterator[str]:
    """The log as CSV, with what a person reading it needs."""
    site, remaining = store.site.get(), iter(events)

    def rows() -> Iterator[NamedEvent]:
        while batch := list(islice(remaining, PAGE_ROWS)):
            names = names_in(store, batch)
            for event in batch:
                local = site.shown(event.time).isoformat(timespec="seconds")
                yield NamedEvent(**asdict(event), name=names.get(event.id), local_time=local)

    return struct_table(NamedEvent, rows())
