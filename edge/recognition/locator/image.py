"""Finds the hand in a photograph: by its silhouette where that is sure, and else with the networks' help.

Colour plays no part.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.arrays import Array, Floats
from edge.recognition.hand import Hand
from edge.recognition.locator.advice import DARK, advise
from edge.recognition.locator.backdrop import MIN_CONTRAST, candidates
from edge.recognition.locator.burnt import is_burnt_out
from edge.recognition.locator.learned import find_tracing
from edge.recognition.locator.light import evenly_lit
from edge.recognition.locator.near import find_near_hand
from edge.recognition.locator.placement import place_on_image
from edge.recognition.locator.search import MAX_PLACEMENTS, SURE, Detection, search
from edge.recognition.locator.silhouette import Backdrop, enclosed, shrink, shrink_roughly, sketch_step
from edge.recognition.locator.tracing import Pose, Tracing, trace

MAX_CANDIDATES = 4  # silhouettes and discs: the networks are quicker than the rest would be, and surer

# The misfit under which a silhouette needs no second opinion.
TRUSTED = {Backdrop.CLEAR: SURE, Backdrop.BRIGHT: 4.0, Backdrop.CLUTTERED: -math.inf}
# The misfit, less the tracer's logit, under which it stands although the networks find no hand, as in some guides.
PLAUSIBLE = 11.0
PLAUSIBLE_IN_THE_DARK = 7.0  # where smoothing the noise gives clutter a clean outline

FOUND = 7.0  # the logit of both networks together, for a hand that they find alone
MOST_SPILL = 0.15  # of a silhouette: any more that is not hand is clutter joined to it

FAINTEST = 3  # grey levels of contrast in which a hand is still looked for
DIMMEST = 12  # grey: with nothing brighter in the picture, a hand has no creases left to match

SAME_HAND = 0.45  # spans
DISTINCT = 0.06  # spans
RESIZINGS = (1.13, 0.88)  # of a traced span, for the placements that are left over


class _Located(NamedTuple):
    poses: list[Pose]  # best first
    outline: Array


def find_in_image(pixels: Array, step: int) -> Hand:
    grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, step)
    surface, picture = grey.astype(np.float32), grey
    if grey.dtype != np.uint8:  # a camera of 10 or 12 bits uses little of a 16-bit range
        surface *= 255 / np.iinfo(grey.dtype).max
        picture = cv2.convertScaleAbs(grey, alpha=255 / max(255, int(grey.max())))
    try:
        return _hand(surface, _locate(picture))
    except Refusal as refusal:
        return _try_again(surface, picture, refusal)


def _try_again(surface: Floats, picture: Array, refusal: Refusal) -> Hand:
    """In other light, and as a hand that overflows the frame. Failing those, raises the truest advice."""
    sketch = shrink_roughly(picture, sketch_step(picture.shape))
    darkest, brightest, _, _ = cv2.minMaxLoc(sketch)
    if brightest < DARK:
        located = _in_the_dark(picture, sketch)
        if located and brightest >= DIMMEST:
            return _hand(surface, located)
        raise Refusal(Advice.TOO_DARK) if located else refusal
    if refusal.reason is Advice.TOO_DARK or brightest - darkest < 2 * MIN_CONTRAST:
        raise refusal
    if hand := find_in_even_light(surface):
        return hand
    if is_burnt_out(picture):
        raise Refusal(Advice.GLARE)
    near = find_near_hand(picture)
    if near is None:
        raise refusal
    if not near.poses:
        raise Refusal(Advice.TOO_NEAR)
    return replace(_hand(surface, _Located(_distinct(near.poses), near.outline)), overflows=True)


def find_in_even_light(surface: Floats) -> Hand | None:
    """The hand once bands and a shadow are taken out of its surface. None if there are none, or then no hand."""
    evened = evenly_lit(surface)
    try:
        return None if evened is None else _hand(evened, _locate(cv2.convertScaleAbs(evened, alpha=255 / evened.max())))
    except Refusal:
        return None


def _hand(surface: Floats, located: _Located) -> Hand:
    poses, outline = located
    return Hand(
        surface=surface,
        skin=enclosed(outline, surface.shape),
        placements=tuple(place_on_image(pose.valleys) for pose in poses),
        outline=outline,
        key_points=poses[0].valleys,
    )


def _locate(picture: Array, plausible: float = PLAUSIBLE) -> _Located:
    try:
        detections = search(islice(candidates(picture), MAX_CANDIDATES))
    except Refusal:
        if traced := _by_networks(picture, []):
            return traced
        raise
    best, poses = detections[0], [Pose.of(detection.valleys) for detection in detections]
    backdrop = best.closeup.silhouette.backdrop
    if best.misfit < TRUSTED[backdrop]:
        return _by_silhouette(best, poses)
    opinion = trace(picture, poses[0])
    is_same = opinion.odds > 0 and poses[0].distance(opinion.pose) < SAME_HAND
    both = _distinct([poses[0], opinion.pose, *poses[1:]]) if is_same else poses
    # A clear outline goes first, so that a guided scanner's frames all get their RoI in the same way.
    if backdrop is Backdrop.CLEAR and is_same and opinion.spill(best.closeup.silhouette.mask) < MOST_SPILL:
        return _by_silhouette(best, both)
    if is_same and opinion.odds > FOUND:  # the scout has nothing to add
        return _by_tracing(trace(picture, opinion.pose, both_ways=True), poses)
    if traced := _by_networks(picture, poses):
        return traced
    if best.misfit - opinion.odds < plausible:
        return _by_silhouette(best, both)
    raise Refusal(Advice.GLARE if advise(best.closeup) is Advice.GLARE else Advice.NO_HAND)


def _by_silhouette(best: Detection, poses: list[Pose]) -> _Located:
    return _Located(poses, best.closeup.outline())


def _by_networks(picture: Array, others: list[Pose]) -> _Located | None:
    """The networks' reading, if they are sure."""
    tracing = find_tracing(picture)
    return None if tracing is None or tracing.odds < FOUND else _by_tracing(tracing, others)


def _by_tracing(tracing: Tracing, others: list[Pose]) -> _Located:
    """The best of the `others` that is of the same hand comes second."""
    first = tracing.pose
    second = [pose for pose in others if first.distance(pose) < SAME_HAND][:1]
    resized = [Pose(first.middle, first.span * factor) for factor in RESIZINGS]
    return _Located(_distinct([first, *second, *resized]), tracing.outline())


def _in_the_dark(picture: Array, sketch: Array) -> _Located | None:
    """The hand in a nearly black picture, once its contrast is stretched and its noise smoothed."""
    darkest, brightest, _, _ = cv2.minMaxLoc(cv2.blur(sketch, (5, 5)))
    if brightest - darkest < FAINTEST:
        return None
    gain = 255 / (brightest - darkest)
    stretched = cv2.addWeighted(picture, gain, picture, 0, -gain * darkest)
    try:
        return _locate(cv2.blur(stretched, (sketch_step(picture.shape) | 1,) * 2), PLAUSIBLE_IN_THE_DARK)
    except Refusal:
        return None


def _distinct(poses: Iterable[Pose]) -> list[Pose]:
    kept: list[Pose] = []
    for pose in poses:
        if all(one.distance(pose) > DISTINCT for one in kept):
            kept.append(pose)
    return kept[:MAX_PLACEMENTS]
