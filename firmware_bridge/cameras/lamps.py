"""A camera with three lamps, which light only when they are asked to show the shape of a palm.

Invariants: the lamps are off between bursts, and a second passes from the end of one burst to the start of the next.
A burst begins only once the exposure has settled, and the exposure stays as it is until its last frame has come.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import takewhile

import numpy as np

from firmware_bridge.cameras.exposure import ExposureControl
from firmware_bridge.cameras.lamp_order import Order, lit, orders, random_order
from firmware_bridge.cameras.lamp_timing import Burst, Floats, Sighting, latency_of, likeliest_wiring, sighting_of
from firmware_bridge.cameras.palm_cells import PalmCells, cells_of
from firmware_bridge.door_io.pins import Outputs
from firmware_bridge.frame import Frame, LampFrames, LampLayout, Region
from firmware_bridge.limits import LAMP_LATENCY_S, LAMP_REST_S, LEAST_LAMP_FRAME_RATE
from firmware_bridge.source import BridgeError, MeteredSource, Stream

NAMES = ("lamp 1", "lamp 2", "lamp 3")  # of the lines
KEPT_FRAMES = 48  # a burst and its latency, at the highest frame rate
_MISWIRED_BURSTS = 3
_FRAMES_BEFORE = 3  # they show the palm without the lamps
_AT_REST_GREY = 2.0
_LEAST_FRAMES = 9  # to measure the pace of the camera


class LampCamera:
    live = True

    def __init__(
        self,
        camera: Stream,
        pins: Outputs,
        layout: LampLayout,
        monotonic: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
        exposure: ExposureControl | None = None,
    ) -> None:
        """`exposure` is that of the camera."""
        self._exposure = exposure
        self._camera, self._pins, self._layout = camera, pins, layout
        self._now, self._sleep = monotonic, sleep
        self._latency: float | None = None  # as the last burst showed it, and so the first guess for the next
        self._wirings: deque[tuple[int, ...]] = deque(maxlen=_MISWIRED_BURSTS)
        orders()  # listed now, and not while somebody waits
        self._rested = monotonic() + LAMP_REST_S  # another bridge may just have lit them

    def read(self) -> Frame:
        return replace(self._camera.read(), has_lamps=True)

    def meter(self, palm: Region | None) -> None:
        if isinstance(self._camera, MeteredSource):
            self._camera.meter(palm)

    def light(self, palm: Region) -> Frame:
        """The palm with its lamp frames, or the next plain frame while the lamps rest or the exposure settles.

        The dark frame is the picture. It also stands in for each lamp whose light the palm was not seen to follow.
        """
        before = self._camera.recent()
        with self._exposure.fixed(before[-1], palm) if self._exposure else nullcontext(True) as is_settled:
            if is_settled and self._now() >= self._rested and len(before) >= _LEAST_FRAMES:
                return self._burst(before, palm)
        return self.read()

    def _burst(self, before: Sequence[Frame], palm: Region) -> Frame:
        if not palm.lies_within(before[-1].pixels.shape):
            raise BridgeError("the palm to be lit lies outside the picture")
        period = _period(before)
        if period > 1.1 / LEAST_LAMP_FRAME_RATE:
            raise BridgeError(f"lamps need {LEAST_LAMP_FRAME_RATE} frames a second, and it gives {1 / period:.0f}")
        order = random_order()
        switched = self._play(order, period)
        frames = _at_rest(before, palm)
        dark, alone = len(frames) - 1, (len(frames) - 1,) * len(NAMES)
        sighting = self._watch(frames, order, switched, period, palm)
        if sighting and (sighting.dark in sighting.lit or self._is_as_wired(sighting)):
            dark, alone = sighting.dark, sighting.lit
        first, second, third = (frames[index].pixels for index in alone)
        lamps = LampFrames((first, second, third), frames[dark].pixels, self._layout)
        return replace(frames[dark], sequence=frames[-1].sequence, lamps=lamps)

    def _watch(
        self, frames: list[Frame], order: Order, switched: Floats, period: float, palm: Region
    ) -> Sighting | None:
        """Add to `frames` until they reach the last step. If they do not show the order, a frame or two more may."""
        tracker = PalmCells(frames[-1].pixels, palm)
        cells, tries = [tracker.of(frame.pixels) for frame in frames], 0
        while tries < 3:
            news = [frame for frame in self._camera.recent(frames[-1].sequence) if frame.sequence > frames[-1].sequence]
            frames += news
            cells += [tracker.of(frame.pixels) for frame in news]
            burst = Burst(order, switched, _evenly(frames, period), np.array(cells), palm.height / len(news[0].pixels))
            latency = latency_of(burst, LAMP_LATENCY_S) if tries or self._latency is None else self._latency
            if burst.came[-1] - latency >= switched[-1] - 0.75 * period:
                tries += 1
                if sighting := sighting_of(burst, latency):
                    self._latency = latency
                    return sighting
        return None

    def _is_as_wired(self, sighting: Sighting) -> bool:
        """Once, other wiring is a recording that has the timing right. Time after time, it is a fault."""
        self._wirings.append(wiring := likeliest_wiring(sighting.gains, self._layout))
        if wiring == tuple(sorted(wiring)):
            return True
        if self._wirings.count(wiring) == _MISWIRED_BURSTS:
            order = ", ".join(str(lamp + 1) for lamp in wiring)
            raise BridgeError(f"the lamps are not where the config says: list the `lines` of lamps {order} in turn")
        return False

    def _play(self, order: Order, period: float) -> Floats:
        """When each step really began, and the last one ended. A step that begins late is not cut short."""
        switched = []
        try:
            for step in lit(order):
                self._pins.write(dict(zip(NAMES, map(bool, step), strict=True)))
                switched.append(self._now())
                self._sleep(period)
        finally:
            self._rested = self._now() + LAMP_REST_S + period
            self._pins.write(dict.fromkeys(NAMES, False))
        return np.array([*switched, self._now()])


def _at_rest(frames: Sequence[Frame], palm: Region) -> list[Frame]:
    """The last few, less any in which the hand was still coming."""
    newest = cells_of(frames[-1].pixels, palm)

    def is_alike(frame: Frame) -> bool:
        return bool(np.abs(cells_of(frame.pixels, palm) - newest).mean() < _AT_REST_GREY)

    return [*takewhile(is_alike, frames[: -_FRAMES_BEFORE - 1 : -1])][::-1]


def _period(frames: Sequence[Frame]) -> float:
    came = np.array([frame.captured_ns for frame in frames]) / 1e9
    span = len(came) // 3
    return float(np.median(came[span:] - came[:-span])) / span


def _evenly(frames: Sequence[Frame], period: float) -> Floats:
    """When the frames would have come, had the pipe held none of them up."""
    since_first = period * np.arange(len(frames))
    return np.asarray(since_first + np.min(np.array([frame.captured_ns for frame in frames]) / 1e9 - since_first))
