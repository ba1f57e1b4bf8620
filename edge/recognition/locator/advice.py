"""What to tell someone in whose frame no RoI could be placed."""

from itertools import combinations

import cv2
import numpy as np

from edge.core.reasons import Advice, Reason
from edge.recognition.locator.closeup import RADIUS, Closeup
from edge.recognition.locator.silhouette import Backdrop, largest_outline, rim
from edge.recognition.locator.valleys import SLIT, find_valleys

NEAR, FAR = 0.42, 0.07  # the disc's radius as a share of the frame's shorter side
OVERFLOWING = (0.28, 0.15)  # the same, and the share of the frame's border that is skin: more than a wrist covers
MOST_BORDER = 0.4  # the share of that border that a hand of a smaller radius can cover
STARK = 2.0  # the ratio of grey between a hand that overflows and its backdrop
DARK, WHITE = 25, 250  # grey
FINGERTIPS = 2.0  # radii from the centre
STUBS = 1.7  # radii: a shape that stands free and is rounder than this has no fingers
MITTEN = 11.0  # square radii: the most that closed fingers, palm and wrist cover in a close-up
MOST_GAPS = 6  # anything more ragged is clutter
OPPOSED, ALONGSIDE = -0.5, 0.7  # cosines between the directions of two gaps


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
    border = rim(closeup.silhouette.mask).mean() / 255
    overflows = size > OVERFLOWING[0] and border > OVERFLOWING[1]
    if overflows:
        is_hand = (mitten or gaps > 0) and _is_stark(closeup)
    else:
        is_hand = (mitten or fingered) and border < MOST_BORDER
    if gaps > MOST_GAPS or _is_neck(directions) or not is_hand:
        return Advice.NO_HAND
    grey = np.median(closeup.picture[rows, columns])
    if grey < DARK:
        return Advice.TOO_DARK
    if grey >= WHITE and not closeup.silhouette.is_drawn:
        return Advice.GLARE
    if size > NEAR or overflows:
        return Advice.TOO_NEAR
    if size < FAR:
        return Advice.TOO_FAR
    return Advice.NO_PALM if cut_off or gaps > 2 else Advice.SPREAD_FINGERS


def _is_stark(closeup: Closeup) -> bool:
    """Whether the shape differs from its backdrop by more than a pool of light does from the rest of a wall."""
    darker, brighter = sorted(cv2.mean(closeup.picture, mask)[0] for mask in (closeup.mask, ~closeup.mask))
    return closeup.silhouette.is_drawn or brighter > STARK * darker


def _is_neck(directions: list[complex]) -> bool:
    """Gaps that face away from each other, with no two side by side as between fingers: a person, or a bottle."""
    cosines = [(one / other).real for one, other in combinations(directions, 2)]
    return bool(cosines) and min(cosines) < OPPOSED and max(cosines) < ALONGSIDE
