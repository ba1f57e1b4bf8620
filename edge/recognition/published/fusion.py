"""The three features of a depth RoI that Wang, Gai and Da 2020 fuse: SIC, ST and MSMCC, always in that order."""

import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.published.curvature import curvature_image
from edge.recognition.published.histograms import block_histograms
from edge.recognition.published.msmcc import msmcc_codes
from edge.recognition.published.shape_index import shape_index_codes
from edge.recognition.published.surface_type import surface_types

BLOCK = 12
BINS = 9
FUSION_SHAPE = (3, 900)


def fusion_codes(mean: Floats, gaussian: Floats) -> tuple[Array, Array, Array]:
    """(128, 128) H and K to three (128, 128) uint8 maps of codes from 0 to 8."""
    return shape_index_codes(mean, gaussian), surface_types(mean, gaussian), msmcc_codes(curvature_image(mean))


def fusion_features(mean: Floats, gaussian: Floats) -> Array:
    """(128, 128) H and K to (3, 900) uint8: for each map, the counts of its nine codes in 10×10 blocks."""
    return np.array([block_histograms(codes, BLOCK, BINS) for codes in fusion_codes(mean, gaussian)], np.uint8)
