"""Events that the store could not take, kept in RAM until it can. None of them is ever announced as live."""

import logging

from edge.core import limits
from edge.core.event import EventType, Stamp
from edge.core.reasons import Reason
from edge.store.event_log import EventLog

_Entry = tuple[Stamp, EventType, Reason, str | None, str | None]

log = logging.getLogger(__name__)


class PendingEvents:
    """They are logged with their own times, between a `fault` and its `fault_cleared`."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._lost = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def keep(self, fault: Reason, entry: _Entry) -> None:
        stamp, event_type, reason, *_ = entry
        log.warning("Not logged, for %s: %s %s.", fault, event_type, reason)
        if not self._entries:
            self._entries.append((stamp, EventType.FAULT, fault, None, None))
        if len(self._entries) <= limits.UNLOGGED_EVENTS:
            self._entries.append(entry)
        else:
            self._lost += 1

    def write(self, events: EventLog, now: Stamp) -> None:
        """Inside a transaction. Call `clear` once that has committed."""
        for entry in self._entries:
            events.append(*entry)
        lost = f"{self._lost} more events were not kept" if self._lost else None
        events.append(now, EventType.FAULT_CLEARED, self._entries[0][2], detail=lost)

    def clear(self) -> None:
        self._entries, self._lost = [], 0
