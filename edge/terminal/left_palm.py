"""A palm that was left in view after its decision, such as a photograph. Times are monotonic seconds, passed in."""

from collections import deque

import numpy as np

from edge.core.reasons import Denial, Matching, Reason
from edge.door.presence import LEAVING_SECONDS
from edge.recognition.arrays import Mask
from edge.recognition.background import Background
from edge.recognition.capture import Capture
from edge.terminal.palm_place import palm_region
from edge.terminal.recognition import is_next_hand
from firmware_bridge.frame import Exposure, Frame, Region

IN_SIGHT_SECONDS = 0.5  # between two sightings of a palm that never left
MARGIN = 0.06  # of the palm's width, around the places where it has lately been
NEARER_MM = 15.0  # a hand in front of its own picture is nearer by more than this
_PLACES = 24
_MOST_GROWTH = 1.1  # of its skin: any more is a hand that touches it in the picture

# After these a palm is followed wherever it goes. After any other it may be a member's picture, and so the same
# creases in another place may be the member.
_FOLLOWED = (Matching.MATCH, Matching.UNKNOWN_PALM, Denial.ENROLLING)


class LeftPalm:
    def __init__(self, capture: Capture, frame: Frame, now: float, decision: Reason) -> None:
        self.decision = decision
        self.since = self.seen = now
        self.skin: Mask = capture.hand.skin  # as it was last seen
        self.places: deque[Region] = deque([palm_region(capture, frame)], _PLACES)
        self._capture = capture
        self._distance = _distance(frame, self.places[0])
        self._exposures = {frame.exposure}  # at which it has been found
        self._missed_since: float | None = None

    def note(self, capture: Capture, frame: Frame, now: float) -> None:
        self.seen = now
        self._exposures.add(frame.exposure)
        if np.count_nonzero(capture.hand.skin) <= _MOST_GROWTH * np.count_nonzero(self._capture.hand.skin):
            self.skin = capture.hand.skin
        self.places.append(palm_region(capture, frame))

    def has_gone(self, frame: Frame, now: float, empty: Background, *, is_handless: bool) -> bool:
        """Take in a searched frame. The scene need not be empty again, since the hand's owner may still stand in it.

        But an exposure may hide a palm: that of another hand, or the one at rest if this palm needed its own.
        """
        if self.seen >= now or (Exposure.AT_REST in self._exposures and not frame.is_at_rest):
            self._missed_since = None
            return False
        if (frame.is_at_rest or is_handless) and empty.shows(frame, self.places[-1]):
            return True
        if not is_handless or frame.exposure not in self._exposures:
            self._missed_since = None
        elif self._missed_since is None or self._missed_since < self.seen:
            self._missed_since = now
        return self._missed_since is not None and now - self._missed_since >= LEAVING_SECONDS

    def is_this(self, capture: Capture, frame: Frame, now: float) -> bool:
        is_followed = self.decision in _FOLLOWED and now - self.seen <= IN_SIGHT_SECONDS
        if not (is_followed or self._is_in_place(frame, palm_region(capture, frame))):
            return False
        return not is_next_hand(self._capture, capture)

    def _is_in_place(self, frame: Frame, palm: Region) -> bool:
        places, margin = np.array(self.places), MARGIN * palm.width
        is_within = (places.min(axis=0) - margin <= palm).all() and (places.max(axis=0) + margin >= palm).all()
        distance = _distance(frame, palm)
        return bool(is_within) and not (distance and self._distance and distance < self._distance - NEARER_MM)


def _distance(frame: Frame, palm: Region) -> float | None:
    """Millimetres, by the paired depth."""
    if frame.depth is None or frame.depth.geometry is None:
        return None
    scale = frame.depth.pixels.shape[1] / frame.pixels.shape[1]
    left, top, width, height = (int(each * scale) for each in palm)
    there = frame.depth.pixels[top : top + height, left : left + width]
    readings = there[there > 0]
    return float(np.median(readings)) * frame.depth.geometry.depth_unit if len(readings) else None
