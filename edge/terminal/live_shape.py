"""The hand check at a live camera: a palm is passed on only together with what shows its shape.

Invariant: unless the config gives the check up, no frame without depth or lamp frames yields a sample. A lamp or a
depth stream that fails yields a fault in its place.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.core.reasons import Advice, Fault
from edge.door.presentation import CapturedSample
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.terminal.palm_place import palm_region, shift
from edge.terminal.recognition import Acquisition
from edge.terminal.scene import Progress, Scene
from firmware_bridge.cameras.lamp_timing import LEAST_GAIN_GREY
from firmware_bridge.cameras.palm_cells import cells_of
from firmware_bridge.frame import Frame, LampFrames, Region

FAULTS = (Fault.NO_SHAPE, Fault.DEAD_LAMP, Fault.NO_DEPTH)
UNANSWERED_BURSTS = 8  # in a row. No lamp seems to light a screen either, so a few prove nothing
STILL = 0.04  # of the RoI's side: a palm that moved further may have spoilt its own burst
SAME_PLACE = 0.2  # of the RoI's side, between the palm that was lit and the palm that is matched
_DEAD_SHARE = 0.1  # of the strongest lamp's gain

Ask = Callable[[Region | None], Frame]  # the next frame, or with a region, the next under the lamps


class LiveShape:
    def __init__(
        self,
        ask: Ask,
        *,
        checks_hands: bool,
        meter: Callable[[Region], None] = lambda _: None,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        """`meter` has the camera expose for a part of the last frame."""
        self._meter = meter
        self.fault: Fault | None = None  # one of FAULTS, until a frame shows that it is mended
        self.unlit: Capture | None = None  # the last frame's palm, if it was not wanted. It must never be matched
        self._ask, self._checks_hands, self._now = ask, checks_hands, monotonic
        self._scene = Scene()
        self._unanswered = 0
        self._has_excused = False  # each excuse gives a recording another chance, so a hand in view gets one

    def acquire(self, *, is_wanted: bool, progress: Progress | None = None) -> Acquisition:
        """What the next frame shows. The lamps light only for a palm that `is_wanted`."""
        self.unlit = None
        if region := self._scene.metering.region:
            self._meter(region)
        frame = self._ask(None)
        if not self._checks_hands:
            plain = replace(frame, depth=None, lamps=None) if frame.depth or frame.lamps else frame
            return self._scene.see(plain, self._now(), progress)
        if not (frame.has_shape or frame.has_lamps):
            self.fault = Fault.NO_SHAPE
        elif self.fault is Fault.NO_SHAPE:
            self.fault = None
        acquired = self._scene.see(frame, self._now(), progress)
        if not isinstance(acquired, CapturedSample):
            self._has_excused &= acquired is not Advice.NO_HAND
            return acquired
        palm = palm_region(acquired.capture, frame)
        if frame.lamps:
            self._watch_lamps(lamp_gains(frame.lamps, palm, frame))
        elif frame.has_lamps:
            self.unlit = None if is_wanted else acquired.capture
            return self._under_lamps(palm) if is_wanted else Advice.HOLD_STILL
        elif frame.has_shape:
            is_blank = frame.depth is not None and not (frame.depth.pixels > 0).any()
            self.fault = Fault.NO_DEPTH if is_blank else None
        return self._unless_faulty(acquired)

    def _under_lamps(self, palm: Region) -> Acquisition:
        frame = self._ask(palm)
        if frame.lamps is None:
            return Advice.HOLD_STILL
        acquired = self._scene.search(frame, self._now())
        if not isinstance(acquired, CapturedSample):
            return acquired
        if _shift(palm, acquired, frame) > SAME_PLACE:  # the order was proven of that place alone
            return Advice.HOLD_STILL
        gains = lamp_gains(frame.lamps, palm, frame)
        if gains.max() < LEAST_GAIN_GREY and not self._has_excused:
            after = self._ask(None)
            if _shift(palm, self._scene.search(after, self._now()), after) > STILL:
                self._has_excused = True
                return Advice.HOLD_STILL
        self._watch_lamps(gains)
        return self._unless_faulty(acquired)

    def _watch_lamps(self, gains: Array) -> None:
        self._unanswered = self._unanswered + 1 if gains.max() < 2 * LEAST_GAIN_GREY else 0
        if not self._unanswered:
            self.fault = Fault.DEAD_LAMP if gains.min() < _DEAD_SHARE * gains.max() else None
        elif self._unanswered >= UNANSWERED_BURSTS:
            self.fault = Fault.DEAD_LAMP

    def _unless_faulty(self, sample: CapturedSample[Capture]) -> Acquisition:
        """What follows no lamp at all goes on to be refused by the check, so that the log says whose picture it was."""
        is_unanswered = self._unanswered and sample.capture.lamps
        return sample if self.fault is None or is_unanswered else self.fault


def lamp_gains(lamps: LampFrames, palm: Region, picture: Frame) -> Array:
    """The grey levels that each lamp adds to a region of the picture."""
    scale = lamps.dark.shape[1] / picture.pixels.shape[1]
    there = Region(*(int(each * scale) for each in palm[:2]), *(max(int(each * scale), 1) for each in palm[2:]))
    dark = cells_of(lamps.dark, there).mean()
    return np.array([cells_of(each, there).mean() - dark for each in lamps.lit])


def _shift(palm: Region, acquired: Acquisition, frame: Frame) -> float:
    return shift(palm, palm_region(acquired.capture, frame)) if isinstance(acquired, CapturedSample) else np.inf
