"""Turns a source, which may fail or hang, into an answer for each request."""

import threading
import time
from queue import Empty, SimpleQueue

from firmware_bridge.frame import Frame
from firmware_bridge.limits import CAMERA_TIMEOUT_S, FAULT_RETRY_S
from firmware_bridge.protocol import Kind, Request
from firmware_bridge.source import BadFile, CameraFault, FrameSource, LampSource, MeteredSource, Reply

STOP_CHECK_S = 0.05


class Feed:
    """Reads the source only on request, one read at a time, in a thread that can be left behind if it hangs."""

    def __init__(self, source: FrameSource) -> None:
        self._source = source
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._results: SimpleQueue[Reply] = SimpleQueue()
        self._reading = False
        self._unconfirmed: Frame | BadFile | None = None
        self._rest_until = 0.0
        threading.Thread(target=self._run, name="frame source", daemon=True).start()

    def answer(self, request: Request, stop: threading.Event) -> Reply | None:
        """The reply to a request for a frame, or None once stopped."""
        if self._unconfirmed and self._unconfirmed.sequence != request.sequence:
            return self._unconfirmed
        self._unconfirmed = None
        if stop.wait(self._rest_until - time.monotonic()):
            return None
        asked = time.monotonic()
        reply = self._wait(stop, request)
        if isinstance(reply, CameraFault):
            self._rest_until = asked + FAULT_RETRY_S
        elif isinstance(reply, Frame | BadFile) and not self._source.live:
            self._unconfirmed = reply
        return reply

    def close(self) -> None:
        self._requests.put(None)

    def _wait(self, stop: threading.Event, request: Request) -> Reply | None:
        deadline = time.monotonic() + CAMERA_TIMEOUT_S
        while not stop.is_set():
            overdue = self._reading  # an earlier request gave up on it, so its frame is of unknown age
            if not overdue:
                self._reading = True
                self._requests.put(request)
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

    def _run(self) -> None:
        while request := self._requests.get():
            self._results.put(self._read(request))

    def _read(self, request: Request) -> Reply:
        source, (kind, _, palm) = self._source, request
        try:
            if palm and kind is Kind.LIGHT and isinstance(source, LampSource):
                return source.light(palm)
            if isinstance(source, MeteredSource):
                source.meter(palm)
            return source.read()
        except Exception as error:
            return CameraFault(str(error) or type(error).__name__)
