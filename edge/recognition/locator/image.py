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
from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.hand import Hand
from edge.recognition.locator.advice import DARK, advise
from edge.recognition.locator.backdrop import MIN_CONTRAST, candidates, find_edges
from edge.recognition.locator.learned import find_tracing
from edge.recognition.locator.light import evenly_lit
from edge.recognition.locator.placement import place_on_image
from edge.recognition.locator.search import MAX_PLACEMENTS, SURE, Detection, search
from edge.recognition.locator.silhouette import Backdrop, shrink, sketch_step
from edge.recognition.locator.tracing import Pose, trace

MAX_CANDIDATES = 4  # silhouettes and discs: the networks are quicker than the rest would be, and surer

# The misfit under which a silhouette needs no second opinion.
TRUSTED = {Backdrop.CLEAR: SURE, Backdrop.BRIGHT: 4.0, Backdrop.CLUTTERED: -math.inf}
# The misfit, less the tracer's logit, under which it stands although the networks find no hand, as in some guides.
PLAUSIBLE = 11.0

FOUND = 7.0  # the logit of both networks together, for a hand that they find alone
MOST_SPILL = 0.15  # of a silhouette: any more that is not hand is clutter joined to it

NEAR_SPAN = 0.25  # of the frame's shorter side
WHITE, MOSTLY_WHITE = 250, 0.75  # grey, and a share of the frame

SAME_HAND = 0.45  # spans
DISTINCT = 0.06  # spans
RESIZINGS = (1.13, 0.88)  # of a traced span, for the placements that are left over


class _Located(NamedTuple):
    poses: list[Pose]  # best first
    skin: Mask
    outline: Array


def find_in_image(pixels: Array, step: int) -> Hand:
    grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, step)
    surface = np.multiply(grey, 255 / np.iinfo(grey.dtype).max, dtype=np.float32)
    # A camera of 10 or 12 bits uses little of a 16-bit range.
    picture = cv2.convertScaleAbs(grey, alpha=255 / max(255, int(grey.max())))
    try:
        return _hand(surface, _locate(picture))
    except Refusal as refusal:
        if refusal.reason is Advice.TOO_DARK or find_edges(shrink(picture, sketch_step(picture.shape))) is None:
            raise
        if hand := find_in_even_light(surface):
            return hand
        if located := _beyond_the_frame(picture):
            return replace(_hand(surface, located), overflows=True)
        if refusal.reason is Advice.NO_HAND and _is_hand_in_glare(picture):
            raise Refusal(Advice.GLARE) from None
        raise


def find_in_even_light(surface: Floats) -> Hand | None:
    """The hand once bands and a shadow are taken out of its surface. None if there are none, or then no hand."""
    evened = evenly_lit(surface)
    try:
        return None if evened is None else _hand(evened, _locate(cv2.convertScaleAbs(evened, alpha=255 / evened.max())))
    except Refusal:
        return None


def _hand(surface: Floats, located: _Located) -> Hand:
    poses, skin, outline = located
    return Hand(
        surface=surface,
        skin=skin,
        placements=tuple(place_on_image(pose.valleys) for pose in poses),
        outline=outline,
        key_points=poses[0].valleys,
    )


def _locate(picture: Array) -> _Located:
    try:
        detections = search(islice(candidates(picture), MAX_CANDIDATES))
    except Refusal as refusal:
        if traced := _by_networks(picture, []):
            return traced
        if refusal.reason is Advice.NO_HAND and _is_hand_in_the_dark(picture):
            raise Refusal(Advice.TOO_DARK) from None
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
    if traced := _by_networks(picture, poses):
        return traced
    if best.misfit - opinion.odds < PLAUSIBLE:
        return _by_silhouette(best, both)
    raise Refusal(Advice.TOO_NEAR if advise(best.closeup) is Advice.TOO_NEAR else Advice.NO_HAND)


def _by_silhouette(best: Detection, poses: list[Pose]) -> _Located:
    return _Located(poses, best.closeup.skin(), best.closeup.outline())


def _by_networks(picture: Array, others: list[Pose]) -> _Located | None:
    """The networks' reading, if they are sure. The best of the `others` that is of the same hand comes second."""
    tracing = find_tracing(picture)
    if tracing is None or tracing.odds < FOUND:
        return None
    first = tracing.pose
    second = [pose for pose in others if first.distance(pose) < SAME_HAND][:1]
    resized = [Pose(first.middle, first.span * factor) for factor in RESIZINGS]
    return _Located(_distinct([first, *second, *resized]), tracing.skin(picture.shape), tracing.outline())


def _beyond_the_frame(picture: Array) -> _Located | None:
    """A hand so near that its valleys are out of view. The networks find it once the frame's border is drawn out."""
    margin = min(picture.shape) // 2
    located = _by_networks(np.pad(picture, margin, "edge"), [])
    if located is None or abs(located.poses[0].span) < NEAR_SPAN * min(picture.shape):
        return None
    poses = [Pose(pose.middle - margin * (1 + 1j), pose.span) for pose in located.poses]
    return _Located(poses, located.skin[margin:-margin, margin:-margin].copy(), located.outline - margin)


def _is_hand_in_the_dark(picture: Array) -> bool:
    """Whether the networks see a hand once a nearly black picture is brightened."""
    if picture.max() >= DARK or np.ptp(shrink(picture, sketch_step(picture.shape))) < MIN_CONTRAST:
        return False
    return _by_networks(cv2.convertScaleAbs(picture, alpha=255 / int(picture.max())), []) is not None


def _is_hand_in_glare(picture: Array) -> bool:
    """Whether the networks see a hand in a mostly white picture, once what little is not white is darkened."""
    if np.mean(picture >= WHITE) < MOSTLY_WHITE:
        return False
    white = cv2.threshold(picture, WHITE - 1, 127, cv2.THRESH_BINARY)[1]
    joined = cv2.morphologyEx(white, cv2.MORPH_OPEN, np.ones((2 * sketch_step(picture.shape) + 1,) * 2, np.uint8))
    tracing = find_tracing(joined + picture // 2)
    return tracing is not None and tracing.odds > 0


def _distinct(poses: Iterable[Pose]) -> list[Pose]:
    kept: list[Pose] = []
    for pose in poses:
        if all(one.distance(pose) > DISTINCT for one in kept):
            kept.append(pose)
    return kept[:MAX_PLACEMENTS]
