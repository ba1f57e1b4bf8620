"""The decision loop's way into the event log.

Invariants: a listener hears of an event only after it is committed, and whatever opens a door must be a listener.
Events that the store cannot take wait in RAM. They are logged later with their own times, between a `fault` and its
`fault_cleared`, and are never announced as live.
"""

import logging
import math
import time
from collections.abc import Callable
from datetime import timedelta

import msgspec

from edge.core import limits
from edge.core.errors import StoreFault
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Fault, Reason, Unlocking
from edge.store.store import Store
from edge.system.clock import Clock

RETRY_SECONDS = 2.0  # at a store that could not be written

log = logging.getLogger(__name__)


class EventRecorder:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.clock = clock
        self.listeners: list[Callable[[Event], None]] = []
        self.store_fault: Reason | None = None  # until the store is next written
        self.on_store_fault_change: Callable[[], None] = lambda: None
        self._store = store
        self._pending: list[tuple[Stamp, EventType, Reason, str | None, str | None]] = []
        self._lost = 0
        self._next_retry = -math.inf

    def commit(self, write: Callable[[], Event]) -> Event | None:
        """Run `write` in a transaction, and announce its event. None if the store failed."""
        if (event := self._write(write)) is not None:
            self.announce(event)
        return event

    def record(
        self, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> Event | None:
        """Log something that is not a decision. Of unlocks, only the exit button's happens without its event."""
        event = self.commit(lambda: self._store.events.append(self.clock.stamp(), event_type, reason, person, detail))
        if event is None and (event_type is not EventType.UNLOCK or reason is Unlocking.EXIT_BUTTON):
            self.defer(self.clock.stamp(), event_type, reason, person, detail)
        return event

    def record_past(self, event_type: EventType, reason: Reason, seconds_ago: float) -> None:
        """Log, at its own time, what happened while no daemon was there. No listener takes it for a live event."""
        now = self.clock.stamp()
        stamp = msgspec.structs.replace(now, time=now.time - timedelta(seconds=seconds_ago))
        if self._write(lambda: self._store.events.append(stamp, event_type, reason)) is None:
            self.defer(stamp, event_type, reason)

    def defer(
        self, stamp: Stamp, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> None:
        """Keep an event that the store could not take. A replay reports its unlogged files instead."""
        if stamp.replay:
            return
        fault = self.store_fault or Fault.ERROR
        log.warning("Not logged, for %s: %s %s.", fault, event_type, reason)
        if not self._pending:
            self._pending.append((stamp, EventType.FAULT, fault, None, None))
        if len(self._pending) <= limits.UNLOGGED_EVENTS:
            self._pending.append((stamp, event_type, reason, person, detail))
        else:
            self._lost += 1

    def retry(self) -> None:
        if self._pending and time.monotonic() >= self._next_retry:
            self._write(lambda: None)

    def announce(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:  # a closed stdout must not stop the door
                log.error("Event %d could not be passed on: %s", event.seq, error)

    def _write(self, write: Callable[[], Event | None]) -> Event | None:
        """Whatever is pending goes first, so that the log stays in order."""
        before, events = self.store_fault, self._store.events
        try:
            with self._store.database.transaction():
                for entry in self._pending:
                    events.append(*entry)
                if self._pending:
                    lost = f"{self._lost} more events were not kept" if self._lost else None
                    events.append(self.clock.stamp(), EventType.FAULT_CLEARED, self._pending[0][2], detail=lost)
                event = write()
        except Exception as error:
            event, self._next_retry = None, time.monotonic() + RETRY_SECONDS
            self.store_fault = error.reason if isinstance(error, StoreFault) else Fault.ERROR
            if self.store_fault is not before:
                log.error("An event could not be logged, so the door stays locked: %s", error)
        else:
            self.store_fault, self._pending, self._lost = None, [], 0
        if self.store_fault is not before:
            self.on_store_fault_change()
        return event
