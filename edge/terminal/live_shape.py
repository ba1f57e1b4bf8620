"""The hand check at a live camera: a palm is passed on only together with what shows its shape.

Invariant: unless the config gives the check up, no frame without depth or lamp frames yields a sample. A lamp or a
depth stream that fails yields a fault in its place.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from edge.core.reasons import Advice, Fault
from edge.door.presentation import CapturedSample
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.background import Background
from edge.recognition.capture import Capture
from edge.recognition.roi import magnification
from edge.terminal.recognition import Acquisition, acquire_live, acquire_sample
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
    def __init__(self, ask: Ask, *, checks_hands: bool, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.fault: Fault | None = None  # one of FAULTS, until a frame shows that it is mended
        self.unlit: Capture | None = None  # the last frame's palm, if it was not wanted. It must never be matched
        self._ask, self._checks_hands, self._now = ask, checks_hands, monotonic
        self._background = Background()
        self._unanswered = 0
        self._has_excused = False  # each excuse gives a recording another chance, so a hand in view gets one

    def acquire(self, *, is_wanted: bool) -> Acquisition:
        """What the next frame shows. The lamps light only for a palm that `is_wanted`."""
        self.unlit = None
        frame = self._ask(None)
        if not self._checks_hands:
            return acquire_live(replace(frame, depth=None, lamps=None), self._background, self._now())
        if not (frame.has_shape or frame.has_lamps):
            self.fault = Fault.NO_SHAPE
        elif self.fault is Fault.NO_SHAPE:
            self.fault = None
        acquired = acquire_live(frame, self._background, self._now())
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
        acquired = acquire_sample(frame)
        if not isinstance(acquired, CapturedSample):
            return acquired
        if _shift(palm, acquired, frame) > SAME_PLACE:  # the order was proven of that place alone
            return Advice.HOLD_STILL
        gains = lamp_gains(frame.lamps, palm, frame)
        if gains.max() < LEAST_GAIN_GREY and not self._has_excused:
            after = self._ask(None)
            if _shift(palm, acquire_sample(after), after) > STILL:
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


def palm_region(capture: Capture, frame: Frame) -> Region:
    """An upright square in the place of the RoI, in the frame's pixels."""
    placement, (height, width) = capture.hand.placements[0], frame.pixels.shape[:2]
    scale = width / capture.hand.surface.shape[1]
    centre = scale * cv2.perspectiveTransform(np.full((1, 1, 2), ROI_SIZE / 2), placement)[0, 0]
    reach = scale * magnification(placement) * ROI_SIZE / 2
    left, top = np.clip(centre - reach, 0, (width - 1, height - 1)).astype(int).tolist()
    right, bottom = np.clip(centre + reach, (left + 1, top + 1), (width, height)).astype(int).tolist()
    return Region(left, top, right - left, bottom - top)


def lamp_gains(lamps: LampFrames, palm: Region, picture: Frame) -> Array:
    """The grey levels that each lamp adds to a region of the picture."""
    scale = lamps.dark.shape[1] / picture.pixels.shape[1]
    there = Region(*(int(each * scale) for each in palm[:2]), *(max(int(each * scale), 1) for each in palm[2:]))
    dark = cells_of(lamps.dark, there).mean()
    return np.array([cells_of(each, there).mean() - dark for each in lamps.lit])


def _shift(palm: Region, acquired: Acquisition, frame: Frame) -> float:
    if not isinstance(acquired, CapturedSample):
        return np.inf
    return float(np.abs(np.subtract(palm_region(acquired.capture, frame), palm)).max()) / palm.width
