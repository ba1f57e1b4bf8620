"""The terminal as a card reader on an access panel's OSDP bus, through libosdp.

Invariants: with a key, no card leaves outside a secure channel; and a card that the panel has not fetched within
`CARD_S` is withdrawn, so that a panel which comes back later opens nothing.
"""

import logging
import termios
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Self

import osdp
from osdp import Capability, commands, events

from firmware_bridge.limits import CARD_S, OSDP_REOPEN_S

REFRESH_S = 0.01  # the standard asks for a reply within 200 ms
SHORTEST_PACKET_BYTES = 7
READ_BYTES = 4096
CAPABILITIES = osdp.PDCapabilities(
    [(Capability.CardDataFormat, 1, 0), (Capability.LEDControl, 1, 1), (Capability.AudibleControl, 1, 1)]
)

log = logging.getLogger(__name__)


class Port(osdp.Channel):
    """A serial port that is opened again after it has been unplugged. Only the first opening raises OSError."""

    chunk_bytes = SHORTEST_PACKET_BYTES

    def __init__(self, path: Path, baud_rate: int) -> None:
        self._path, self._baud_rate = str(path), baud_rate
        self._serial = osdp.SerialChannel(self._path, baud_rate)
        self._reopen_at: float | None = None
        self._unread = b""
        self.is_idle = True  # the last read gave nothing

    def read(self, max_bytes: int) -> bytes:
        """libosdp handles one packet a refresh, other readers' too. Fed no faster, it builds no backlog of its own."""
        unread, size = self._unread or self._receive(), min(max_bytes, self.chunk_bytes)
        self._unread, self.is_idle = unread[size:], not unread
        return unread[:size]

    def _receive(self) -> bytes:
        try:
            if self._reopen_at is None:
                return self._serial.read(READ_BYTES)
            if time.monotonic() >= self._reopen_at:
                self._serial, self._reopen_at = osdp.SerialChannel(self._path, self._baud_rate), None
        except (OSError, termios.error):
            self.close()
            self._reopen_at = time.monotonic() + OSDP_REOPEN_S
        return b""

    def write(self, buf: bytes) -> int:
        with suppress(OSError):
            self._serial.write(buf)
        return len(buf)  # a reply that is lost must not be sent later

    def flush(self) -> None:
        self._unread = b""
        with suppress(OSError, termios.error):
            self._serial.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()


class Reader:
    """It answers the panel during its `with` block. Without a `key` there is no secure channel."""

    def __init__(self, port: Path, baud_rate: int, address: int, key: bytes | None) -> None:
        self.is_tampered = False
        self.lost: deque[str] = deque()  # the label of each card that was taken, but never reached the panel
        self._is_secure = key is not None
        self._port = Port(port, baud_rate)
        flags = [osdp.LibFlag.EnforceSecure] if key else []
        info = osdp.PDInfo(address, self._port, key, "palmgate", flags, baud_rate=baud_rate)
        self._device = osdp.PeripheralDevice(info, CAPABILITIES, osdp.LogLevel.Emergency, self._answer, self._settled)
        self._cards: deque[tuple[float, str]] = deque()  # deadline and label, oldest first
        self._told_tamper = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="osdp", daemon=True)

    @property
    def is_online(self) -> bool:
        return self._device.is_sc_active() if self._is_secure else self._device.is_online()

    def present(self, data: bytes, bits: int, label: str) -> bool:
        """Whether the card now waits for the panel's next poll. For any thread."""
        with self._device.lock:
            is_taken = self.is_online and self._device.submit_event(events.CardRead(data=data, bits=bits))
            if is_taken:
                self._cards.append((time.monotonic() + CARD_S, label))
            return is_taken

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._device.flush_events()
        self._port.close()

    def _run(self) -> None:
        """In place of libosdp's own loop, so that an old card is withdrawn before any poll can fetch it."""
        while not self._stop.wait(REFRESH_S if self._port.is_idle else 0):
            self._port.is_idle = True  # a refresh that fails, or reads nothing, must not spin
            try:
                with self._device.lock:
                    self._turn()
            except Exception as error:  # the bus must outlive it
                log.error("OSDP failed: %s: %s", type(error).__name__, error)

    def _turn(self) -> None:
        if self._cards and time.monotonic() > self._cards[0][0]:
            self._device.flush_events()
        if self.is_online and self.is_tampered != self._told_tamper:
            self._told_tamper = self.is_tampered
            self._device.submit_event(events.Status(type=osdp.StatusReportType.Local, report=self._local_status()))
        self._device.ctx.refresh()
        while self._device.get_command(timeout=-1):  # it keeps a copy of each, for ever
            pass

    def _local_status(self) -> bytes:
        return bytes([self.is_tampered, False])  # tamper, and power failure

    def _answer(self, command: osdp.Command) -> osdp.Command | None:
        """The key, address and speed come from the config alone, and the panel drives none of our outputs."""
        if isinstance(command, commands.Status) and command.type is osdp.StatusReportType.Local:
            return commands.Status(type=command.type, report=self._local_status())
        if isinstance(command, commands.LED | commands.Buzzer):
            return None
        raise osdp.NakError(osdp.NakCode.Record)

    def _settled(self, event: osdp.Event, status: osdp.CompletionStatus) -> None:
        is_sent = status is osdp.CompletionStatus.Ok
        if isinstance(event, events.CardRead):
            _, label = self._cards.popleft()
            if not is_sent:
                self.lost.append(label)
        elif not is_sent:
            self._told_tamper = not self.is_tampered
