"""Local directional pattern (LDP) features of a grey RoI, after Zhou and Wang 2018."""

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.published.histograms import block_histograms

BLOCK = 32
STRONGEST = 3
CODES = np.array([code for code in range(256) if code.bit_count() == STRONGEST])
LDP_LENGTH = 16 * len(CODES)

# (row, column) of a pixel's neighbours, anticlockwise from south-east. Kirsch mask i weighs neighbours
# i, i + 1 and i + 2 by 5 and the other five by −3, so mask 0 faces east.
_RING = ((2, 2), (1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1))
_MASKS = np.arange(8, dtype=np.int16)[:, None]
_BITS = (1 << _MASKS).astype(np.uint8)


def ldp_codes(roi: Array) -> Array:
    """(h, w) uint8 grey to (h, w) uint8 codes: bit i is set where Kirsch mask i is among the three strongest.

    Strength is the absolute response, and a tie goes to the higher mask.
    """
    height, width = roi.shape
    stride = width + 2
    # With the rows end to end, each neighbour is one contiguous slice. The spare row keeps the last in bounds.
    flat = cv2.copyMakeBorder(roi, 1, 2, 1, 1, cv2.BORDER_REFLECT_101).astype(np.int16).ravel()
    ring = [flat[row * stride + column :][: height * stride] for row, column in _RING]

    strength = np.empty((8, height * stride), np.int16)
    for mask, arc in enumerate(strength):
        np.add(ring[mask], ring[(mask + 1) % 8], out=arc)
        arc += ring[(mask + 2) % 8]
    whole_ring = strength[0] + strength[3] + ring[6] + ring[7]
    strength *= 64  # 8 × (8·arc − 3·ring) is at most 30,600, and leaves three bits for the tie-break
    strength -= 24 * whole_ring
    np.abs(strength, out=strength)
    strength += _MASKS

    bits = (strength >= _third_largest(strength)).view(np.uint8)
    bits *= _BITS
    codes: Array = np.bitwise_or.reduce(bits)
    return codes.reshape(height, stride)[:, :width]


def ldp_features(roi: Array) -> Array:
    """(128, 128) uint8 grey to (896,) uint16: the counts of the 56 codes in each of 4×4 blocks."""
    counts = block_histograms(ldp_codes(roi), BLOCK, 256).reshape(-1, 256)
    return counts[:, CODES].astype(np.uint16).ravel()


def _third_largest(rows: Array) -> Array:
    """Of each column of non-negative numbers, by insertion into a running top three."""
    first, second, third, loser = np.zeros((4, rows.shape[1]), rows.dtype)
    for row in rows:
        np.maximum(third, np.minimum(second, row, out=loser), out=third)
        np.maximum(second, np.minimum(first, row, out=loser), out=second)
        np.maximum(first, row, out=first)
    return np.asarray(third)
