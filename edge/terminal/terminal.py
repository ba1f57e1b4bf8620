"""What the live daemon and a replay share: the gallery, the log and the link.

Invariant: a listener hears of an event only after it is committed. Whatever opens a door must be a listener.
"""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

import msgspec

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.event import Event, EventType
from edge.core.reasons import BadMessage, Denial, Fault, Matching, Reason, Unlocking
from edge.door.presentation import CapturedSample
from edge.gallery.gallery import Gallery
from edge.link.broker import Broker
from edge.link.home_assistant import Discovery
from edge.link.link import Link
from edge.recognition.capture import Capture
from edge.recognition.matching.cascade import Verdict
from edge.store.store import Store
from edge.sync.client import SyncClient
from edge.sync.pairing import Pairing
from edge.system.clock import Clock
from edge.system.process import keep_scratch_memory
from edge.system.state_folder import StateFolder
from edge.terminal.admission import admit
from edge.terminal.health import Vitals
from edge.terminal.housekeeping import housekeeping
from edge.terminal.pending_events import PendingEvents
from edge.terminal.recognition import match
from edge.terminal.sync_adapter import Remote, RunSelfTests

RETRY_SECONDS = 2.0  # at a store that could not be written

T = TypeVar("T")

log = logging.getLogger(__name__)


