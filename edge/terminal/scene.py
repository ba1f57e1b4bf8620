"""The frames of one fixed camera: which need a search, and which palm in them is news.

Invariants: only a palm that has had its decision is ever passed over, and it never yields a sample again while it
stays. The empty scene is learned only at the exposure that it usually has. Times are monotonic seconds, passed in.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.reasons import Advice, Denial, Fault, Matching, Reason
from edge.door.presentation import CapturedSample
from edge.recognition.arrays import Array
from edge.recognition.background import Background
from edge.recognition.capture import Capture
from edge.recognition.cut_out import alone, lies_in, what_came, without_skin
from edge.terminal.left_palm import IN_SIGHT_SECONDS, LeftPalm
from edge.terminal.metering import Metering
from edge.terminal.palm_place import palm_region, shift
from edge.terminal.recognition import Acquisition, acquire_sample, advice, reason_of
from firmware_bridge.frame import Frame, Region

DENIED_SECONDS, ADMITTED_SECONDS = 1.5, 10.0  # in one place after its decision, before a palm counts as left in view
ONE_PLACE = 0.4  # of the palm's width
LEFT_PALMS = 4
LEFT_GAP_SECONDS = 0.25  # between searches of a scene that moves, and has shown nothing else
_SAME_PALM = 0.04  # of their grey: the mean change of the palm's cells while it only trembles


class Progress(NamedTuple):
    """How far the door has got with the hand in view."""

    gap: float = 0.0  # seconds for which a palm that has not moved needs no new search
    decision: Reason | None = None


class _Sighting(NamedTuple):
    sample: CapturedSample[Capture]
    palm: Region
    frame: Frame
    time: float


class Scene:
    def __init__(self) -> None:
        self.metering = Metering()
        self._empty = Background()
        self._left: deque[LeftPalm] = deque(maxlen=LEFT_PALMS)
        self._with_left = Background()  # the scene with nothing else in it
        self._next_search = -math.inf
        self._staying: LeftPalm | None = None  # decided, and not yet for long
        self._last: _Sighting | None = None

    def see(self, frame: Frame, now: float, progress: Progress | None = None) -> Acquisition:
        """What the frame shows. Within the gap that `progress` allows, that may be the last sample again."""
        try:
            return self._see(frame, now, progress or Progress())
        except Exception as error:
            return reason_of(error)

    def search(self, frame: Frame, now: float) -> Acquisition:
        """The same, for a frame under the lamps: it is always searched, and teaches nothing."""
        try:
            acquired = acquire_sample(frame)
            return self._other_than_left(acquired, frame, now) if self._left else acquired
        except Exception as error:
            return reason_of(error)

    def _see(self, frame: Frame, now: float, progress: Progress) -> Acquisition:
        last, self._last = self._last, None
        if last and now - last.time < progress.gap and _has_not_moved(last, frame):
            self._last = last
            return last.sample
        if frame.is_at_rest and self._is_known(frame, now):
            self.metering.see_nothing()
            return Advice.NO_HAND
        if frame.is_at_rest and now < self._next_search:
            return Advice.NO_HAND
        found = acquire_sample(frame)
        if frame.is_at_rest or isinstance(found, CapturedSample):
            self._empty.learn(frame, now, advice(found))
        acquired = self._pass_over_left(found, frame, now) if self._left else found
        if isinstance(acquired, CapturedSample):
            self._last = _Sighting(acquired, palm_region(acquired.capture, frame), frame, now)
            self.metering.see_palm(self._last.palm)
            self._time_stay(self._last, progress.decision)
            return acquired
        self.metering.see_thing(frame, now, acquired, self._with_left if self._with_left.frame else self._empty)
        return Advice.NO_HAND if self._empty.explains(acquired) else acquired

    def _is_known(self, frame: Frame, now: float) -> bool:
        """Whether it is the empty scene, with or without what was left in it."""
        if self._empty.is_all_of(frame, now):
            self._staying = None
            while self._left:
                self._forget(self._left[0])
            return True
        if self._left and self._with_left.is_all_of(frame, now):
            for left in self._left:
                left.seen = now
            return True
        return False

    def _time_stay(self, sighting: _Sighting, decision: Reason | None) -> None:
        """It is known by its first sighting, since its last may already be that of the next hand."""
        staying, (sample, palm, frame, now) = self._staying, sighting
        if decision is None:
            self._staying = None
        elif not staying or now - staying.seen > IN_SIGHT_SECONDS or shift(staying.places[0], palm) > ONE_PLACE:
            self._staying = LeftPalm(sample.capture, frame, now, decision)
        else:
            staying.note(sample.capture, frame, now)
            is_welcome = decision in (Matching.MATCH, Denial.ENROLLING)
            if now - staying.since >= (ADMITTED_SECONDS if is_welcome else DENIED_SECONDS):
                self._left.append(staying)
                self._staying, self._last, self._with_left = None, None, Background()

    def _pass_over_left(self, found: Acquisition, frame: Frame, now: float) -> Acquisition:
        acquired = self._other_than_left(found, frame, now)
        is_alone = acquired is Advice.NO_HAND and isinstance(found, CapturedSample)
        if frame.is_at_rest:
            self._with_left.learn(frame, now, Advice.NO_HAND if is_alone else None)
        is_handless = found is Advice.NO_HAND and acquired is Advice.NO_HAND
        for left in [*self._left]:
            if left.has_gone(frame, now, self._empty, is_handless=is_handless):
                self._forget(left)
        if is_alone:
            self._next_search = now + LEFT_GAP_SECONDS
        return acquired

    def _forget(self, left: LeftPalm) -> None:
        self._left.remove(left)
        self._with_left, self._next_search = Background(), -math.inf
        self.metering.see_nothing()

    def _other_than_left(self, found: Acquisition, frame: Frame, now: float) -> Acquisition:
        """No advice is passed on, since a picture draws it whenever somebody walks past."""
        if isinstance(found, Fault):
            return found
        news = found if isinstance(found, CapturedSample) and self._is_news(found, frame, now) else None
        came = what_came(frame, self._with_left.frame) if self._with_left.frame else None
        if came is not None and not (news and lies_in(news.capture.hand.skin, came)):  # or it is both hands as one
            found = acquire_sample(alone(frame, came))
            if self._is_news(found, frame, now):
                return found
        if news:
            return news
        rest = without_skin(frame, [left.skin for left in self._left])
        found = acquire_sample(rest) if self._empty.largest_change(rest) else Advice.NO_HAND
        return found if self._is_news(found, frame, now) else Advice.NO_HAND

    def _is_news(self, found: Acquisition, frame: Frame, now: float) -> bool:
        if not isinstance(found, CapturedSample):
            return False
        for left in self._left:
            if left.is_this(found.capture, frame, now):
                left.note(found.capture, frame, now)
                return False
        return not self._with_left.shows(frame, palm_region(found.capture, frame))


def _has_not_moved(last: _Sighting, frame: Frame) -> bool:
    if frame.pixels.shape != last.frame.pixels.shape or frame.modality is not last.frame.modality:
        return False
    before, after = (_greys(each, last.palm) for each in (last.frame, frame))
    return bool(np.abs(after - before).mean() <= _SAME_PALM * before.mean())


def _greys(frame: Frame, palm: Region) -> Array:
    """Grey or distance, in 8×8 cells of 4×4 samples."""
    part = frame.pixels[palm.top : palm.top + palm.height, palm.left : palm.left + palm.width]
    samples = cv2.resize(part, (32, 32), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    return np.asarray(cv2.resize(np.nan_to_num(samples), (8, 8), interpolation=cv2.INTER_AREA))
