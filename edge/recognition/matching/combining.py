"""Several noisy frames of one presentation as one: the skin adds up, and the noise does not.

Invariant: a frame joins only if, once aligned, its shading is that of the tried frame, and only if it passes the hand
check itself. So a picture that is shown first lends nothing to a hand that follows it.
"""

from dataclasses import replace

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.recognition.hand_check.check import check_hand
from edge.recognition.matching.fixed_pattern import shade
from edge.recognition.relief import CELL, Relief
from edge.recognition.roi import cut, scaling

SAME_SHADE = 0.015  # RMS difference in log grey, with room for the noise

_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)
_BLUR = 5  # cells


def combined(capture: Capture) -> Capture | None:
    """An image's palm as the mean of its `neighbours` laid on it. None if none of them fits."""
    own, placement = capture.hand.surface, capture.hand.placements[0]
    aligned: list[Array] = [own]
    unaligned, flags = [own], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for other in capture.neighbours:
        if other.camera == capture.camera and (same_skin := _same_skin(capture, other)) is not None:
            warp, surface = same_skin @ np.linalg.inv(placement), other.hand.surface
            aligned.append(cv2.warpPerspective(surface, warp, own.shape[::-1], None, flags, cv2.BORDER_REPLICATE))
            unaligned.append(surface)
    if len(aligned) == 1:
        return None
    hand = replace(capture.hand, surface=np.mean(aligned, axis=0), unaligned=np.mean(unaligned, axis=0))
    return replace(capture, hand=hand, relief=Relief(cut(hand, capture.modality, placement)))


def _same_skin(tried: Capture, other: Capture) -> Array | None:
    """Where the tried frame's RoI lies in the other, by enhanced correlation. None if it shows something else."""
    heights = [each.relief.heights - each.relief.heights.mean() for each in (tried, other)]
    start, mask = np.eye(2, 3, dtype=np.float32), other.relief.usable.view(np.uint8)
    try:
        _, motion = cv2.findTransformECC(heights[0], heights[1], start, cv2.MOTION_AFFINE, _ENOUGH, mask, _BLUR)
    except cv2.error:  # which is how it says that they do not converge
        return None
    in_pixels = scaling(CELL, CELL) @ np.vstack([motion, (0, 0, 1)]) @ scaling(1 / CELL, 1 / CELL)
    placement: Array = other.hand.placements[0] @ in_pixels
    if np.std(shade(tried.relief) - shade(Relief(cut(other.hand, other.modality, placement)))) > SAME_SHADE:
        return None
    check = check_hand(other, placement)
    is_hand = not check.flaw if check else not (tried.depth or tried.lamps)
    return placement if is_hand else None
