"""Whether an RoI is good enough, and what to tell the person if it is not.

Detail is measured in three octaves of the relief, as robust deviations: grain (finer than a blur of σ = 1 pixel),
fine (σ 1 to 2) and creases (σ 2 to 4). Skin has more in the crease band than in the fine one. White noise has half
as much, and a blurred picture has little else.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from edge.core.reasons import Reason
from edge.recognition.arrays import DEPTH_PITCH
from edge.recognition.line_field import local_mean, relief
from edge.recognition.roi import Roi, magnification
from firmware_bridge.frame import Modality

LEAST_USABLE_TO_MATCH = 0.3  # share of the RoI
LEAST_USABLE_TO_ENROL = 0.5
DARKEST = 16  # median grey
LEAST_MAGNIFICATION = 0.45  # sensor pixels to an RoI pixel, in an image
COARSEST_PITCH = 0.7  # mm between depth readings; a crease is about a millimetre wide

_MOST_BLUR = 2.0  # creases over fine
_LEAST_SIGNAL = {Modality.IMAGE: 0.55, Modality.DEPTH: 0.75}  # creases over fine
_FAINTEST_CREASES = {Modality.IMAGE: 0.0005, Modality.DEPTH: 0.006}  # log grey, and mm
_QUIET_GRAIN = 0.1  # mm: a sensor with less would have shown creases
_DEVIATION_OF_MEDIAN = 1.48
_SPARSE = np.s_[4:-4:2, 4:-4:2]


@dataclass(frozen=True, slots=True)
class Quality:
    score: float  # from 0 to 1: higher is better, among frames of one camera
    advice: Reason | None  # None if the RoI may be enrolled
    is_matchable: bool  # a poor picture may still prove who it is


def assess(roi: Roi) -> Quality:
    is_depth = roi.modality is Modality.DEPTH
    usable = float(roi.usable.mean())
    if is_depth and COARSEST_PITCH * magnification(roi.placement) < DEPTH_PITCH:
        return Quality(0, Reason.TOO_COARSE, False)
    if usable < LEAST_USABLE_TO_MATCH:
        return Quality(0, _what_hides(roi), False)
    grain, fine, creases = _detail(roi)
    is_dark = not is_depth and np.median(roi.values[roi.usable]) < DARKEST
    is_noise = creases < _LEAST_SIGNAL[roi.modality] * fine
    if creases < _FAINTEST_CREASES[roi.modality] or (is_depth and is_noise):
        flaw = Reason.TOO_NOISY if is_depth and grain > _QUIET_GRAIN else Reason.NO_CREASES
        return Quality(0, Reason.TOO_DARK if is_dark else flaw, False)
    flaws = (
        (Reason.TOO_DARK, is_dark),
        (_what_hides(roi), usable < LEAST_USABLE_TO_ENROL),
        (Reason.TOO_FAR, magnification(roi.placement) < LEAST_MAGNIFICATION),
        (Reason.TOO_NOISY, is_noise),
        (Reason.BLURRED, not is_depth and creases > _MOST_BLUR * fine),
    )
    advice = next((reason for reason, is_present in flaws if is_present), None)
    sharpness = 1 if is_depth else min(fine / creases, 1)
    return Quality(usable * sharpness / (2 if advice else 1), advice, True)


def _what_hides(roi: Roi) -> Reason:
    if roi.modality is Modality.DEPTH:
        return Reason.DEPTH_HOLES
    return Reason.GLARE if (roi.skin & ~roi.usable).sum() > (~roi.skin).sum() else Reason.NO_PALM


def _detail(roi: Roi) -> list[float]:
    """Grain, fine and creases, in log grey or millimetres."""
    height = relief(roi)
    blurs = [height, *(local_mean(height, roi.usable, sigma) for sigma in (1, 2, 4))]
    bands = [(sharp - soft) * roi.usable for sharp, soft in pairwise(blurs)]
    bands[-1] -= cv2.blur(bands[-1], (17, 17))  # a smooth bend is no crease
    return [_DEVIATION_OF_MEDIAN * float(np.median(np.abs(band[_SPARSE][roi.usable[_SPARSE]]))) for band in bands]
