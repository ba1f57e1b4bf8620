"""The live camera, as seen through the bridge."""

import threading
import time
from pathlib import Path

from edge.core.reasons import Advice, Denial
from edge.door.presentation import CapturedSample
from edge.recognition.background import Background
from edge.system.signals import on_stop
from edge.terminal.recognition import Acquisition, acquire_live
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame
from firmware_bridge.limits import CAMERA_TIMEOUT_S, FAULT_RETRY_S
from firmware_bridge.source import BadFile, BridgeError, CameraFault

GRACE_SECONDS = 2.0  # a bridge that is starting or restarting is no fault yet
RETRY_SECONDS = 0.1
REPLY_SECONDS = CAMERA_TIMEOUT_S + FAULT_RETRY_S + 1.0  # a working bridge reports its own camera's silence sooner


class Camera:
    """Setting `stop` closes it."""

    def __init__(self, bridge_socket: Path, stop: threading.Event) -> None:
        self.fault: str | None = None  # why there have been no frames for a while
        self._client = BridgeClient(bridge_socket, REPLY_SECONDS)
        self._stop = stop
        self._background = Background()
        self._failing_since: float | None = None
        on_stop(stop, self._client.close)

    def acquire(self) -> Acquisition | None:
        """What the next frame shows, or None after a short wait if there is no frame."""
        asked = time.monotonic()
        try:
            reply = self._client.read()
        except BridgeError as error:
            self._miss(asked, str(error))
            return None
        if isinstance(reply, Frame | BadFile):
            self.fault = self._failing_since = None
            acquired = (
                acquire_live(reply, self._background, time.monotonic()) if isinstance(reply, Frame) else Advice.BAD_FILE
            )
            is_stale = isinstance(acquired, CapturedSample) and not acquired.is_fresh(time.monotonic())
            return Denial.STALE_FRAME if is_stale else acquired
        if isinstance(reply, CameraFault):  # the bridge has already waited, or seen its camera die
            self.fault = reply.text
            self._stop.wait(RETRY_SECONDS)
        else:
            self._miss(asked, "the bridge has played all its files")
        return None

    def _miss(self, asked: float, why: str) -> None:
        if self._failing_since is None:
            self._failing_since = asked
        if not self._stop.wait(RETRY_SECONDS) and time.monotonic() - self._failing_since >= GRACE_SECONDS:
            self.fault = why
