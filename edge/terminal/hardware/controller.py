"""The door controller: a small process that alone holds the door's GPIO lines. It knows no store and no camera.

So the exit button works, and a pulse ends on time, however busy or broken the daemon is. It runs as a service that
outlives the daemon (`controller_service`), or else as the daemon's child (`main`).
"""

import math
import select
import signal
import socket
import sys
import time
from collections import deque
from contextlib import closing

import msgspec

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.door.door import Door, DoorState
from edge.door.indicator import Indicator, Signal
from edge.terminal.hardware import controller_protocol as protocol
from edge.terminal.hardware.controller_protocol import ControllerCommand, ControllerStatus, StateReport, send
from edge.terminal.hardware.pins import BUSY_SECONDS, open_pins
from firmware_bridge.door_io.pins import Pins

POLL_SECONDS = 0.02
HEARTBEAT_SECONDS = 0.5
PULSE_DELAY_SECONDS = 2.0  # a pulse that was held up for longer is dropped: its visitor may have gone
LEASE_SECONDS = 15.0  # without a word from the decision loop, the door locks and shows that it is out of order

_COMMANDS: msgspec.json.Decoder[ControllerCommand] = protocol.decoder(ControllerCommand)


class DoorController:
    """It has one `client` or none, and keeps each report until a client has acknowledged it."""

    def __init__(self, busy_seconds: float) -> None:
        self.client: socket.socket | None = None
        self._busy_seconds = busy_seconds
        self._settings = DoorSettings()
        self._pins: Pins | None = None
        self._door = Door(self._settings)
        self._indicator = Indicator()
        self._signal: Signal | None = None
        self._lease_ends = time.monotonic() + LEASE_SECONDS
        self._state: DoorState | None = None
        self._reports: deque[StateReport] = deque(maxlen=protocol.KEPT_REPORTS)
        self._unsent: deque[StateReport | ControllerStatus] | None = (
            None  # None until the client has configured some lines
        )
        self._next_heartbeat = -math.inf

    @property
    def has_lines(self) -> bool:
        return self._pins is not None

    def configure(self, settings: DoorSettings) -> None:
        """If their lines cannot be had, this raises PalmgateError and the earlier wiring stays."""
        if settings == self._settings and self.has_lines:
            return
        had_lines = self.has_lines
        self.close()
        try:
            self._pins = open_pins(settings, busy_seconds=self._busy_seconds) if settings.lines else None
        except PalmgateError:
            self._pins = open_pins(self._settings) if had_lines else None
            raise
        self._settings, self._door = settings, Door(settings)

    def turn(self) -> None:
        """Work the lines once, and then obey the client for up to `POLL_SECONDS`."""
        if self._pins:
            self._drive(self._pins, time.monotonic())
        if self.client is None:
            time.sleep(POLL_SECONDS)
            return
        self._send(self.client, time.monotonic())
        if select.select([self.client], [], [], POLL_SECONDS)[0]:
            try:
                self._obey(self.client, _COMMANDS.decode(protocol.receive(self.client)), time.monotonic())
            except (msgspec.DecodeError, KeyError):  # the end of the connection, or nonsense
                self.client.close()
                self.client = self._unsent = self._signal = None
                self._door.lock.hold_until(-math.inf)

    def close(self) -> None:
        """Lock the door, and free the lines."""
        pins, self._pins = self._pins, None
        if pins:
            pins.close()

    def _obey(self, client: socket.socket, command: ControllerCommand, now: float) -> None:
        match command:
            case protocol.Configure(settings):
                try:
                    self.configure(settings)
                except PalmgateError as error:
                    send(client, ControllerStatus(str(error)))
                else:
                    send(client, ControllerStatus())
                    self._state = None  # so that the old reports are followed by a fresh one
                    self._unsent = deque(self._reports, protocol.KEPT_REPORTS) if settings.lines else None
            case protocol.SetMode(sent, name, stays_unlocked):
                self._signal, self._lease_ends = None if name is None else Signal[name], sent + LEASE_SECONDS
                self._door.lock.hold_until(self._lease_ends if stays_unlocked else -math.inf)
            case protocol.ShowDecision(sent, name, pulse) if now - sent <= PULSE_DELAY_SECONDS:
                self._indicator.announce(now, Signal[name])
                if pulse:
                    self._door.admit(now)
            case protocol.Acknowledge(logged):
                while self._reports and self._reports[0].time <= logged:
                    self._reports.popleft()

    def _drive(self, pins: Pins, now: float) -> None:
        state = self._door.sense(now, pins.read())
        shown = self._signal if now < self._lease_ends else Signal.OUT_OF_ORDER
        shown = shown or (Signal.UNLOCKED if state.is_released else Signal.LOCKED)
        pins.write({"relay": state.is_released, **self._indicator.outputs(now, shown)})
        if state != self._state:
            self._state = state
            self._reports.append(report := StateReport(now, state))
            if self._unsent is not None:
                self._unsent.append(report)

    def _send(self, client: socket.socket, now: float) -> None:
        if self._unsent is not None and not self._unsent and now >= self._next_heartbeat:
            self._next_heartbeat = now + HEARTBEAT_SECONDS
            self._unsent.append(ControllerStatus())
        while self._unsent and send(client, self._unsent[0]):
            self._unsent.popleft()


def main() -> None:
    """As a child, whose standard input is its client. When that closes, however the parent dies, it locks and ends."""
    for kind in (signal.SIGTERM, signal.SIGABRT):  # systemd and its watchdog signal us too, but the daemon ends first
        signal.signal(kind, signal.SIG_IGN)
    with socket.socket(fileno=sys.stdin.fileno()) as parent:
        try:
            with closing(DoorController(BUSY_SECONDS)) as controller:
                controller.client = parent
                while controller.client:
                    controller.turn()
        except OSError as error:
            send(parent, ControllerStatus(str(error)))
