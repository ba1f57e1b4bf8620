"""Foreign marks on a palm: ink, the rim of a plaster, the edge of a shadow.

Each is a step in brightness far steeper than the palm's own texture. The RoI is built again from its slopes with those
steps left out, by solving Poisson's equation. The skin on both sides of a step then lies level, with its creases.
"""

from dataclasses import replace

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Mask
from edge.recognition.relief import DARK_FLOOR, heights
from edge.recognition.roi import Roi

STEEP = 8  # times the palm's usual slope
LEAST_SLOPE = 0.015  # of log grey to a pixel
LEAST_MARKED = 0.01  # of the RoI: less changes no decision
PLAINLY_MARKED = 0.04  # more than deep creases alone come to

_USUAL = 0.4  # the quantile of the slopes that is the palm's own, although half of it be marked
_RIM = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_WAVES = 2 - 2 * np.cos(np.pi * np.arange(ROI_SIZE, dtype=np.float32) / ROI_SIZE)
_LAPLACIAN = np.maximum(_WAVES[:, None] + _WAVES, 1e-6)  # less its sign, for each cosine wave


def marked_share(roi: Roi) -> float:
    return int(np.count_nonzero(_marks(roi) & roi.usable)) / roi.usable.size


def unmarked(roi: Roi) -> Roi:
    """An image's RoI without its marks."""
    height, plain = heights(roi.values, roi.modality), ~_marks(roi)
    right = np.diff(height, axis=1) * (plain[:, 1:] & plain[:, :-1])
    down = np.diff(height, axis=0) * (plain[1:] & plain[:-1])
    bend = np.diff(right, axis=1, prepend=0, append=0) + np.diff(down, axis=0, prepend=0, append=0)
    level = cv2.idct(cv2.dct(bend.astype(np.float32)) / -_LAPLACIAN)
    return replace(roi, values=np.exp(level - level.mean() + height.mean()) - DARK_FLOOR)


def _marks(roi: Roi) -> Mask:
    soft = cv2.GaussianBlur(heights(roi.values, roi.modality), (0, 0), 0.7)
    slope = cv2.magnitude(cv2.Sobel(soft, -1, 1, 0, scale=1 / 8), cv2.Sobel(soft, -1, 0, 1, scale=1 / 8))
    sample = np.sort(slope.ravel()[::7][roi.usable.ravel()[::7]])
    usual = sample[int(_USUAL * len(sample))] if len(sample) else 0
    return np.asarray(cv2.dilate((slope > max(STEEP * usual, LEAST_SLOPE)).view(np.uint8), _RIM) > 0)
