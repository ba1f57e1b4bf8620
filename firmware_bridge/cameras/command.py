"""A real camera as a frame source. A process of its own reads it, since only a process can be killed if it hangs."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from firmware_bridge.cameras.exposure import ExposureControl
from firmware_bridge.cameras.framing import Framing
from firmware_bridge.cameras.freeze import FreezeWatch
from firmware_bridge.cameras.pipe import Pipe
from firmware_bridge.cameras.raw import RawLayout
from firmware_bridge.frame import Exposure, Frame, Geometry, Region
from firmware_bridge.limits import CAMERA_RESTART_S, FAULT_RETRY_S
from firmware_bridge.source import BridgeError


@dataclass(frozen=True, slots=True)
class Recipe:
    """A command, and what it writes."""

    name: str  # for messages
    command: Sequence[str]
    layout: RawLayout


class CommandCamera:
    """Keeps the command running for as long as its `with` block, and holds only the newest `keep` frames."""

    live = True

    def __init__(
        self,
        recipe: Recipe,
        geometry: Geometry | None = None,
        framing: Framing | None = None,
        *,
        may_be_blank: bool = False,
        keep: int = 1,
        exposure: ExposureControl | None = None,
    ) -> None:
        """`geometry` is that of the command's whole picture."""
        width, height = recipe.layout.width, recipe.layout.height
        self._recipe = recipe
        self._framing = framing
        self._geometry = framing.geometry(geometry, width, height) if framing and geometry else geometry
        self._freeze = FreezeWatch(may_be_blank=may_be_blank or geometry is not None)
        self._exposure = exposure
        self._served: Frame | None = None
        self._sequence = 0
        self._news = threading.Condition()
        self._frame: Frame | None = None
        self._recent: deque[Frame] = deque(maxlen=keep)
        self._fault: str | None = None  # until the next good frame
        self._untold: str | None = None  # a fault, however brief, that `read` has not yet raised
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def read(self) -> Frame:
        """A fault that has been raised before is raised again only after a wait, which a frame cuts short."""
        with self._news:
            self._news.wait_for(lambda: self._frame or self._untold, FAULT_RETRY_S if self._fault else None)
            fault, self._untold = self._untold or self._fault, None
            frame, self._frame = self._frame, None
        if fault or frame is None:
            raise BridgeError(fault)
        self._served = frame
        return frame

    def meter(self, palm: Region | None) -> None:
        if self._exposure and self._served:
            self._exposure.meter(self._served, palm)

    def recent(self, after: int = 0) -> list[Frame]:
        with self._news:
            self._news.wait_for(lambda: self._fault or (self._recent and self._recent[-1].sequence > after))
            if self._fault:
                raise BridgeError(self._fault)
            return [*self._recent]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._fail("the camera was closed")

    def _run(self) -> None:
        recipe = self._recipe
        while not self._stop.is_set():
            try:
                with closing(Pipe(recipe.command, recipe.name, recipe.layout.frame_bytes)) as pipe:
                    while data := pipe.read(self._stop):
                        self._take(data)
            except Exception as error:  # whatever it was, the camera gets another start
                self._fail(str(error))
            if self._exposure:
                self._exposure.release()
            self._stop.wait(CAMERA_RESTART_S)

    def _take(self, data: bytearray) -> None:
        captured_ns = time.monotonic_ns()
        pixels = self._recipe.layout.pixels(data)
        if self._framing:
            pixels = self._framing.pixels(pixels)
        self._sequence += 1
        now = captured_ns / 1e9
        exposure = self._exposure.see(pixels) if self._exposure else Exposure.FIXED  # of a blank picture too
        if (fault := self._freeze.fault(now, pixels)) is None:
            with self._news:
                self._frame = Frame(
                    pixels, self._geometry, sequence=self._sequence, captured_ns=captured_ns, exposure=exposure
                )
                self._recent.append(self._frame)
                self._fault = None
                self._news.notify_all()
        elif self._freeze.is_stuck(now):
            self._freeze.note_restart(now)
            raise BridgeError(fault)
        else:
            self._fail(fault)

    def _fail(self, why: str) -> None:
        with self._news:
            if self._fault is None:
                self._untold = why
            self._frame, self._fault = None, why
            self._recent.clear()
            self._news.notify_all()
