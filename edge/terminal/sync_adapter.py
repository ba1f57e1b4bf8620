"""The terminal as its sync client reaches it, on the link's thread. A hub's command becomes a request here."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from edge.core.commands import Cancel, Check, Enrol, SelfTest, Unlock
from edge.core.errors import PalmgateError
from edge.core.reasons import Reason
from edge.gallery.packing import pack
from edge.recognition.matching.template import Template
from edge.store.store import Store
from edge.sync.client import ReceivedCommand
from edge.system.state_folder import StateFolder
from edge.terminal.requests import EnrolRequest, RequestProgress, UnlockRequest

if TYPE_CHECKING:
    from edge.terminal.terminal import Terminal

RunSelfTests = Callable[[], list[Check]]  # it runs on a thread of its own, and may take a minute


class HubRequester:
    """The `Requester` of a hub's command. An enrolment's palm goes to the hub, and is not stored here."""

    def __init__(self, received: ReceivedCommand) -> None:
        self.cancelled = False
        self._received = received

    def tell(self, progress: RequestProgress) -> None:
        if progress.step == "unlocked":
            self._received.answer("done")
        else:
            self._received.answer("failed" if progress.is_last else "progress", progress.text, samples=progress.samples)

    def has_cancelled(self) -> bool:
        return self.cancelled

    def take_palm(self, templates: Sequence[Template], in_depth: Sequence[Template] = ()) -> None:
        self._received.answer("done", palm=pack(templates), depth_palm=pack(in_depth) if in_depth else None)


class SyncAdapter:
    """The sync client's `LocalTerminal`. Nothing here waits for the decision loop."""

    def __init__(self, folder: StateFolder, terminal: "Terminal", selftest: RunSelfTests = list) -> None:
        self.stamp, self.set_time = terminal.clock.stamp, terminal.clock.set_from_hub
        self.pass_on = terminal.sync_events.append
        self.hand_check: str = terminal.config.hand_check
        self._folder = folder
        self._health, self._requests = terminal.health, terminal.requests
        self._enrolments: WeakValueDictionary[str, HubRequester] = WeakValueDictionary()  # waiting or under way
        self._selftest = selftest
        self._testing = threading.Lock()

    def condition(self) -> tuple[str, set[Reason]]:
        return self._health.camera, self._health.faults()

    def carry_out(self, received: ReceivedCommand) -> None:
        command, requester = received.command, HubRequester(received)
        match command.order:
            case _ if self.stamp().replay:
                received.answer("failed", "the terminal is replaying files")
            case Unlock():
                self._requests.append((UnlockRequest(command.by, received.deadline), requester))
            case Enrol(person):
                self._enrolments[command.id] = requester
                self._requests.append((EnrolRequest(person, False, command.by, received.deadline), requester))
            case Cancel(enrolment):
                if cancelled := self._enrolments.get(enrolment):
                    cancelled.cancelled = True
                received.answer("done")
            case SelfTest() if self._testing.acquire(blocking=False):
                threading.Thread(target=self._test, args=(received,), name="selftest", daemon=True).start()
            case SelfTest():
                received.answer("failed", "a self-test is already running")

    def _test(self, received: ReceivedCommand) -> None:
        try:
            received.answer("progress", "Testing.")
            checks = [*self._selftest(), *self._own_checks()]
            received.answer("done", checks=tuple({check.name: check for check in checks}.values()))
        except Exception as error:  # the hub must hear of it
            received.answer("failed", str(error))
        finally:
            self._testing.release()

    def _own_checks(self) -> list[Check]:
        """What the running daemon adds to the self-tests. They open no device and change nothing."""
        try:
            with Store(self._folder, read_only=True) as store:
                finding = store.database.check()
        except PalmgateError as error:
            finding = str(error)
        stamp, camera = self.stamp(), self._health.camera
        trust = "trusted" if stamp.clock_trusted else "not trusted, so people with a time rule are denied"
        return [
            Check("store", "passed" if finding == "ok" else "failed", f"SQLite's check of the file: {finding}"),
            Check("camera", "passed" if camera == "ok" else "failed", f"{stamp.terminal}'s camera: {camera}"),
            Check(
                "clock", "passed" if stamp.clock_trusted else "failed", f"{stamp.time:%Y-%m-%d %H:%M:%S} UTC, {trust}"
            ),
        ]
