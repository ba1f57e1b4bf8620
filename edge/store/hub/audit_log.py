"""The hub's own events: who changed what, and what it refused. They are delivered by being here.

The log is not encrypted, so an entry names the fields that were changed and never a person's values.
`History` has those.
"""

import time
from datetime import UTC, datetime

from edge.core.event import EventType, Stamp
from edge.core.reasons import Audit, Reason
from edge.store.database import Database
from edge.store.event_log import EventLog
from edge.store.meta import Meta

HUB_NAME = "hub"  # what its own events carry, so no terminal may have it

_AGREEMENT_SECONDS = 5.0


class AuditLog:
    def __init__(self, database: Database, meta: Meta, events: EventLog) -> None:
        self._database = database
        self._meta = meta
        self._events = events

    def change(self, reason: Audit, by: str, person: str | None = None, what: str = "") -> str | None:
        """Call it in the transaction that makes the change. Returns the event's id; a lone terminal logs none."""
        if self._meta.get("hub_revision") is None:
            return None
        return self.append(EventType.CHANGE, reason, person, f"{what}, by {by}" if what else f"by {by}")

    def append(
        self,
        event_type: EventType,
        reason: Reason,
        person: str | None = None,
        detail: str | None = None,
        terminal: str = HUB_NAME,
    ) -> str:
        with self._database.transaction():
            now, booted = datetime.now(UTC), self._meta.get("booted")
            is_trusted = booted is not None and abs(_booted(now) - booted) < _AGREEMENT_SECONDS
            event = self._events.append(Stamp(terminal, now, is_trusted), event_type, reason, person, detail)
            self._events.mark_delivered(event.seq)
        return event.id

    def note_trusted_time(self, now: datetime) -> None:
        """Any process can then tell whether the system clock agrees, until the next boot."""
        self._meta.put("booted", _booted(now))


def _booted(now: datetime) -> float:
    return now.timestamp() - time.clock_gettime(time.CLOCK_BOOTTIME)
