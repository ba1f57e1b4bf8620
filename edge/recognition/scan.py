"""The scan: 300 numbers a palm, and one int8 matrix product that narrows any gallery to a shortlist."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats
from edge.recognition.line_field import CELL, CELLS, LineField
from models import runtime

if TYPE_CHECKING:
    from edge.recognition.template import Template

GRID = 10
SCAN_SIZE = 3 * GRID * GRID

_SPACING = 10.5  # pixels between the grid's points
_SIGMA = 4.4  # pixels
_SURROUND_SIGMA = 12.0
_SURROUND_WEIGHT = 0.7  # the layout that all palms share is mostly taken out
_SHIFTS = np.arange(-16, 17, 4)  # pixels, each way
_SKETCH_STEPS = 2.5  # quantisation steps to one RMS in a stored sketch
_VECTOR_STEPS = 30
_QUERY_STEPS = 14
_QUERY_ZERO = np.array(64, np.uint8)  # queries stay within 7 bits, or AVX2's uint8 × int8 could saturate


def sketch(field: LineField) -> Array:
    """(300,) int8: one sample's coarse layout of lines, as a template keeps it."""
    return _quantised(_describe(field, np.zeros(1))[0], _SKETCH_STEPS, 7)


def palm_vector(templates: Sequence["Template"]) -> Array:
    """(300,) int8: the mean of a palm's sketches, at the same length for every palm."""
    return _quantised(np.array([template.sketch for template in templates], np.float32).sum(axis=0), _VECTOR_STEPS, 127)


def queries(field: LineField) -> Array:
    """(81, 300) uint8: a probe described at every shift."""
    return (_quantised(_describe(field, _SHIFTS), _QUERY_STEPS, 63) + np.int8(_QUERY_ZERO)).view(np.uint8)


def similarities(queries: Array, vectors: Array) -> Array:
    """(N,) int32: for each column of the (300, N) palm vectors, its best dot product with any query."""
    return runtime.run("scan", queries=queries, vectors=vectors, zero=_QUERY_ZERO)


def _describe(field: LineField, shifts: Array) -> Floats:
    centre, surround = (_sampler(shifts, sigma) for sigma in (_SIGMA, _SURROUND_SIGMA))
    grids = centre @ field.coarse @ centre.T - _SURROUND_WEIGHT * (surround @ field.coarse @ surround.T)
    count = len(shifts)
    return np.asarray(grids.reshape(3, count, GRID, count, GRID).transpose(1, 3, 0, 2, 4).reshape(-1, SCAN_SIZE))


def _sampler(shifts: Array, sigma: float) -> Floats:
    """(shifts × 10, 64): blurs one axis of the field and samples it on each shifted grid."""
    points = ROI_SIZE / 2 + _SPACING * (np.arange(GRID) - (GRID - 1) / 2) + shifts[:, None]
    distances = points.reshape(-1, 1) - CELL * np.arange(CELLS)
    return np.asarray(np.exp(-((distances / sigma) ** 2) / 2) / sigma, np.float32)


def _quantised(vectors: Array, steps: float, most: int) -> Array:
    rms = np.sqrt(np.mean(vectors * vectors, axis=-1, keepdims=True))
    return np.asarray(np.clip(np.rint(vectors * (steps / (rms + 1e-9))), -most, most), np.int8)
