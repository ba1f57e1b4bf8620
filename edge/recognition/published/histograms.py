"""Block histograms: the feature vector that both published methods make from a code map."""

from functools import cache

import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array


def block_histograms(codes: Array, block: int, bins: int) -> Array:
    """Count the codes of a (128, 128) map in each whole `block`×`block` square, starting at the top left.

    Returns (blocks × bins,) counts, the blocks in reading order.
    """
    first_bins = _first_bins(block, bins)
    side = len(first_bins)
    return np.bincount((first_bins + codes[:side, :side]).ravel(), minlength=(side // block) ** 2 * bins)


@cache
def _first_bins(block: int, bins: int) -> Array:
    """For each pixel, where its block's histogram starts."""
    across = ROI_SIZE // block
    place = np.arange(across, dtype=np.uint16).repeat(block)
    return (place[:, None] * across + place) * bins
