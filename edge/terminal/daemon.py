"""The decision loop. Each frame goes to the decider or to a live enrolment, never to both.

A frame's way: camera ─► recognition ─► decider ─► terminal ─► admission ─► recorder ─► hardware, link
A request's way: control (a shell) or sync_adapter (the hub) ─► `Terminal.requests` ─► this loop
"""

import logging
import time
from threading import Event

from edge.core.reasons import Alarm, BadMessage, Fault, Unlocking
from edge.door.indicator import Signal
from edge.system.notify import Notifier
from edge.terminal import live_shape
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
from firmware_bridge.door_io.card_reader import CardReader

READER_SECONDS = 10.0  # a card reader that is starting, or setting up its secure channel, is no fault yet

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        terminal: Terminal,
        camera: Camera,
        door: ControllerClient | None = None,
        panel: Panel | None = None,
        card_reader: CardReader | None = None,
    ) -> None:
        self._terminal = terminal
        self._camera = camera
        self._card_reader, self._reader_seen = card_reader, time.monotonic()
        self._decider = PresentationDecider(terminal)
        self._supervisor = DoorSupervisor(terminal, door, panel)
        self._enrolment: LiveEnrolment | None = None  # while one has the camera

    def run(self, stop: Event) -> None:
        """Only this loop feeds systemd's watchdog. It turns whether or not there is a camera."""
        notifier = Notifier()
        notifier.ready()
        if not self._terminal.config.checks_hands:
            log.warning("The hand check is off, so a photograph of a member's palm opens this door.")
        while True:
            notifier.alive()
            self._supervisor.turn(self._signal(), repeated_denials=self._decider.slowdown.is_alarmed(time.monotonic()))
            self._terminal.health.set_condition(
                Alarm.REPEATED_FORGERIES, self._decider.forgeries.holds(time.monotonic())
            )
            acquired = self._camera.acquire(
                is_wanted=(self._enrolment or self._decider).wants_a_palm,
                progress=None if self._enrolment else self._decider.progress,
            )
            self._terminal.keep_up()
            self._take_requests()
            if stop.is_set():
                notifier.stopping()
                self._abandon("the daemon was stopped")
                self._supervisor.close()
                return
            self._watch_camera(acquired)
            self._watch_shape()
            self._take_cards()
            if self._enrolment is not None:
                self._enrolment.see(time.monotonic(), acquired)
                self._enrolment = None if self._enrolment.done else self._enrolment
            elif acquired is not None:
                self._decider.see(acquired, self._camera.unlit_palm)

    def _signal(self) -> Signal | None:
        if self._terminal.health.conditions & {Fault.NO_CAMERA, Fault.NO_SHAPE} or self._terminal.recorder.store_fault:
            return Signal.OUT_OF_ORDER
        if self._enrolment is not None:
            return Signal.ENROLLING
        return Signal.ADJUST if self._decider.needs_adjusting or self._decider.awaits_palm else None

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

    def _take_cards(self) -> None:
        """A card alone opens the door whether or not the camera works."""
        if (reader := self._card_reader) is None:
            return
        if reader.is_online:
            self._reader_seen = time.monotonic()
        self._terminal.health.set_condition(
            Fault.NO_CARD_READER, time.monotonic() - self._reader_seen >= READER_SECONDS
        )
        self._decider.forget_old_card()
        while reader.cards:
            self._decider.see_card(reader.cards.popleft())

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

    def _watch_shape(self) -> None:
        health, fault = self._terminal.health, self._camera.shape_fault
        if fault and fault not in health.conditions:
            log.warning("Fault %s: %s.", fault, fault.explanation)
        for each in live_shape.FAULTS:
            health.set_condition(each, each is fault)
        if fault is Fault.NO_SHAPE and self._enrolment is not None:
            self._enrolment.fail(f"{fault}: {fault.explanation}")

    def _abandon(self, why: str) -> None:
        """No more frames are coming."""
        self._decider.interrupt(Fault.NO_CAMERA)
        if self._enrolment is not None:
            self._enrolment.fail(why)
            self._enrolment = None
