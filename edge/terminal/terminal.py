"""What the live daemon and a replay share: the terminal's parts, and its decisions on a palm or an unlock."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from edge.core import limits
from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.event import Event, EventType
from edge.core.reasons import BadMessage, Denial, Fault, Matching, Reason
from edge.door.presentation import CapturedSample
from edge.gallery.gallery import Gallery
from edge.gallery.own_palms import OwnPalms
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
from edge.terminal.health import HealthMonitor
from edge.terminal.housekeeping import housekeeping
from edge.terminal.recognition import match
from edge.terminal.recorder import EventRecorder
from edge.terminal.requests import RequestQueue
from edge.terminal.sync_adapter import RunSelfTests, SyncAdapter


class Terminal:
    """For the decision loop's thread alone. Other threads leave work in `requests` and `sync_events`."""

    def __init__(self, store: Store, config: Config, clock: Clock) -> None:
        self.config = config
        self.clock = clock
        self.store = store
        self.gallery = Gallery(store)
        self.recorder = EventRecorder(store, clock)
        self.health = HealthMonitor(self.recorder, config.hand_check)
        self.link: Link | None = None
        self.requests = RequestQueue(maxlen=limits.WAITING_COMMANDS)
        self.sync_events: deque[Event] = deque(maxlen=limits.WAITING_COMMANDS)  # committed, and not yet announced

    def identify(self, sample: CapturedSample[Capture], among: str | None = None) -> Verdict:
        """`among` is the one person to compare it with, if a card has named one."""
        palms = self.gallery if among is None else OwnPalms(self.gallery, among)
        verdict = match(sample.capture, palms, self.config.false_accept_rate)
        self.health.note_decision(time.monotonic() - sample.taken)
        return verdict

    def decide(
        self, verdict: Verdict, is_fresh: Callable[[], bool] = lambda: True, card: str | None = None
    ) -> Event | None:
        """Log the decision. `is_fresh` is asked once the store is ours, since the wait for it can be long.

        A match with no palm is that of a `card` alone.
        """

        def write() -> Event:
            stamp = self.clock.stamp()
            if verdict.reason is not Matching.MATCH or verdict.person is None:
                return self.store.events.append(stamp, EventType.DENY, verdict.reason, verdict.pictured)
            if not is_fresh():
                return self.store.events.append(stamp, EventType.DENY, Denial.STALE_FRAME)
            if self.has_lost_hub():
                return self.store.events.append(stamp, EventType.DENY, Fault.SYNC_STALE, verdict.person)
            return admit(self.store, stamp, verdict.person, verdict.palm, card)

        event = self.recorder.commit(write)
        if event is None and verdict.reason is Matching.MATCH:
            return self.decide(Verdict(self.recorder.store_fault or Fault.ERROR))
        if event is None:
            self.recorder.defer(self.clock.stamp(), EventType.DENY, verdict.reason)
        return event

    def unlock(self, command: Reason, by: str, deadline: float) -> Reason | None:
        """Why not, if it is refused. The checks are made once the store is ours, since the wait for it can be long."""

        def write() -> Event:
            event_type, reason = EventType.UNLOCK, command
            if time.monotonic() >= deadline:
                event_type, reason = EventType.REFUSED, BadMessage.DELAYED_MESSAGE
            elif self.store.is_locked_down():
                event_type, reason = EventType.REFUSED, Denial.LOCKDOWN
            elif Fault.NO_GPIO in self.health.conditions:
                event_type, reason = EventType.REFUSED, Fault.NO_GPIO
            return self.store.events.append(self.clock.stamp(), event_type, reason, detail=by)

        event = self.recorder.commit(write)
        if event is None:
            self.recorder.defer(self.clock.stamp(), EventType.REFUSED, Fault.STORE_UNUSABLE, detail=by)
            return Fault.STORE_UNUSABLE
        return None if event.event_type is EventType.UNLOCK else event.reason

    def keep_up(self) -> None:
        """Mind the store's faults, and take in what the sync has committed: a little each frame, not all at once."""
        self.recorder.retry()
        self.health.set_condition(Fault.STORE_DAMAGED, bool(self.store.palms.damaged))
        while self.sync_events:
            self.recorder.announce(self.sync_events.popleft())
            self.health.on_change()
        if self.link and self.link.sync:
            with suppress(StoreFault):  # the next search meets it again, and denies
                self.gallery.refresh()

    def has_lost_hub(self) -> bool:
        """With `sync.deny_after_minutes` set, a restart earns no new grace: the hub must answer first."""
        minutes = self.config.sync.deny_after_minutes
        if minutes is None or self.link is None or self.link.sync is None:
            return False
        return time.monotonic() - self.link.sync.answered >= 60 * minutes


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
            pairing, adapter = Pairing.find(folder), SyncAdapter(folder, terminal, selftest)
            sync = SyncClient(store, pairing, adapter, time.monotonic(), config.card_bits) if pairing else None
            health = partial(terminal.health.report, store, sync)
            is_announced = config.mqtt.home_assistant and not replay
            discovery = Discovery(config.mqtt.prefix, config.terminal, config.door) if is_announced else None
            link = terminal.link = Link(broker, root, store.events, health, sync, discovery)
            terminal.recorder.listeners.append(link.announce)
            terminal.health.on_change = link.report_health
            link.start()
            stack.callback(link.stop)
        yield terminal
