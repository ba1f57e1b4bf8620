"""A live frame source in front of which simulated hands come and go."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from firmware_bridge.cameras.exposure import ExposureControl
from firmware_bridge.companions import ShapeSource
from firmware_bridge.frame import Frame, LampFrames, Modality, Region
from firmware_bridge.simulator.hand import GEOMETRY, SimulatedHand, empty_scene
from firmware_bridge.simulator.sensor import SimulatedSensor

FRAME_RATE = 15.0
NOTHING_IN_RANGE = Frame(np.zeros((120, 160), np.uint16), GEOMETRY)


@dataclass(frozen=True, slots=True)
class Visit:
    """An empty scene, a hand that trembles in one pose, and an empty scene again.

    Lengths count the frames that are read, so a slow reader misses no visit.
    """

    hand: SimulatedHand
    modality: Modality
    pose_seed: int
    hand_frames: int = 10
    empty_frames: int = 6  # before, and again after
    shape: ShapeSource | None = ShapeSource.DEPTH  # what its pictures bring for the hand check


class SimulatedCamera:
    """Plays the visits given to `present`, and those of `script` (which may be endless) when none is waiting.

    Otherwise it shows an empty scene as the last visit did. Frames that nobody reads are skipped in the sequence.
    With a `sensor`, its images obey an exposure that the daemon can have set.
    """

    live = True

    def __init__(
        self,
        modality: Modality = Modality.IMAGE,
        script: Iterable[Visit] = (),
        frame_rate: float = FRAME_RATE,
        sensor: SimulatedSensor | None = None,
    ) -> None:
        self._sensor = sensor
        self._exposure = ExposureControl(sensor) if sensor else None
        self._served: Frame | None = None
        self._modality = modality
        self._shape: ShapeSource | None = ShapeSource.DEPTH
        self._script = iter(script)
        self._period_ns = round(1e9 / frame_rate)
        self._started_ns = time.monotonic_ns()
        self._sequence = 0
        self._waiting: deque[tuple[Visit, threading.Event]] = deque()
        self._scenes = self._play()

    def present(self, visit: Visit) -> threading.Event:
        """Queue a visit, from any thread. The event is set when a frame is asked for after the visit's last."""
        over = threading.Event()
        self._waiting.append((visit, over))
        return over

    def read(self) -> Frame:
        elapsed_ns = time.monotonic_ns() - self._started_ns
        self._sequence = max(self._sequence + 1, elapsed_ns // self._period_ns)
        due_ns = self._sequence * self._period_ns
        time.sleep(max(due_ns - elapsed_ns, 0) / 1e9)
        captured_ns = time.monotonic_ns()
        frame = replace(next(self._scenes)(), sequence=self._sequence, captured_ns=captured_ns)
        if self._sensor and self._exposure and frame.modality is Modality.IMAGE:
            pixels = self._sensor.expose(frame.pixels)
            frame = self._served = replace(frame, pixels=pixels, exposure=self._exposure.see(pixels))
        return frame

    def meter(self, palm: Region | None) -> None:
        if self._exposure and self._served:
            self._exposure.meter(self._served, palm)

    def _play(self) -> Iterator[Callable[[], Frame]]:
        """Scenes are drawn outside this generator, which an exception would end."""
        while True:
            visit, over = self._waiting.popleft() if self._waiting else (next(self._script, None), threading.Event())
            if visit is None:
                yield self._empty
                continue
            self._modality, self._shape = visit.modality, visit.shape
            yield from [self._empty] * visit.empty_frames
            for moment in range(visit.hand_frames):
                yield partial(visit.hand.frame, visit.modality, visit.pose_seed, moment, visit.shape)
            yield from [self._empty] * visit.empty_frames
            over.set()

    def _empty(self) -> Frame:
        frame = empty_scene(self._modality, self._sequence)
        if self._modality is Modality.DEPTH or self._shape is None:
            return frame
        if self._shape is ShapeSource.LAMPS:
            return replace(frame, lamps=LampFrames((frame.pixels,) * 3, frame.pixels))
        return replace(frame, depth=NOTHING_IN_RANGE)
