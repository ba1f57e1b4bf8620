"""Turns a source, which may fail or hang, into an answer for each request."""

import threading
import time
from queue import Empty, SimpleQueue

from firmware_bridge.frame import Frame, Region
from firmware_bridge.limits import CAMERA_TIMEOUT_S, FAULT_RETRY_S
from firmware_bridge.source import BadFile, CameraFault, FrameSource, LampSource, Reply

STOP_CHECK_S = 0.05


class Feed:
    """Reads the source only on request, one read at a time, in a thread that can be left behind if it hangs."""

    def __init__(self, source: FrameSource) -> None:
        self._source = source
        self._results: SimpleQueue[Reply] = SimpleQueue()
        self._reading = False
        self._unconfirmed: Frame | BadFile | None = None
        self._rest_until = 0.0

    def answer(self, last_sequence: int, stop: threading.Event, lit_palm: Region | None = None) -> Reply | None:
        """The reply to someone who last received `last_sequence`, or None once stopped."""
        if self._unconfirmed and self._unconfirmed.sequence != last_sequence:
            return self._unconfirmed
        self._unconfirmed = None
        if stop.wait(self._rest_until - time.monotonic()):
            return None
        asked = time.monotonic()
        reply = self._wait(stop, lit_palm)
        if isinstance(reply, CameraFault):
            self._rest_until = asked + FAULT_RETRY_S
        elif isinstance(reply, Frame | BadFile) and not self._source.live:
            self._unconfirmed = reply
        return reply

    def _wait(self, stop: threading.Event, lit_palm: Region | None) -> Reply | None:
        deadline = time.monotonic() + CAMERA_TIMEOUT_S
        while not stop.is_set():
            overdue = self._reading  # an earlier request gave up on it, so its frame is of unknown age
            if not overdue:
                self._reading = True
                threading.Thread(target=self._read, args=(lit_palm,), name="frame source", daemon=True).start()
            if (reply := self._result(deadline, stop)) is None:
                break
            if not overdue:
                return reply
        return None if stop.is_set() else CameraFault(f"the camera gave no frame for {CAMERA_TIMEOUT_S:g} s")

    def _result(self, deadline: float, stop: threading.Event) -> Reply | None:
        while not stop.is_set() and (time.monotonic() < deadline or not self._source.live):
            try:
                reply = self._results.get(timeout=STOP_CHECK_S)
            except Empty:
                continue
            self._reading = False
            return reply
        return None

    def _read(self, lit_palm: Region | None) -> None:
        source = self._source
        try:
            self._results.put(source.light(lit_palm) if lit_palm and isinstance(source, LampSource) else source.read())
        except Exception as error:
            self._results.put(CameraFault(str(error) or type(error).__name__))
