"""Whether a palm is enrolled already, from templates alone: no picture ever leaves a terminal.

Each sample's code is spread back into a line field, and aligned on the samples of the scan's shortlist.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.gallery.gallery import Gallery
from edge.recognition import scan
from edge.recognition.arrays import Array, Floats
from edge.recognition.line_field import CELLS, DIRECTIONS
from edge.recognition.template import Template
from edge.recognition.verifier import CODE_CELLS, WIDE, align

SHORTLIST = 32
SAME_PALM = 0.27  # on real palms the best stranger scored 0.25, and the same palm on another day about 0.43

_BILINEAR = np.array([0.5, 1, 0.5], np.float32)
_QUERY_STEPS, _QUERY_ZERO = 14, 64


def lookalikes(templates: Sequence[Template], gallery: Gallery) -> list[str]:
    """The people with a palm like this one, likeliest first."""
    scores = likeness(templates, gallery)
    return sorted((person for person, score in scores.items() if score >= SAME_PALM), key=scores.__getitem__)[::-1]


def likeness(templates: Sequence[Template], gallery: Gallery) -> dict[str, float]:
    """For each person on the shortlist, the best alignment score of any two samples."""
    for template in templates:
        _ = template.counts  # a damaged one must fail here, and not at a door
    fields = [_field(template.code) for template in templates]
    scores: dict[str, float] = {}
    for palm in gallery.shortlist(templates[0].modality, _queries(templates), SHORTLIST):
        codes = np.array([template.code for template in palm.templates])
        best = max(alignment.score for field in fields for alignment in align(field, codes, WIDE))
        scores[palm.person] = max(best, scores.get(palm.person, best))
    return scores


def _field(code: Array) -> Floats:
    """A (6, 30, 30) code to a (6, 64, 64) field."""
    field = np.zeros((DIRECTIONS, CELLS, CELLS), np.float32)
    field[CODE_CELLS] = code
    return np.array([cv2.sepFilter2D(plane, -1, _BILINEAR, _BILINEAR) for plane in field])


def _queries(templates: Sequence[Template]) -> Array:
    """(25, 300) uint8: the palm's scan vector, shifted by whole and half steps of its grid."""
    grids = scan.palm_vector(templates).reshape(3, scan.GRID, scan.GRID).transpose(1, 2, 0).astype(np.float32)
    steps = np.arange(-1, 1.5, 0.5)
    moves = (np.array([[1, 0, x], [0, 1, y]]) for x in steps for y in steps)
    shifted = np.array([cv2.warpAffine(grids, move, grids.shape[:2]).transpose(2, 0, 1).ravel() for move in moves])
    scaled = shifted * _QUERY_STEPS / (np.sqrt(np.mean(shifted**2, axis=1, keepdims=True)) + 1e-9)
    return np.asarray(np.clip(np.rint(scaled), 1 - _QUERY_ZERO, _QUERY_ZERO - 1) + _QUERY_ZERO, np.uint8)
