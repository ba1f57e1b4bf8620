"""The decision loop. Each frame goes to the decider or to a live enrolment, never to both."""

import logging
import time
from queue import SimpleQueue
from threading import Event

from edge.core.commands import Cancel, Enrol, Unlock
from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import BadMessage, Fault, Unlocking
from edge.door.indicator import Signal
from edge.link.messages import CameraState
from edge.sync.client import ReceivedCommand
from edge.system.notify import Notifier
from edge.terminal.camera import Camera
from edge.terminal.decider import PresentationDecider
from edge.terminal.enrolment.live import LiveEnrolment
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.panel import Panel
from edge.terminal.hardware.supervisor import DoorSupervisor
from edge.terminal.recognition import Acquisition
from edge.terminal.requests import EnrolRequest, Request, Requester, RequestProgress, UnlockRequest
from edge.terminal.sync_adapter import HubRequester
from edge.terminal.terminal import Terminal

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, terminal: Terminal, camera: Camera, door: ControllerClient | None = None, panel: Panel | None = None
    ) -> None:
        self._terminal = terminal
        self._camera = camera
        self._decider = PresentationDecider(terminal)
        self._supervisor = DoorSupervisor(terminal, door, panel)
        self._requests: SimpleQueue[tuple[Request, Requester]] = SimpleQueue()
        self._enrolment: LiveEnrolment | None = None
        self._hub_requester: HubRequester | None = None  # of the enrolment that the hub last began

    def take(self, request: Request, requester: Requester) -> None:
        """Start a live enrolment or an unlock, from any thread."""
        self._requests.put((request, requester))

    def run(self, stop: Event) -> None:
        """Only this loop feeds systemd's watchdog. It turns whether or not there is a camera."""
        notifier = Notifier()
        notifier.ready()
        while True:
            notifier.alive()
            self._supervisor.turn(self._signal(), repeated_denials=self._decider.slowdown.is_alarmed(time.monotonic()))
            acquired = self._camera.acquire()
            self._terminal.keep_up()
            self._take_requests()
            if stop.is_set():
                notifier.stopping()
                self._abandon("the daemon was stopped")
                self._supervisor.close()
                return
            self._watch_camera(acquired)
            if self._enrolment is not None and not self._enrolment.done:
                self._enrolment.see(time.monotonic(), acquired)
            elif acquired is not None:
                self._enrolment = None
                self._decider.see(acquired)

    def _signal(self) -> Signal | None:
        vitals = self._terminal.vitals
        if vitals.camera == "fault" or vitals.store_fault:
            return Signal.OUT_OF_ORDER
        if self._enrolment is not None and not self._enrolment.done:
            return Signal.ENROLLING
        return Signal.ADJUST if self._decider.needs_adjusting else None

    def _take_requests(self) -> None:
        while not self._requests.empty():
            request, requester = self._requests.get()
            if not isinstance(request, UnlockRequest):
                self._begin_enrolment(request, requester)
            elif requester.has_cancelled():
                requester.tell(RequestProgress("failed", "it was cancelled"))
            elif refusal := self._terminal.unlock(Unlocking.LOCAL_COMMAND, request.by, request.deadline):
                requester.tell(RequestProgress("failed", refusal.explanation))
            else:
                has_relay = self._terminal.config.door.relay is not None
                requester.tell(
                    RequestProgress("unlocked", "Unlocked." if has_relay else "Logged, but no relay is configured.")
                )
        while self._terminal.remote is not None and self._terminal.remote.errands:
            self._obey(self._terminal.remote.errands.popleft())

    def _obey(self, errand: ReceivedCommand) -> None:
        match errand.command.order:
            case Unlock():
                if refusal := self._terminal.unlock(Unlocking.HUB_COMMAND, errand.command.by, errand.deadline):
                    errand.answer("failed", refusal.explanation)
                else:
                    errand.answer("done")
            case Enrol() if time.monotonic() >= errand.deadline:
                errand.answer("failed", BadMessage.DELAYED_MESSAGE.explanation)
            case Enrol(person):
                self._begin_enrolment(EnrolRequest(Person(person), replace=False), HubRequester(errand))
            case Cancel(command):
                if self._hub_requester is not None and self._hub_requester.errand.command.id == command:
                    self._hub_requester.cancelled = True
                errand.answer("done")

    def _begin_enrolment(self, request: EnrolRequest, requester: Requester) -> None:
        if self._enrolment is not None and not self._enrolment.done:
            requester.tell(RequestProgress("failed", "another enrolment is using the camera"))
            return
        self._decider.lend_camera()
        self._hub_requester = requester if isinstance(requester, HubRequester) else None
        hand_over = self._hub_requester.take if self._hub_requester else None
        gallery, rate = self._terminal.gallery, self._terminal.config.false_accept_rate
        self._enrolment = LiveEnrolment(request, requester, gallery, rate, time.monotonic(), hand_over)

    def _watch_camera(self, acquired: Acquisition | None) -> None:
        if self._camera.fault is not None:
            self._abandon(f"{Fault.NO_CAMERA}: {self._camera.fault}")
            self._camera_is("fault")
        elif acquired is not None:
            self._camera_is("ok")

    def _camera_is(self, state: CameraState) -> None:
        vitals = self._terminal.vitals
        before, vitals.camera = vitals.camera, state
        if state == before:
            return
        if state == "fault":
            log.warning("No camera: %s.", self._camera.fault)
            self._terminal.record(EventType.FAULT, Fault.NO_CAMERA)
        else:
            log.info("The camera is working.")
            if before == "fault":
                self._terminal.record(EventType.FAULT_CLEARED, Fault.NO_CAMERA)
        self._terminal.report_health()

    def _abandon(self, why: str) -> None:
        """No more frames are coming."""
        self._decider.interrupt(Fault.NO_CAMERA)
        if self._enrolment is not None:
            self._enrolment.fail(why)