class Terminal:
    """For the decision loop's thread alone."""

    def __init__(self, store: Store, config: Config, clock: Clock) -> None:
        self.config = config
        self.gallery = Gallery(store)
        self.vitals = Vitals()
        self.link: Link | None = None
        self.remote: Remote | None = None  # on a paired terminal
        self.listeners: list[Callable[[Event], None]] = []
        self._store = store
        self.clock = clock
        self._unlogged = PendingEvents()
        self._next_retry = -math.inf

    def identify(self, sample: CapturedSample[Capture]) -> Verdict:
        verdict = match(sample.capture, self.gallery, self.config.false_accept_rate)
        self.vitals.decision_ms = round(1000 * (time.monotonic() - sample.taken), 1)
        return verdict

    def decide(self, verdict: Verdict, is_fresh: Callable[[], bool] = lambda: True) -> Event | None:
        """Log the decision. `is_fresh` is asked once the store is ours, since the wait for it can be long."""

        def write() -> Event:
            stamp = self.clock.stamp()
            if verdict.reason is not Matching.MATCH or verdict.person is None or verdict.palm is None:
                return self._store.events.append(stamp, EventType.DENY, verdict.reason)
            if not is_fresh():
                return self._store.events.append(stamp, EventType.DENY, Denial.STALE_FRAME)
            if self.has_lost_hub():
                return self._store.events.append(stamp, EventType.DENY, Fault.SYNC_STALE, verdict.person)
            return admit(self._store, stamp, verdict.person, verdict.palm)

        event = self._commit(write)
        if event is None and verdict.reason is Matching.MATCH:
            return self.decide(Verdict(self.vitals.store_fault or Fault.ERROR))
        if event is None:
            self._keep(EventType.DENY, verdict.reason)
        return event

    def record(
        self, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> Event | None:
        """Log something that is not a decision. Of unlocks, only the exit button's happens without its event."""
        event = self._commit(lambda: self._store.events.append(self.clock.stamp(), event_type, reason, person, detail))
        if event is None and (event_type is not EventType.UNLOCK or reason is Unlocking.EXIT_BUTTON):
            self._keep(event_type, reason, person, detail)
        return event

    def record_past(self, event_type: EventType, reason: Reason, seconds_ago: float) -> None:
        """Log, at its own time, what happened while no daemon was there. No listener takes it for a live event."""
        now = self.clock.stamp()
        stamp = msgspec.structs.replace(now, time=now.time - timedelta(seconds=seconds_ago))
        if self._write(lambda: self._store.events.append(stamp, event_type, reason)) is None:
            self._unlogged.keep(self.vitals.store_fault or Fault.ERROR, (stamp, event_type, reason, None, None))

    def unlock(self, command: Reason, by: str, deadline: float) -> Reason | None:
        """Why not, if it is refused. The checks are made once the store is ours, since the wait for it can be long."""

        def write() -> Event:
            event_type, reason = EventType.UNLOCK, command
            if time.monotonic() >= deadline:
                event_type, reason = EventType.REFUSED, BadMessage.DELAYED_MESSAGE
            elif self._store.is_locked_down():
                event_type, reason = EventType.REFUSED, Denial.LOCKDOWN
            elif Fault.NO_GPIO in self.vitals.hardware_faults:
                event_type, reason = EventType.REFUSED, Fault.NO_GPIO
            return self._store.events.append(self.clock.stamp(), event_type, reason, detail=by)

        event = self._commit(write)
        if event is None:
            self._keep(EventType.REFUSED, Fault.STORE_UNUSABLE, detail=by)
            return Fault.STORE_UNUSABLE
        return None if event.event_type is EventType.UNLOCK else event.reason

    def keep_up(self) -> None:
        """Mind the store's faults, and take in what the sync has committed: a little each frame, not all at once."""
        if self._unlogged and time.monotonic() >= self._next_retry:
            self._write(lambda: None)
        if bool(self._store.palms.damaged) != self.vitals.damaged_palms:
            self.vitals.damaged_palms = is_damaged = bool(self._store.palms.damaged)
            self.record(EventType.FAULT if is_damaged else EventType.FAULT_CLEARED, Fault.STORE_DAMAGED)
            self.report_health()
        if self.remote is None:
            return
        while self.remote.events:
            self._tell_listeners(self.remote.events.popleft())
            self.report_health()
        with suppress(StoreFault):  # the next search meets it again, and denies
            self.gallery.refresh()

    def report_health(self) -> None:
        if self.link:
            self.link.report_health()

    def watch_pattern(self, reason: Reason) -> None:
        """A denial for a fixed pattern raises a fault, which the next accept clears."""
        if reason is (Matching.MATCH if self.vitals.fixed_pattern else Fault.FIXED_PATTERN):
            self.vitals.fixed_pattern = reason is Fault.FIXED_PATTERN
            self.record(EventType.FAULT if self.vitals.fixed_pattern else EventType.FAULT_CLEARED, Fault.FIXED_PATTERN)
            self.report_health()

    def has_lost_hub(self) -> bool:
        """With `sync.deny_after_minutes` set, a restart earns no new grace: the hub must answer first."""
        minutes = self.config.sync.deny_after_minutes
        if minutes is None or self.link is None or self.link.sync is None:
            return False
        return time.monotonic() - self.link.sync.answered >= 60 * minutes

    def _commit(self, write: Callable[[], Event]) -> Event | None:
        if (event := self._write(write)) is not None:
            self._tell_listeners(event)
        return event

    def _write(self, write: Callable[[], T]) -> T | None:
        """Whatever is unlogged goes first, so that the log stays in order."""
        before, written = self.vitals.store_fault, None
        try:
            with self._store.database.transaction():
                if self._unlogged:
                    self._unlogged.write(self._store.events, self.clock.stamp())
                result = write()
        except Exception as error:
            self._next_retry = time.monotonic() + RETRY_SECONDS
            self.vitals.store_fault = error.reason if isinstance(error, StoreFault) else Fault.ERROR
            if self.vitals.store_fault is not before:
                log.error("An event could not be logged, so the door stays locked: %s", error)
        else:
            self._unlogged.clear()
            self.vitals.store_fault, written = None, result
        if self.vitals.store_fault is not before:
            self.report_health()
        return written

    def _keep(
        self, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> None:
        """A replay reports its unlogged files instead."""
        if not (stamp := self.clock.stamp()).replay:
            self._unlogged.keep(self.vitals.store_fault or Fault.ERROR, (stamp, event_type, reason, person, detail))

    def _tell_listeners(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:  # a closed stdout must not stop the door
                log.error("Event %d could not be passed on: %s", event.seq, error)


@contextmanager
def open_terminal(
    folder: StateFolder, config: Config, broker: Broker | None, *, replay: bool = False, selftest: RunSelfTests = list
) -> Iterator[Terminal]:
    """A terminal with its gallery loaded and its link, if it has a broker, connecting in the background."""
    keep_scratch_memory()
    clock = Clock(config, folder, replay=replay)
    with ExitStack() as stack:
        terminal = Terminal(stack.enter_context(Store.open(folder)), config, clock)
        terminal.gallery.refresh()
        stack.enter_context(housekeeping(stack.enter_context(Store.open(folder)), clock, config.log))
        if broker is not None:
            store = stack.enter_context(Store.open(folder))
            root = f"{config.mqtt.prefix}/{config.terminal}"
            follower = None
            if pairing := Pairing.find(folder):
                terminal.remote = Remote(folder, config, clock, terminal.vitals, selftest)
                follower = SyncClient(store, pairing, terminal.remote, time.monotonic())
            health = partial(terminal.vitals.health, store, clock)
            is_announced = config.mqtt.home_assistant and not replay
            discovery = Discovery(config.mqtt.prefix, config.terminal, config.door) if is_announced else None
            link = terminal.link = Link(broker, root, store.events, health, follower, discovery)
            terminal.listeners.append(link.announce)
            link.start()
            stack.callback(link.stop)
        yield terminal
