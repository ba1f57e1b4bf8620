"""Whether an RoI is good enough, and what to tell the person if it is not.

Detail is measured in two octaves of the relief, as robust deviations: fine (between blurs of σ = 1 and 2 pixels) and
creases (σ = 2 to 4). Skin has more in the crease band than in the fine one. White noise has half as much, and a
blurred picture has little else.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.reasons import Advice, Reason
from edge.recognition.arrays import DEPTH_PITCH, Array
from edge.recognition.relief import Relief, local_mean
from edge.recognition.roi import Roi, magnification
from firmware_bridge.frame import Modality

LEAST_USABLE_TO_MATCH = 0.3  # share of the RoI
LEAST_FREE_OF_GLARE = 0.1  # the creases still show in much of what is masked as glare
LEAST_USABLE_TO_ENROL = 0.5
DARKEST = 16  # median grey
LEAST_MAGNIFICATION = 0.45  # sensor pixels to an RoI pixel, in an image
COARSEST_PITCH = 0.7  # mm between depth readings; a crease is about a millimetre wide

_MOST_BLUR = 2.6  # creases over fine
_GRAINY = 1.1  # creases over fine
_LEAST_SIGNAL = {Modality.IMAGE: 0.65, Modality.DEPTH: 0.85}  # creases over fine
_FAINTEST_CREASES = {Modality.IMAGE: 0.0005, Modality.DEPTH: 0.006}  # log grey, and mm
_QUIET = 0.02  # mm of fine detail, or 0.1 mm of white noise: such a sensor would have shown creases
_FINE_SIGMA = 0.87  # cells, on top of the blur that made them
# The quantile of a band's magnitude that is read, and its ratio to a deviation. Blur shows best on the lines of a
# picture, and a sheet shows away from its folds.
_READINGS = {Modality.IMAGE: (0.8, 1.28), Modality.DEPTH: (0.3, 0.385)}
_SPARSE = np.s_[2:-2:2, 2:-2:2]


@dataclass(frozen=True, slots=True)
class Quality:
    score: float  # from 0 to 1: higher is better, among frames of one camera
    advice: Reason | None  # None if the RoI may be enrolled
    is_matchable: bool  # a poor picture may still prove who it is
    is_grainy: bool = False  # an image whose noise hides creases that more frames would show


def assess(relief: Relief) -> Quality:
    roi, scale = relief.roi, magnification(relief.roi.placement)
    is_depth = roi.modality is Modality.DEPTH
    usable = int(np.count_nonzero(relief.usable)) / relief.usable.size
    if is_depth and COARSEST_PITCH * scale < DEPTH_PITCH:
        return Quality(0, Advice.TOO_COARSE, False)
    if usable < LEAST_USABLE_TO_MATCH and (usable < LEAST_FREE_OF_GLARE or _what_hides(roi) is not Advice.GLARE):
        return Quality(0, _what_hides(roi), False)
    fine, creases = _detail(relief)
    is_dark = not is_depth and _quantile(roi.values[::4, ::4][relief.usable[::2, ::2]], 0.5) < DARKEST
    is_noise = creases < _LEAST_SIGNAL[roi.modality] * fine
    if creases < _FAINTEST_CREASES[roi.modality] or (is_depth and is_noise):
        flaw = Advice.TOO_NOISY if is_depth and fine > _QUIET else Advice.NO_CREASES
        return Quality(0, Advice.TOO_DARK if is_dark else flaw, False)
    flaws = (
        (Advice.TOO_DARK, is_dark),
        (_what_hides(roi), usable < LEAST_USABLE_TO_ENROL),
        (Advice.TOO_FAR, scale < LEAST_MAGNIFICATION),
        (Advice.TOO_NOISY, is_noise),
        (Advice.BLURRED, not is_depth and creases > _MOST_BLUR * fine),
    )
    advice = next((reason for reason, is_present in flaws if is_present), None)
    sharpness = 1 if is_depth else min(fine / creases, 1)
    return Quality(usable * sharpness / (2 if advice else 1), advice, True, not is_depth and creases < _GRAINY * fine)


def _what_hides(roi: Roi) -> Reason:
    if roi.modality is Modality.DEPTH:
        return Advice.DEPTH_HOLES
    return Advice.GLARE if (roi.skin & ~roi.usable).sum() > (~roi.skin).sum() else Advice.NO_PALM


def _detail(relief: Relief) -> list[float]:
    """Fine and creases, in log grey or millimetres."""
    fine = (relief.level - local_mean(relief.level, relief.usable, _FINE_SIGMA)) * relief.usable
    creases = relief.detail - fine
    if relief.roi.modality is Modality.DEPTH:
        creases -= cv2.blur(creases, (9, 9))  # a smooth bend is no crease
    share, ratio = _READINGS[relief.roi.modality]
    return [_quantile(np.abs(band[_SPARSE][relief.usable[_SPARSE]]), share) / ratio for band in (fine, creases)]


def _quantile(values: Array, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
