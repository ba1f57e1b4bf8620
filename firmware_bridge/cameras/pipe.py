"""One run of a command that writes raw frames, back to back, to its standard output."""

import fcntl
import os
import select
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from firmware_bridge.limits import CAMERA_START_S, CAMERA_TIMEOUT_S
from firmware_bridge.source import BridgeError

POLL_S = 0.02
PIPE_BYTES = 2**20  # the most that Linux gives any user
LAST_WORDS_BYTES = 300
EXIT_S = 0.5  # a process stuck in a driver cannot even be killed

# A camera pauses between frames. Pauses inside frames mean that its frames have another size than ours.
JUDGED_FRAMES, MOST_TORN = 40, 11
UNFLUSHED_BYTES = 8192  # a program may hold back a frame's tail until it writes the next frame


class Pipe:
    """Every failure is a BridgeError, after which only `close` is of use."""

    def __init__(self, command: Sequence[str], name: str, frame_bytes: int) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise BridgeError(f"cannot start {name}: {error.strerror}") from error
        self._streams = [stream for stream in (self._process.stdout, self._process.stderr) if stream]
        self._frames, self._remarks = (stream.fileno() for stream in self._streams)
        self._watched = [self._frames, self._remarks]
        with suppress(OSError):
            fcntl.fcntl(self._frames, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._name = name
        self._frame_bytes = frame_bytes
        self._patience = CAMERA_START_S
        self._last_words = b""
        self._torn: deque[bool] = deque(maxlen=JUDGED_FRAMES)

    def read(self, stop: threading.Event) -> bytearray | None:
        """The next frame's bytes, or None once stopped."""
        data = bytearray(self._frame_bytes)
        rest = memoryview(data)
        deadline = time.monotonic() + self._patience
        pauses_before = pauses_inside = 0
        while rest:
            if stop.is_set():
                return None
            if time.monotonic() > deadline:
                raise self._failure(f"gave no frame for {self._patience:g} s")
            ready = self._wait()
            if self._frames in ready:
                if not (count := os.readv(self._frames, [rest])):
                    raise self._failure(self._ending())
                rest = rest[count:]
            elif not ready and UNFLUSHED_BYTES < len(rest) < len(data):
                pauses_inside += 1
            elif not ready:
                pauses_before += 1
        self._patience = CAMERA_TIMEOUT_S
        self._torn.append(2 * pauses_inside > pauses_before)
        if sum(self._torn) > MOST_TORN:
            raise self._failure(f"does not write frames of {len(data):,} bytes: check the format, size and stride")
        return data

    def close(self) -> None:
        """Kill the command, and whatever it started."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_S)
        for stream in self._streams:
            stream.close()

    def _wait(self) -> list[int]:
        ready = select.select(self._watched, [], [], POLL_S)[0]
        if self._remarks in ready:
            if words := os.read(self._remarks, PIPE_BYTES):
                self._last_words = (self._last_words + words)[-LAST_WORDS_BYTES:]
            else:
                self._watched.remove(self._remarks)
        return ready

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_S)
        self._wait()
        status = self._process.returncode
        if status is None:
            return "closed its output"
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def _failure(self, what: str) -> BridgeError:
        words = " ".join(self._last_words.decode(errors="replace").split())
        return BridgeError(f"{self._name} {what}" + (f" ({words})" if words else ""))
