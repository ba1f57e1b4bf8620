"""The keeper: a small process that alone holds the door's GPIO lines. It knows no store and no camera.

So the exit button works, and a pulse ends on time, however busy or broken the daemon is. Its standard input is a
packet socket to the daemon. When that closes, as it does however the daemon dies, it locks the door and ends.
"""

import math
import pickle
import select
import signal
import socket
import sys
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.door.door import Door, DoorState
from edge.door.indicator import Indicator, Signal
from edge.terminal.pins import open_pins
from firmware_bridge.door_io.pins import Pins

POLL_SECONDS = 0.02
HEARTBEAT_SECONDS = 0.5
PULSE_DELAY_SECONDS = 2.0  # a pulse that was held up for longer is dropped: its visitor may have gone
LEASE_SECONDS = 15.0  # without a word from the decision loop, the door locks and shows that it is out of order
PACKET_BYTES = 2**16
UNSENT_STATES = 1000


@dataclass(frozen=True, slots=True)
class Standing:
    """What holds until the next such order, or until its lease ends."""

    signal: Signal | None  # None shows whether the door is locked
    stays_unlocked: bool


@dataclass(frozen=True, slots=True)
class Announcement:
    signal: Signal
    pulse: bool


class Keeper:
    def __init__(self, settings: DoorSettings, pins: Pins, daemon: socket.socket) -> None:
        self._pins = pins
        self._daemon = daemon
        self._door = Door(settings)
        self._indicator = Indicator()
        self._signal: Signal | None = None
        self._lease_ends = time.monotonic() + LEASE_SECONDS
        self._state: DoorState | None = None
        self._unsent: deque[DoorState] = deque(maxlen=UNSENT_STATES)
        self._next_heartbeat = -math.inf

    def run(self) -> None:
        while True:
            self._turn(time.monotonic())
            if select.select([self._daemon], [], [], POLL_SECONDS)[0]:
                if not (packet := self._daemon.recv(PACKET_BYTES)):
                    return
                self._obey(*pickle.loads(packet), now=time.monotonic())

    def _obey(self, sent: float, order: Standing | Announcement, *, now: float) -> None:
        if isinstance(order, Standing):
            self._signal, self._lease_ends = order.signal, sent + LEASE_SECONDS
            self._door.lock.hold_until(self._lease_ends if order.stays_unlocked else -math.inf)
        elif now - sent <= PULSE_DELAY_SECONDS:
            self._indicator.announce(now, order.signal)
            if order.pulse:
                self._door.admit(now)

    def _turn(self, now: float) -> None:
        state = self._door.sense(now, self._pins.read())
        standing = self._signal if now < self._lease_ends else Signal.OUT_OF_ORDER
        standing = standing or (Signal.UNLOCKED if state.is_released else Signal.LOCKED)
        self._pins.write({"relay": state.is_released, **self._indicator.outputs(now, standing)})
        if state != self._state or (now >= self._next_heartbeat and not self._unsent):
            self._state, self._next_heartbeat = state, now + HEARTBEAT_SECONDS
            self._unsent.append(state)
        with suppress(BlockingIOError):
            while self._unsent:
                self._daemon.send(pickle.dumps(self._unsent[0]), socket.MSG_DONTWAIT)
                self._unsent.popleft()


def main() -> None:
    """The first packet in is the settings. Packets out are states, or the text of the error that ends it."""
    for kind in (signal.SIGTERM, signal.SIGABRT):  # systemd and its watchdog signal us too, but the daemon ends first
        signal.signal(kind, signal.SIG_IGN)
    with socket.socket(fileno=sys.stdin.fileno()) as daemon, suppress(ConnectionError, EOFError):
        settings = pickle.loads(daemon.recv(PACKET_BYTES))
        try:
            with closing(open_pins(settings)) as pins:
                Keeper(settings, pins, daemon).run()
        except (OSError, PalmgateError) as error:
            daemon.send(pickle.dumps(str(error)))
