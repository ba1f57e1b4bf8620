"""Between the log and the hardware: committed events open the door, and what the door does becomes events.

Invariant: but for the exit button, which the controller serves alone, nothing is released before its event is logged.
"""

import logging
import math
import time

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType
from edge.core.reasons import Alarm, Fault, Unlocking
from edge.door.indicator import Signal
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.controller_protocol import Acknowledge, SetMode, ShowDecision, StateReport
from edge.terminal.hardware.panel import Panel
from edge.terminal.hardware.unlocked_hours import UnlockedHours
from edge.terminal.terminal import Terminal

RENEW_SECONDS = 1.0
PANEL_SECONDS = 10.0  # a panel that is starting, or setting up its secure channel, is no fault yet
COMMANDS = {Unlocking.LOCAL_COMMAND, Unlocking.HUB_COMMAND}

log = logging.getLogger(__name__)


class DoorSupervisor:
    """For the decision loop's thread alone."""

    def __init__(self, terminal: Terminal, door: ControllerClient | None = None, panel: Panel | None = None) -> None:
        self._terminal, self._health, self._recorder = terminal, terminal.health, terminal.recorder
        self._door, self._panel = door, panel
        self._hours = UnlockedHours(terminal)
        self._mode: tuple[str | None, bool] | None = None
        self._renewed = -math.inf
        self._started = self._panel_seen = time.monotonic()
        terminal.recorder.listeners.insert(0, self._hear)

    def turn(self, signal: Signal | None, *, repeated_denials: bool) -> None:
        """Call this on every turn of the loop, or the door locks and shows that it is out of order."""
        now = time.monotonic()
        self._health.set_condition(Alarm.REPEATED_DENIALS, repeated_denials)
        if self._door:
            self._watch_door(self._door)
            mode = (signal.name if signal else None, self._hours.are_on(now))
            if mode != self._mode or now - self._renewed >= RENEW_SECONDS:
                self._door.send(SetMode(time.monotonic(), *mode))
                self._mode, self._renewed = mode, now
        if self._panel:
            self._watch_panel(self._panel, now)

    def close(self) -> None:
        if self._door:
            self._door.send(SetMode(time.monotonic(), None, stays_unlocked=False))
            self._watch_door(self._door)
        self._hours.end()

    def _hear(self, event: Event) -> None:
        is_accept = event.event_type is EventType.ACCEPT
        opens = is_accept or (event.event_type is EventType.UNLOCK and event.reason in COMMANDS)
        has_relay = self._terminal.config.door.relay is not None
        if opens and (has_relay or not (is_accept and self._panel)):
            self._show(Signal.ACCEPTED, pulse=has_relay)
        elif event.event_type is EventType.DENY:
            self._show(Signal.DENIED)
        if is_accept and self._panel and event.person is not None:
            is_offered = self._panel.offer(event.person, self._card(event.person))
            if not has_relay:
                self._show(Signal.ACCEPTED if is_offered else Signal.DENIED)

    def _show(self, signal: Signal, *, pulse: bool = False) -> None:
        if self._door and not self._door.send(ShowDecision(time.monotonic(), signal.name, pulse)) and pulse:
            log.error("The lock was not released: %s.", Fault.NO_GPIO.explanation)

    def _card(self, person: str) -> str | None:
        try:
            record = self._terminal.store.people.get(person)
        except StoreFault:
            return None
        return record.card if record else None

    def _watch_door(self, door: ControllerClient) -> None:
        while door.reports:
            report = door.reports.popleft()
            self._health.note_door(report.state if report else None)
            if report is not None:
                self._log(report)
                door.send(Acknowledge(report.time))

    def _log(self, report: StateReport) -> None:
        if report.state.is_exit and report.time < self._started:
            self._recorder.record_past(EventType.UNLOCK, Unlocking.EXIT_BUTTON, time.monotonic() - report.time)
        elif report.state.is_exit:
            self._recorder.record(EventType.UNLOCK, Unlocking.EXIT_BUTTON)
        for reason in (Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER):
            self._health.set_condition(reason, reason in report.state.alarms)

    def _watch_panel(self, panel: Panel, now: float) -> None:
        panel.reader.is_tampered = Alarm.TAMPER in self._health.conditions
        if panel.reader.is_online:
            self._panel_seen = now
        self._health.set_condition(Fault.NO_PANEL, now - self._panel_seen >= PANEL_SECONDS)
        for person, why in panel.failures():
            self._recorder.record(EventType.FAULT, Fault.CARD_NOT_SENT, person, why)
