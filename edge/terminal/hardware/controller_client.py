"""The client's end of the door controller's socket. If the controller dies or hangs, its client locks the door."""

import logging
import math
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

import msgspec

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.terminal.hardware import controller
from edge.terminal.hardware import controller_protocol as protocol
from edge.terminal.hardware.controller_protocol import Configure, ControllerCommand, ControllerStatus, StateReport
from edge.terminal.hardware.pins import LINES_BUSY, lock_relay
from firmware_bridge.transport import connect_if_served, peer

START_SECONDS = 20.0
SILENCE_SECONDS = 3.0
STOP_SECONDS = 1.0
RESTART_SECONDS = 1.0

_REPLIES: msgspec.json.Decoder[StateReport | ControllerStatus] = protocol.decoder(StateReport | ControllerStatus)

log = logging.getLogger(__name__)


class ControllerClient:
    """It uses the `service` if that answers at the start, and otherwise a controller that is its own child.

    Its `with` block raises PalmgateError if the lines cannot be had. Later it mends itself.
    """

    def __init__(self, settings: DoorSettings, service: Path | None = None) -> None:
        self.reports: deque[StateReport | None] = deque(maxlen=protocol.KEPT_REPORTS)  # None when the controller fails
        self.is_working = False
        self._settings = settings
        self._service = service
        self._child: subprocess.Popen[bytes] | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="door", daemon=True)

    def send(self, command: ControllerCommand) -> bool:
        """Whether it was passed on. For any thread, and it never waits."""
        return self.is_working and protocol.send(self._socket, command)

    def __enter__(self) -> Self:
        connection = _reach(self._service) if self._service else None
        if connection is None:
            self._service = None
        self._start(connection or self._spawn())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _spawn(self) -> socket.socket:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", "-c", f"from {controller.__name__} import main; main()"]
            self._child = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )
        return ours

    def _start(self, connection: socket.socket) -> None:
        self._socket = connection
        try:
            _configure(connection, self._settings, START_SECONDS)
        except BaseException:
            self._end(has_failed=False)
            raise
        self.is_working = True

    def _end(self, *, has_failed: bool) -> None:
        self.is_working = False
        self._socket.close()
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(STOP_SECONDS)
            self._child.kill()
            has_failed = self._child.wait() != 0
        if has_failed and self._settings.relay is not None:
            with suppress(PalmgateError):
                lock_relay(self._settings)

    def _watch(self) -> None:
        latest = -math.inf  # a service that is reached again repeats what is not yet acknowledged
        while self.is_working:
            try:
                while not self._stop.is_set():
                    if isinstance(reply := self._hear(), StateReport) and reply.time > latest:
                        latest = reply.time
                        self.reports.append(reply)
            except PalmgateError as error:
                if not self._stop.is_set():
                    log.error("The door is out of order: %s.", error)
                    self.reports.append(None)
            self._end(has_failed=not self._stop.is_set())
            while not self.is_working and not self._stop.wait(RESTART_SECONDS):
                with suppress(OSError, PalmgateError):
                    if connection := _reach(self._service) if self._service else self._spawn():
                        self._start(connection)

    def _hear(self) -> StateReport | ControllerStatus:
        """A controller that hangs is killed, since it holds the lines."""
        if reply := _reply(self._socket, SILENCE_SECONDS):
            return reply
        if pid := self._child.pid if self._child else peer(self._socket)[0]:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        raise PalmgateError("the door controller hung")


@contextmanager
def lines_freed(service: Path) -> Iterator[None]:
    """The controller's service, if one runs, locks the door and holds no line until the block or this process ends."""
    with _reach(service) or nullcontext() as connection:
        if connection:
            _configure(connection, DoorSettings(), SILENCE_SECONDS)
        yield


def _reach(service: Path) -> socket.socket | None:
    try:
        return connect_if_served(service, socket.SOCK_SEQPACKET)
    except BlockingIOError:
        raise PalmgateError(LINES_BUSY) from None


def _configure(connection: socket.socket, settings: DoorSettings, seconds: float) -> None:
    protocol.send(connection, Configure(settings))
    if _reply(connection, seconds) is None:
        raise PalmgateError(f"{LINES_BUSY}, or the door controller hung")


def _reply(connection: socket.socket, seconds: float) -> StateReport | ControllerStatus | None:
    """None if the controller is silent for so long."""
    if not select.select([connection], [], [], seconds)[0]:
        return None
    try:
        reply = _REPLIES.decode(protocol.receive(connection))
    except (OSError, msgspec.DecodeError):
        raise PalmgateError("the door controller ended") from None
    if isinstance(reply, ControllerStatus) and reply.error:
        raise PalmgateError(reply.error)
    return reply
