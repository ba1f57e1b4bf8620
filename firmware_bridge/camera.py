"""A real camera as a frame source. A process of its own reads it, since only a process can be killed if it hangs."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from firmware_bridge.frame import Frame, Geometry
from firmware_bridge.freeze import FreezeWatch
from firmware_bridge.limits import CAMERA_RESTART_S
from firmware_bridge.pipe import Pipe
from firmware_bridge.raw import RawLayout
from firmware_bridge.source import BridgeError

FROZEN = "the picture is frozen"


@dataclass(frozen=True, slots=True)
class Recipe:
    """A command, and what it writes."""

    name: str  # for messages
    command: Sequence[str]
    layout: RawLayout


class CommandCamera:
    """Keeps the command running for as long as its `with` block, and holds only the newest frame."""

    live = True

    def __init__(self, recipe: Recipe, geometry: Geometry | None = None) -> None:
        self._recipe = recipe
        self._geometry = geometry
        self._freeze = FreezeWatch()
        self._sequence = 0
        self._news = threading.Condition()
        self._frame: Frame | None = None
        self._fault: str | None = None  # until the next good frame
        self._untold: str | None = None  # a fault, however brief, that `read` has not yet raised
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def read(self) -> Frame:
        with self._news:
            self._news.wait_for(lambda: self._frame or self._fault or self._untold)
            fault, self._untold = self._untold or self._fault, None
            frame, self._frame = self._frame, None
        if fault or frame is None:
            raise BridgeError(fault)
        return frame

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
            self._stop.wait(CAMERA_RESTART_S)

    def _take(self, data: bytearray) -> None:
        captured_ns = time.monotonic_ns()
        pixels = self._recipe.layout.pixels(data)
        self._sequence += 1
        if not self._freeze.is_frozen(captured_ns / 1e9, pixels):
            with self._news:
                self._frame = Frame(pixels, self._geometry, sequence=self._sequence, captured_ns=captured_ns)
                self._fault = None
                self._news.notify_all()
        elif self._freeze.is_stuck(captured_ns / 1e9):
            self._freeze.condemn()
            raise BridgeError(FROZEN)
        else:
            self._fail(FROZEN)

    def _fail(self, why: str) -> None:
        with self._news:
            if self._fault is None:
                self._untold = why
            self._frame, self._fault = None, why
            self._news.notify_all()
