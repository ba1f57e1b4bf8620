"""Shape index code (SIC): local shape in nine steps from cup to cap, whatever its size (Wang, Gai and Da 2020)."""

import math

import numpy as np

from edge.recognition.arrays import Array, Floats

EDGES = (1 / 8, 3 / 8, 5 / 8, 7 / 8)  # of the bins, on either side of zero
SADDLE = 4


def shape_index_codes(mean: Floats, gaussian: Floats) -> Array:
    """H and K to uint8 codes 0 to 8: the bin of the index (2/π)·atan2(H, √(H² − K)). A plane is 4.

    The index is further from zero than e where H² > tan²(e·π/2)·(H² − K), which needs no root or arctangent.
    """
    square = mean * mean
    unevenness = square - gaussian
    steps = np.zeros(mean.shape, np.int8)
    for edge in EDGES:
        steps += (square > math.tan(edge * math.pi / 2) ** 2 * unevenness).view(np.int8)
    sign = (mean > 0).view(np.int8) - (mean < 0).view(np.int8)
    return np.asarray(SADDLE + sign * steps).view(np.uint8)
