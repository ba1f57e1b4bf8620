"""The daemon's end of the keeper. Each of the two locks the door if the other dies."""

import logging
import pickle
import select
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Self

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.door.door import DoorState
from edge.terminal import keeper
from edge.terminal.keeper import PACKET_BYTES, UNSENT_STATES, Announcement, Standing
from edge.terminal.pins import lock_relay

START_SECONDS = 20.0
SILENCE_SECONDS = 3.0
STOP_SECONDS = 1.0
RESTART_SECONDS = 1.0

log = logging.getLogger(__name__)


class WiredDoor:
    """Its `with` block raises PalmgateError if the lines cannot be had. Later it mends itself."""

    def __init__(self, settings: DoorSettings) -> None:
        self.news: deque[DoorState | None] = deque(maxlen=UNSENT_STATES)  # each change; None when the keeper fails
        self.is_working = False
        self._settings = settings
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="door", daemon=True)

    def order(self, order: Standing | Announcement) -> bool:
        """Whether it was passed on. For any thread, and it never waits."""
        if not self.is_working:
            return False
        try:
            self._socket.send(pickle.dumps((time.monotonic(), order)), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except OSError:
            return False
        return True

    def forget_news(self) -> None:
        """Keep only how the door is now, so that no old press is later taken for a new one."""
        for _ in range(len(self.news) - 1):
            if (state := self.news.popleft()) and state.is_exit:
                log.warning("The exit button was pressed, and that could not be logged.")

    def __enter__(self) -> Self:
        self._start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._socket.send(pickle.dumps(self._settings))
            command = [sys.executable, "-P", "-c", f"from {keeper.__name__} import main; main()"]
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )
        try:
            self._state = self._hear(START_SECONDS)
        except BaseException:
            self._end()
            raise
        self.news.append(self._state)
        self.is_working = True

    def _hear(self, seconds: float) -> DoorState:
        packet = b""
        with suppress(OSError):
            if select.select([self._socket], [], [], seconds)[0]:
                packet = self._socket.recv(PACKET_BYTES)
        report = pickle.loads(packet) if packet else "the process that drives the door died or hung"
        if not isinstance(report, DoorState):
            raise PalmgateError(report)
        return report

    def _end(self) -> None:
        self.is_working = False
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        self._process.kill()
        if self._process.wait() != 0 and self._settings.relay is not None:
            with suppress(PalmgateError):
                lock_relay(self._settings)

    def _watch(self) -> None:
        while self.is_working:
            try:
                while not self._stop.is_set():
                    if (state := self._hear(SILENCE_SECONDS)) != self._state:
                        self._state = state
                        self.news.append(state)
            except PalmgateError as error:
                if not self._stop.is_set():
                    log.error("The door is out of order: %s.", error)
                    self.news.append(None)
            self._end()
            while not self.is_working and not self._stop.wait(RESTART_SECONDS):
                with suppress(OSError, PalmgateError):
                    self._start()
