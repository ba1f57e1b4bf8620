"""The relief of an RoI: its creases as dips in a level surface, on a grid of 64×64 cells."""

from functools import cache

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats, Mask
from edge.recognition.roi import Roi, smooth_shape
from firmware_bridge.frame import Modality

CELL = 2  # pixels
CELLS = ROI_SIZE // CELL
DARK_FLOOR = 8  # grey added before the logarithm, so that noise in black is not contrast

_SHADING_SIGMA = 2.0  # cells
_WHOLE = 0.9  # the share of a cell's pixels that must be usable


def heights(values: Floats, modality: Modality) -> Floats:
    """Log grey, or millimetres towards the camera. In both a crease is low, and a fixed pattern is an added term."""
    return -values if modality is Modality.DEPTH else np.log(values + np.float32(DARK_FLOOR))


class Relief:
    """Each map is (64, 64). Off usable skin `heights` continues the smooth shape, and the others are zero."""

    def __init__(self, roi: Roi) -> None:
        self.roi = roi
        height = heights(roi.values, roi.modality)
        if roi.usable.all():
            self.usable: Mask = np.ones((CELLS, CELLS), bool)
            cells: Array = cv2.pyrDown(height)
        else:
            share = cv2.pyrDown(roi.usable.astype(np.float32))
            self.usable = share > _WHOLE
            cells = cv2.pyrDown(height * roi.usable) / np.maximum(share, 1e-3)
        shape = smooth_shape(cells, self.usable)
        self.level: Array = (cells - shape) * self.usable
        self.heights: Array = shape + self.level
        self.detail: Array = (self.level - local_mean(self.level, self.usable, _SHADING_SIGMA)) * self.usable


def local_mean(values: Array, known: Array, sigma: float) -> Floats:
    """A Gaussian mean over the known pixels alone. `values` must be zero elsewhere."""
    kernel = gaussian(sigma)
    mean: Array = cv2.sepFilter2D(values, -1, kernel, kernel)
    if not known.all():
        mean /= cv2.sepFilter2D(known.astype(np.float32), -1, kernel, kernel) + np.float32(1e-4)
    return mean


@cache
def gaussian(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * round(2.5 * sigma) + 1, sigma, cv2.CV_32F)
