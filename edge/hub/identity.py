"""Who a hub is: its keys, its topics and its broker's address. It is kept in the store, encrypted."""

from datetime import UTC, datetime
from functools import lru_cache

import msgspec

from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Reason
from edge.gallery.store import Store
from edge.link.envelope import Keys

HUB_NAME = "hub"  # what its own events carry, so no terminal may have it

_PLACE = ("hub",)


class Identity(msgspec.Struct, frozen=True):
    site: str
    prefix: str
    hosts: tuple[str, ...]  # terminals are given the first
    port: int
    keys: tuple[Keys, ...]  # the current ones, then those replaced

    @staticmethod
    def of(store: Store) -> "Identity":
        return _decoded(store.cipher.unseal(store.meta.get("hub"), _PLACE))

    def save(self, store: Store) -> None:
        store.meta.put("hub", store.cipher.seal(msgspec.json.encode(self), _PLACE))

    @property
    def broker(self) -> str:
        host = self.hosts[0]
        return f"mqtts://{f'[{host}]' if ':' in host else host}:{self.port}"


@lru_cache(maxsize=1)
def _decoded(identity: bytes) -> Identity:
    """Loading the keys costs more than signing with them."""
    return msgspec.json.decode(identity, type=Identity)


def record(
    store: Store,
    event_type: EventType,
    reason: Reason,
    person: str | None = None,
    detail: str | None = None,
    terminal: str = HUB_NAME,
) -> Event:
    """Log what the hub itself did or saw. Its clock is the site's, and its log is delivered by being here."""
    with store.database.transaction():
        event = store.events.append(Stamp(terminal, datetime.now(UTC), True), event_type, reason, person, detail)
        store.events.mark_delivered(event.seq)
    return event
