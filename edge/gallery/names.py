"""Whose an event is. An id may pass on once its holder is erased, and the old entries are not the new holder's."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from msgspec.structs import asdict

from edge.core.event import Event
from edge.core.event_table import struct_table
from edge.store.database import PAGE_ROWS
from edge.store.hub.audit_log import HUB_NAME
from edge.store.store import Store


def with_names(store: Store, events: Iterable[Event]) -> Iterator[tuple[Event, str | None]]:
    """Each with the name, or else the id, of the person who is known to be the event's, if they are still here."""
    names: dict[str | None, str | None] = {}
    reused: dict[str | None, datetime] = {}
    remaining = iter(events)
    while page := list(islice(remaining, PAGE_ROWS)):
        new = {event.person for event in page if event.person and event.person not in names}
        names.update(dict.fromkeys(new).items())
        names.update((each.person.id, each.person.name or each.person.id) for each in store.people.members_among(new))
        reused.update(store.erasures.reused_among(new))
        for event in page:
            since = reused.get(event.person)
            is_theirs = since is None or (event.time >= since and (event.clock_trusted or event.terminal == HUB_NAME))
            yield event, names.get(event.person) if is_theirs else None


def names_in(store: Store, events: Iterable[Event]) -> dict[str, str]:
    """By event id."""
    return {event.id: name for event, name in with_names(store, events) if name}


class NamedEvent(Event, frozen=True, kw_only=True):
    name: str | None
    local_time: str  # the site's


def named_table(store: Store, events: Iterable[Event]) -> Iterator[str]:
    """The log as CSV, with what a person reading it needs."""
    site = store.site.get()
    rows = (
        NamedEvent(**asdict(event), name=name, local_time=site.shown(event.time).isoformat(timespec="seconds"))
        for event, name in with_names(store, events)
    )
    return struct_table(NamedEvent, rows)
