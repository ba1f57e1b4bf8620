"""Sending the event log to the broker: in order, at least once, and marked delivered only when acknowledged."""

import logging
import math
import time
from collections.abc import Iterable

import msgspec

from edge.core.errors import StoreFault
from edge.link.connection import Acknowledgement, Connection
from edge.store.event_log import EventLog

RETRY_SECONDS = 2.0  # after a refusal or a failure of the store
MARK_SECONDS = 0.5  # each mark is a synchronous write, so a long backlog is marked in batches

log = logging.getLogger(__name__)


class Outbox:
    """`acknowledged` moves only over an unbroken run of successes. After any failure, sending resumes from there."""

    def __init__(self, events: EventLog, topic: str) -> None:
        self.acknowledged = 0
        self.trouble: str | None = None  # why the log is not getting through
        self._events = events
        self._topic = topic
        self._marked = 0
        self._next_mark = self._next_send = -math.inf
        self._in_flight: dict[int, int] = {}  # seq by ticket, oldest first
        self._succeeded: set[int] = set()  # tickets answered ahead of their turn
        self._sent = 0
        self._proven = False

    def rewind(self) -> None:
        """Forget what is in flight. One event then goes alone, so that none can overtake another refusal."""
        self._in_flight.clear()
        self._succeeded.clear()
        self._sent = self.acknowledged
        self._proven = False

    def send(self, connection: Connection) -> None:
        room = connection.room if self._proven else min(connection.room, 1 - len(self._in_flight))
        if room <= 0 or time.monotonic() < self._next_send:
            return
        try:
            events = self._events.undelivered(room, after=self._sent)
        except StoreFault as fault:
            self._pause(str(fault))
            return
        for event in events:
            self._in_flight[connection.publish(self._topic, msgspec.json.encode(event))] = event.seq
            self._sent = event.seq

    def hear(self, answers: Iterable[Acknowledgement]) -> None:
        for answer in answers:
            if answer.ticket not in self._in_flight:
                continue
            if answer.refusal is not None:
                self._pause(f"the broker refuses {self._topic}: {answer.refusal}")
                continue
            self._succeeded.add(answer.ticket)
            while (oldest := next(iter(self._in_flight), None)) in self._succeeded:
                self._succeeded.remove(oldest)
                self.acknowledged = self._in_flight.pop(oldest)
                self._proven, self.trouble = True, None
        if time.monotonic() >= self._next_mark:
            self.mark()

    def mark(self) -> None:
        """Store how far the broker has got. Without it, a restart sends some events again."""
        if self._marked == self.acknowledged:
            return
        self._next_mark = time.monotonic() + MARK_SECONDS
        self._marked = self.acknowledged
        try:
            self._events.mark_published(self.acknowledged)
        except StoreFault as fault:
            log.warning("Delivered events may be sent again: %s", fault)

    def _pause(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("Events stay in the outbox: %s", trouble)
        self.trouble = trouble
        self._next_send = time.monotonic() + RETRY_SECONDS
        self.rewind()
