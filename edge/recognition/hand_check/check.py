"""The hand check's entry points."""

from dataclasses import dataclass

from edge.core.errors import Refusal
from edge.core.reasons import Advice, Matching
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture, acquire
from edge.recognition.hand_check.depth import heights_from_depth, pitch_under, without_others
from edge.recognition.hand_check.height_map import Flaw, HeightMap, NoShape
from edge.recognition.hand_check.lamps import heights_from_lamps
from edge.recognition.hand_check.palm_shape import Shape, measure
from edge.recognition.quality import COARSEST_PITCH


@dataclass(frozen=True, slots=True, eq=False)
class HandCheck:
    flaw: Flaw | None  # None for a hand
    height_map: HeightMap | None = None  # both are None where the frames gave no shape to measure
    shape: Shape | None = None


def check_hand(capture: Capture, placement: Array | None = None) -> HandCheck | None:
    """The check of the skin under an RoI, by default the locator's first. None if the frame brought nothing for it."""
    placement = capture.hand.placements[0] if placement is None else placement
    try:
        if capture.depth:
            height_map = heights_from_depth(capture.depth, capture.hand, placement)
        elif capture.lamps:
            height_map = heights_from_lamps(capture.lamps, capture.hand, placement)
        else:
            return None
        shape = measure(height_map)
    except NoShape as failure:
        return HandCheck(failure.flaw)
    return HandCheck(shape.flaw, height_map, shape)


def depth_palm(capture: Capture) -> Capture | None:
    """The palm in the paired depth of a capture that passed the check, if that sensor resolves creases.

    Raises `Refusal` if it does and yet shows no palm: a smooth cast under a print must not pass for a coarse sensor.
    """
    if not capture.depth or pitch_under(capture.depth, capture.hand, capture.hand.placements[0]) > COARSEST_PITCH:
        return None
    try:
        return acquire(without_others(capture.depth, capture.hand))
    except Refusal as refusal:
        if refusal.reason in (Advice.TOO_COARSE, Advice.TOO_NOISY):
            return None
        raise Refusal(Matching.NOT_A_HAND, f"in its depth, {refusal}") from refusal
