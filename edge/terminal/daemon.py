"""The decision loop. Each frame goes to the decider or to a live enrolment, never to both.

A frame's way: camera ─► recognition ─► decider ─► terminal ─► admission ─► recorder ─► hardware, link
A request's way: control (a shell) or sync_adapter (the hub) ─► `Terminal.requests` ─► this loop
"""

import logging
import time
from threading import Event

from edge.core.reasons import BadMessage, Fault, Unlocking
from edge.door.indicator import Signal
from edge.system.notify import Notifier
from edge.terminal.camera import Camera
from edge.terminal.decider import PresentationDecider
from edge.terminal.enrolment.live import LiveEnrolment
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.panel import Panel
from edge.terminal.hardware.supervisor import DoorSupervisor
from edge.terminal.recognition import Acquisition
from edge.terminal.requests import Requester, RequestProgress, UnlockRequest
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
        self._enrolment: LiveEnrolment | None = None  # while one has the camera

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
            if self._enrolment is not None:
                self._enrolment.see(time.monotonic(), acquired)
                self._enrolment = None if self._enrolment.done else self._enrolment
            elif acquired is not None:
                self._decider.see(acquired)

    def _signal(self) -> Signal | None:
        if self._terminal.health.camera == "fault" or self._terminal.recorder.store_fault:
            return Signal.OUT_OF_ORDER
        if self._enrolment is not None:
            return Signal.ENROLLING
        return Signal.ADJUST if self._decider.needs_adjusting else None

    def _take_requests(self) -> None:
        while self._terminal.requests:
            request, requester = self._terminal.requests.popleft()
            if isinstance(request, UnlockRequest):
                requester.tell(self._unlock(request, requester))
            elif request.deadline is not None and time.monotonic() >= request.deadline:
                requester.tell(RequestProgress("failed", BadMessage.DELAYED_MESSAGE.explanation))
            elif self._enrolment is not None:
                requester.tell(RequestProgress("failed", "another enrolment is using the camera"))
            else:
                self._decider.lend_camera()
                hand_over = requester.take_palm if isinstance(requester, HubRequester) else None
                gallery, config = self._terminal.gallery, self._terminal.config
                self._enrolment = LiveEnrolment(request, requester, gallery, config, time.monotonic(), hand_over)

    def _unlock(self, request: UnlockRequest, requester: Requester) -> RequestProgress:
        if requester.has_cancelled():
            return RequestProgress("failed", "it was cancelled")
        command = Unlocking.HUB_COMMAND if isinstance(requester, HubRequester) else Unlocking.LOCAL_COMMAND
        if refusal := self._terminal.unlock(command, request.by, request.deadline):
            return RequestProgress("failed", refusal.explanation)
        has_relay = self._terminal.config.door.relay is not None
        return RequestProgress("unlocked", "Unlocked." if has_relay else "Logged, but no relay is configured.")

    def _watch_camera(self, acquired: Acquisition | None) -> None:
        health, fault = self._terminal.health, self._camera.fault
        if fault is not None:
            self._abandon(f"{Fault.NO_CAMERA}: {fault}")
            if health.camera != "fault":
                log.warning("No camera: %s.", fault)
                health.note_camera(is_working=False)
        elif acquired is not None and health.camera != "ok":
            log.info("The camera is working.")
            health.note_camera(is_working=True)

    def _abandon(self, why: str) -> None:
        """No more frames are coming."""
        self._decider.interrupt(Fault.NO_CAMERA)
        if self._enrolment is not None:
            self._enrolment.fail(why)
            self._enrolment = None
