"""Which part of the picture the camera should expose for. Times are monotonic seconds, passed in.

A palm is metered. So is a thing that has come into view and is too bright or too dark to show one, but only once it
has stopped, and only for a while: it may be a coat, or the sun on a wall.
"""

import math

from edge.core.reasons import Advice, Reason
from edge.door.presentation import PATIENCE_SECONDS
from edge.recognition.background import SCENERY_SECONDS, SETTLING_SECONDS, Background
from edge.terminal.palm_place import shift
from firmware_bridge.cameras.exposure import FOR_MATCHING, palm_greys
from firmware_bridge.frame import Exposure, Frame, Region

STOPPED_SECONDS = 0.12  # in one place. Whatever is still coming in would leave the backdrop to be metered
UNKNOWN_SCENE_SECONDS = 2 * SETTLING_SECONDS  # the same at the start, so that an empty scene is learned first
SAME_PLACE = 0.5  # of the thing's width
AGAIN_SECONDS = PATIENCE_SECONDS + SCENERY_SECONDS + 1  # by then a still thing has become the empty scene


class Metering:
    def __init__(self) -> None:
        self.region: Region | None = None  # what to ask for, after the last frame
        self._thing: Region | None = None  # where something shows no palm
        self._since = -math.inf  # when it stopped there
        self._was_metered = False

    def see_palm(self, palm: Region) -> None:
        self.region, self._thing = palm, None

    def see_nothing(self) -> None:
        self.region = self._thing = None

    def see_thing(self, frame: Frame, now: float, advice: Reason, background: Background) -> None:
        """A frame that is not the empty scene, and has no usable palm."""
        if frame.exposure is Exposure.FIXED:
            self.region = None
        elif frame.exposure is Exposure.AT_REST and self.region is None:
            self._watch(frame, now, background)
        elif self._thing is None and advice is Advice.NO_HAND:  # a palm has gone, and the next may take its place
            self.region = None
        elif self.region:
            is_hopeful = frame.exposure is Exposure.CHANGING or _is_badly_exposed(frame, self.region)
            self._since = self._since if self._thing else now
            self._thing, self._was_metered = self.region, True
            if (advice is Advice.NO_HAND and not is_hopeful) or now - self._since >= PATIENCE_SECONDS:
                self.region = None

    def _watch(self, frame: Frame, now: float, background: Background) -> None:
        thing, wait = background.largest_change(frame), STOPPED_SECONDS if background.frame else UNKNOWN_SCENE_SECONDS
        if not (thing and self._thing and shift(self._thing, thing) <= SAME_PLACE) or now - self._since > AGAIN_SECONDS:
            self._thing, self._since, self._was_metered = thing, now, False
        elif not self._was_metered and now - self._since >= wait and _is_badly_exposed(frame, thing):
            self.region, self._since, self._was_metered = thing, now, True


def _is_badly_exposed(frame: Frame, region: Region) -> bool:
    if not region.lies_within(frame.pixels.shape):
        return False
    _, median, high = palm_greys(frame.pixels, region)
    return median > FOR_MATCHING.brightest or high < FOR_MATCHING.darkest
