"""Who a hub is: its keys, its topics and its broker's address. It is kept in the store, encrypted."""

import time
from datetime import UTC, datetime
from functools import lru_cache

import msgspec

from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Reason
from edge.gallery.store import Store
from edge.link.envelope import Keys

HUB_NAME = "hub"  # what its own events carry, so no terminal may have it

_PLACE = ("hub",)
_AGREEMENT_SECONDS = 5.0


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

    def find_keys(self, key_id: bytes | None) -> Keys | None:
        return next((keys for keys in self.keys if keys.public.id == key_id), None)

    @property
    def broker(self) -> str:
        host = self.hosts[0]
        return f"mqtts://{f'[{host}]' if ':' in host else host}:{self.port}"


@lru_cache(maxsize=1)
def _decoded(identity: bytes) -> Identity:
    """Loading the keys costs more than signing with them."""
    return msgspec.json.decode(identity, type=Identity)


def note_trusted_time(store: Store, now: datetime) -> None:
    """Any process can then tell whether the system clock agrees, until the next boot."""
    store.meta.put("booted", _booted(now))


def _booted(now: datetime) -> float:
    return now.timestamp() - time.clock_gettime(time.CLOCK_BOOTTIME)


def record(
    store: Store,
    event_type: EventType,
    reason: Reason,
    person: str | None = None,
    detail: str | None = None,
    terminal: str = HUB_NAME,
) -> Event:
    """Log what the hub itself did or saw. Its log is delivered by being here."""
    with store.database.transaction():
        now, booted = datetime.now(UTC), store.meta.get("booted")
        is_trusted = booted is not None and abs(_booted(now) - booted) < _AGREEMENT_SECONDS
        event = store.events.append(Stamp(terminal, now, is_trusted), event_type, reason, person, detail)
        store.events.mark_delivered(event.seq)
    return event
