"""The live camera, as seen through the bridge."""

import threading
import time
from functools import partial
from pathlib import Path

from edge.core.reasons import Advice, Denial, Fault
from edge.door.presentation import CapturedSample
from edge.recognition.capture import Capture
from edge.system.signals import on_stop
from edge.terminal.live_shape import LiveShape
from edge.terminal.recognition import Acquisition
from edge.terminal.scene import Progress
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame, Region
from firmware_bridge.limits import CAMERA_TIMEOUT_S, FAULT_RETRY_S
from firmware_bridge.source import BadFile, BridgeError, CameraFault, Reply

GRACE_SECONDS = 2.0  # a bridge that is starting or restarting is no fault yet
RETRY_SECONDS = 0.1
REPLY_SECONDS = CAMERA_TIMEOUT_S + FAULT_RETRY_S + 1.0  # a working bridge reports its own camera's silence sooner


class NoFrame(Exception):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.text if isinstance(reply, CameraFault) else "the bridge has played all its files")
        self.reply = reply


def frame_from(bridge: BridgeClient, lit_palm: Region | None = None) -> Frame:
    """Raises NoFrame if the bridge answers with anything else, and BridgeError if it does not answer."""
    if isinstance(reply := bridge.read(lit_palm), Frame):
        return reply
    raise NoFrame(reply)


class Camera:
    """Setting `stop` closes it."""

    def __init__(self, bridge_socket: Path, stop: threading.Event, *, checks_hands: bool = True) -> None:
        self.fault: str | None = None  # why there have been no frames for a while
        client = BridgeClient(bridge_socket, REPLY_SECONDS)
        self._shape = LiveShape(partial(frame_from, client), checks_hands=checks_hands, meter=client.meter)
        self._stop = stop
        self._failing_since: float | None = None
        on_stop(stop, client.close)

    @property
    def shape_fault(self) -> Fault | None:
        """Why the frames that come cannot pass the hand check."""
        return self._shape.fault

    @property
    def unlit_palm(self) -> Capture | None:
        return self._shape.unlit

    def acquire(self, *, is_wanted: bool = True, progress: Progress | None = None) -> Acquisition | None:
        """What the next frame shows, or None after a short wait if there is no frame."""
        asked = time.monotonic()
        try:
            acquired = self._shape.acquire(is_wanted=is_wanted, progress=progress)
        except BridgeError as error:
            self._miss(asked, str(error))
            return None
        except NoFrame as answer:
            if isinstance(answer.reply, CameraFault):  # the bridge has already waited, or seen its camera die
                self.fault = str(answer)
                self._stop.wait(RETRY_SECONDS)
                return None
            if not isinstance(answer.reply, BadFile):
                self._miss(asked, str(answer))
                return None
            acquired = Advice.BAD_FILE
        self.fault = self._failing_since = None
        is_stale = isinstance(acquired, CapturedSample) and not acquired.is_fresh(time.monotonic())
        return Denial.STALE_FRAME if is_stale else acquired

    def _miss(self, asked: float, why: str) -> None:
        if self._failing_since is None:
            self._failing_since = asked
        if not self._stop.wait(RETRY_SECONDS) and time.monotonic() - self._failing_since >= GRACE_SECONDS:
            self.fault = why
