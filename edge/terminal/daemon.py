"""The decision loop. Each frame goes to the doorway or to a live enrolment, never to both."""

import logging
import time
from queue import SimpleQueue
from threading import Event

from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import Reason
from edge.link import protocol
from edge.link.follower import Errand
from edge.link.messages import CameraState
from edge.terminal.camera import Camera
from edge.terminal.doorway import Doorway
from edge.terminal.enrol_messages import EnrolRequest, Operator, Progress
from edge.terminal.live_enrolment import LiveEnrolment
from edge.terminal.remote import HubOperator
from edge.terminal.sight import Sight
from edge.terminal.terminal import Terminal

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, terminal: Terminal, camera: Camera) -> None:
        self._terminal = terminal
        self._camera = camera
        self._doorway = Doorway(terminal)
        self._requests: SimpleQueue[tuple[EnrolRequest, Operator]] = SimpleQueue()
        self._enrolment: LiveEnrolment | None = None
        self._hub_operator: HubOperator | None = None  # of the enrolment that the hub last began

    def enrol(self, request: EnrolRequest, operator: Operator) -> None:
        """Start a live enrolment, from any thread."""
        self._requests.put((request, operator))

    def run(self, stop: Event) -> None:
        while True:
            sight = self._camera.look()
            self._terminal.keep_up()
            self._take_requests()
            if stop.is_set():
                self._abandon("the daemon was stopped")
                return
            self._watch_camera(sight)
            if self._enrolment is not None and not self._enrolment.done:
                self._enrolment.see(time.monotonic(), sight)
            elif sight is not None:
                self._enrolment = None
                self._doorway.see(sight)

    def _take_requests(self) -> None:
        while not self._requests.empty():
            self._begin_enrolment(*self._requests.get())
        while self._terminal.remote is not None and self._terminal.remote.errands:
            self._obey(self._terminal.remote.errands.popleft())

    def _obey(self, errand: Errand) -> None:
        match errand.command.order:
            case protocol.Unlock():
                self._terminal.unlock_for_hub(errand)
            case protocol.Enrol() if time.monotonic() >= errand.deadline:
                errand.answer("failed", Reason.DELAYED_MESSAGE.explanation)
            case protocol.Enrol(person):
                self._begin_enrolment(EnrolRequest(Person(person), replace=False), HubOperator(errand))
            case protocol.Cancel(command):
                if self._hub_operator is not None and self._hub_operator.errand.command.id == command:
                    self._hub_operator.cancelled = True
                errand.answer("done")

    def _begin_enrolment(self, request: EnrolRequest, operator: Operator) -> None:
        if self._enrolment is not None and not self._enrolment.done:
            operator.tell(Progress("failed", "another enrolment is using the camera"))
            return
        self._doorway.lend_camera()
        self._hub_operator = operator if isinstance(operator, HubOperator) else None
        hand_over = self._hub_operator.take if self._hub_operator else None
        gallery, rate = self._terminal.gallery, self._terminal.config.false_accept_rate
        self._enrolment = LiveEnrolment(request, operator, gallery, rate, time.monotonic(), hand_over)

    def _watch_camera(self, sight: Sight | None) -> None:
        if self._camera.fault is not None:
            self._abandon(f"{Reason.NO_CAMERA}: {self._camera.fault}")
            self._camera_is("fault")
        elif sight is not None:
            self._camera_is("ok")

    def _camera_is(self, state: CameraState) -> None:
        vitals = self._terminal.vitals
        before, vitals.camera = vitals.camera, state
        if state == before:
            return
        if state == "fault":
            log.warning("No camera: %s.", self._camera.fault)
            self._terminal.record(EventType.FAULT, Reason.NO_CAMERA)
        else:
            log.info("The camera is working.")
            if before == "fault":
                self._terminal.record(EventType.FAULT_CLEARED, Reason.NO_CAMERA)
        self._terminal.report_health()

    def _abandon(self, why: str) -> None:
        """No more frames are coming."""
        self._doorway.interrupt(Reason.NO_CAMERA)
        if self._enrolment is not None:
            self._enrolment.fail(why)
