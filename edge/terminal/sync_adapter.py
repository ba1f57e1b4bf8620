"""The terminal as its hub reaches it. The link's thread only leaves work here, and the decision loop takes it up."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime

from edge.core import limits
from edge.core.commands import Check, SelfTest
from edge.core.config import Config
from edge.core.event import Event, Stamp
from edge.gallery.packing import pack
from edge.recognition.matching.template import Template
from edge.sync.client import ReceivedCommand
from edge.system.clock import Clock
from edge.system.state_folder import StateFolder
from edge.terminal.health import Vitals
from edge.terminal.requests import RequestProgress
from edge.terminal.self_check import self_check

RunSelfTests = Callable[[], list[Check]]  # it runs on a thread of its own, and may take a minute


class Remote:
    """The follower's `Host`."""

    def __init__(
        self, folder: StateFolder, config: Config, clock: Clock, vitals: Vitals, selftest: RunSelfTests = list
    ) -> None:
        self.events: deque[Event] = deque(
            maxlen=limits.WAITING_COMMANDS
        )  # committed, and not yet told to the listeners
        self.errands: deque[ReceivedCommand] = deque(maxlen=limits.WAITING_COMMANDS)
        self._folder = folder
        self._config = config
        self._clock = clock
        self._vitals = vitals
        self._selftest = selftest
        self._testing = threading.Lock()

    def stamp(self) -> Stamp:
        return self._clock.stamp()

    def set_time(self, now: datetime) -> None:
        self._clock.set_from_hub(now)

    def condition(self) -> tuple[str, tuple[str, ...]]:
        return self._vitals.camera, tuple(sorted(self._vitals.faults()))

    def pass_on(self, event: Event) -> None:
        self._vitals.note_sync(event)
        self.events.append(event)

    def carry_out(self, errand: ReceivedCommand) -> None:
        if self.stamp().replay:
            errand.answer("failed", "the terminal is replaying files")
        elif not isinstance(errand.command.order, SelfTest):
            self.errands.append(errand)
        elif self._testing.acquire(blocking=False):
            threading.Thread(target=self._test, args=(errand,), name="selftest", daemon=True).start()
        else:
            errand.answer("failed", "a self-test is already running")

    def _test(self, errand: ReceivedCommand) -> None:
        try:
            errand.answer("progress", "Testing.")
            checks = [*self._selftest(), *self_check(self._folder, self._config, self._clock, self._vitals)]
            errand.answer("done", checks=tuple({check.name: check for check in checks}.values()))
        except Exception as error:  # the hub must hear of it
            errand.answer("failed", str(error))
        finally:
            self._testing.release()


class HubRequester:
    """The `Requester` of an enrolment that the hub asked for. The palm goes to the hub, and is not stored here."""

    def __init__(self, errand: ReceivedCommand) -> None:
        self.errand = errand
        self.cancelled = False

    def tell(self, progress: RequestProgress) -> None:
        self.errand.answer("failed" if progress.is_last else "progress", progress.text, samples=progress.samples)

    def has_cancelled(self) -> bool:
        return self.cancelled

    def take(self, templates: Sequence[Template]) -> None:
        self.errand.answer("done", palm=pack(templates))
