"""Surface type (ST): nine kinds of local shape, from the signs of the two curvatures (Zhang et al. 2015)."""

import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.published.curvature import deviation

MEAN_ZERO = 0.030  # H counts as zero within this share of twice its standard deviation
GAUSSIAN_ZERO = 0.015  # likewise K
FLAT = 4


def surface_types(mean: Floats, gaussian: Floats) -> Array:
    """H and K to uint8 codes 4 + 3·sign H − sign K, which is the published label less one."""
    return np.asarray(FLAT + 3 * _sign(mean, MEAN_ZERO) - _sign(gaussian, GAUSSIAN_ZERO)).view(np.uint8)


def _sign(curvature: Floats, zero: float) -> Array:
    limit = 2 * zero * deviation(curvature)
    return (curvature > limit).view(np.int8) - (curvature < -limit).view(np.int8)
