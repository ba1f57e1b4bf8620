"""Whose an event is. An id may pass on once its holder is erased, and the old entries are not the new holder's."""

from collections.abc import Iterable
from functools import cache

from edge.core.event import Event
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
