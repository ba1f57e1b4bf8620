"""What to tell someone in whose frame no RoI could be placed."""

import math
from itertools import combinations

import cv2
import numpy as np

from edge.core.reasons import Advice, Reason
from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS, Closeup
from edge.recognition.locator.silhouette import Backdrop, largest_outline, rim, shrink_roughly
from edge.recognition.locator.valleys import SLIT, find_valleys

NEAR, FAR = 0.42, 0.07  # the disc's radius as a share of the frame's shorter side
OVERFLOWING = (0.28, 0.15)  # the same, and the share of the frame's border that is skin: more than a wrist covers
DARK = 25  # grey
FINGERTIPS = 2.0  # radii from the centre
STUBS = 1.7  # radii: a shape that stands free and is rounder than this has no fingers
MITTEN = 11.0  # square radii: the most that closed fingers, palm and wrist cover in a close-up
MOST_GAPS = 6  # anything more ragged is clutter
OPPOSED, ALONGSIDE = -0.5, 0.7  # cosines between the directions of two gaps

WHITE, MOSTLY_WHITE, WHITE_RIM = 250, 0.78, 0.85  # grey, and the shares of the frame and of its border
STREAK_SIDE = 200  # pixels: the most that the search for streaks looks at
STREAK, FAINTEST_STREAK = np.ones((5, 5), np.uint8), 5  # the widest, and its least depth in grey levels
SLEEVE, SLEEVE_GREY = np.ones((11, 11), np.uint8), 200  # anything so wide and dark has folds, not fingers
SPREAD = (0.05, 0.36)  # the streaks' deviation over the frame's shorter side: more than a speck's, less than print's


def advise(closeup: Closeup) -> Reason:
    """NO_HAND unless the shape has a gap between fingers, or stands free with the length of a closed hand."""
    if closeup.silhouette.backdrop is Backdrop.CLUTTERED:
        return Advice.NO_HAND
    solid = cv2.fillPoly(np.zeros_like(closeup.mask), [largest_outline(closeup.mask)], 255)  # a hole is no gap
    directions = [valley.direction for valley in find_valleys(solid, closeup.centre) if valley.depth > SLIT]
    gaps = len(directions)
    size = closeup.disc.radius / min(closeup.silhouette.mask.shape)
    cut_off = np.minimum(closeup.centre, closeup.mask.shape[::-1] - closeup.centre).min() < 1.1 * RADIUS
    rows, columns = np.nonzero(closeup.mask)
    length = np.hypot(columns - closeup.centre[0], rows - closeup.centre[1]).max() / RADIUS
    mitten = not cut_off and size > FAR and length > FINGERTIPS and len(rows) < MITTEN * RADIUS**2
    fingered = (cut_off or length > STUBS) and gaps >= (1 if size > FAR else 2)
    overflows = size > OVERFLOWING[0] and rim(closeup.silhouette.mask).mean() > 255 * OVERFLOWING[1]
    if gaps > MOST_GAPS or _is_neck(directions) or not (mitten or fingered or (overflows and gaps)):
        return Advice.NO_HAND
    grey = np.median(closeup.picture[rows, columns])
    if grey < DARK or (grey >= WHITE and not closeup.silhouette.is_drawn):
        return Advice.TOO_DARK if grey < DARK else Advice.GLARE
    if size > NEAR or overflows:
        return Advice.TOO_NEAR
    if size < FAR:
        return Advice.TOO_FAR
    return Advice.NO_PALM if cut_off or gaps > 2 else Advice.SPREAD_FINGERS


def is_burnt_out(picture: Array) -> bool:
    """Whether a uint8 picture is white but for a hand-sized group of streaks, such as the shadows between fingers."""
    small = shrink_roughly(picture, -(-max(picture.shape) // STREAK_SIDE))
    white = small >= WHITE
    if np.count_nonzero(white) < MOSTLY_WHITE * white.size or rim(white).mean() < WHITE_RIM:
        return False
    sleeve = cv2.dilate((cv2.morphologyEx(small, cv2.MORPH_CLOSE, SLEEVE) < SLEEVE_GREY).view(np.uint8), SLEEVE)
    rows, columns = np.nonzero((cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, STREAK) > FAINTEST_STREAK) & (sleeve == 0))
    return len(rows) > 0 and SPREAD[0] < math.hypot(rows.std(), columns.std()) / min(small.shape) < SPREAD[1]


def _is_neck(directions: list[complex]) -> bool:
    """Gaps that face away from each other, with no two side by side as between fingers: a person, or a bottle."""
    cosines = [(one / other).real for one, other in combinations(directions, 2)]
    return bool(cosines) and min(cosines) < OPPOSED and max(cosines) < ALONGSIDE
