"""The scan: 300 numbers a palm, and int8 matrix products that narrow any gallery to a shortlist.

For each of four directions the RoI is cut into 5 strips across the lines that run that way, and each strip gives a
profile of 15 points. Sliding a palm along a line changes nothing, so each direction needs a search in one dimension
only. That is a fifth of the work of trying every shift in two.

There are three similarities, each truer and slower than the last: condensed, rough and close.
"""

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.matching.line_field import LineField
from edge.recognition.relief import CELLS
from palmgate_models import runtime

WAYS, STRIPS, POINTS = 4, 5, 15
PART = STRIPS * POINTS
SCAN_SIZE = WAYS * PART
SKETCH_MOST = 7
FAR_BEHIND = 0.25  # in similarity. A palm's own is about 0.75, and the best of 10,000 strangers' about 0.47

_ANGLES = np.arange(WAYS) * np.pi / WAYS
_STEERING = np.column_stack([np.cos(2 * _ANGLES), np.sin(2 * _ANGLES), np.ones(WAYS)]).astype(np.float32)
# All lengths are in cells.
_STRIP_SPACING, _STRIP_SIGMA = 9.5, 4.75
_POINT_SPACING, _POINT_SIGMA = 3, 2.25
_SURROUND_SIGMA, _SURROUND_WEIGHT = 5.6, 0.7  # the layout that all palms share is mostly taken out
_REACH = 8
_SLOPES = np.array([0, -1, 1])  # of shift from strip to strip: a rotation of about 6°
_HALF = _POINT_SPACING * (POINTS // 2) + _REACH + STRIPS // 2  # a profile's half length

_SKETCH_STEPS, _VECTOR_STEPS, _QUERY_STEPS = 2.5, 30, 14  # quantisation steps to one RMS
_QUERY_MOST = 63  # seven bits, or AVX2's uint8 × int8 could saturate
_ZERO = np.uint8(128)
_STEP = 1 / (_VECTOR_STEPS * _QUERY_STEPS)  # of a product
_ROWS_IN_CACHE = 4096
_WAVES = 48  # that a condensed direction keeps, of its 75 cosine waves
_USUAL_SHIFTS = _REACH + np.array([-6, -4, -2, -1, 1, 2, 4, 6])


def sketch(field: LineField) -> Array:
    """(300,) int8 from −7 to 7: one sample's coarse layout of lines, as a template keeps it."""
    return _quantised(_profiles(field)[:, _PICKS[0, _REACH]], _SKETCH_STEPS, SKETCH_MOST).ravel()


def mean_vector(sketches: Array) -> Array:
    """(300,) int8: the mean of a palm's sketches, at the same length for every palm."""
    total = sketches.sum(axis=0, dtype=np.float32)
    return _quantised(total.reshape(WAYS, PART), _VECTOR_STEPS, 127).ravel()


def queries(field: LineField) -> Array:
    """(4, 3, 17, 75) int8: a probe in each direction, at each slope and shift."""
    return _quantised(_profiles(field)[:, _PICKS], _QUERY_STEPS, _QUERY_MOST)


def stored_queries(vector: Array) -> Array:
    """The same for a palm of which only the vector is known."""
    spread = np.sinc(_centred(2 * _HALF + 1) / _POINT_SPACING - _centred(POINTS)[:, None])
    profiles = (vector.reshape(WAYS, STRIPS, POINTS) @ spread).reshape(WAYS, -1)
    return _quantised(profiles[:, _PICKS], _QUERY_STEPS, _QUERY_MOST)


def packed(vectors: Array) -> Array:
    """(n, 300) int8 to (4, n, 75) uint8, which is how the scan reads them fastest."""
    return np.ascontiguousarray((vectors.view(np.uint8) ^ _ZERO).reshape(-1, WAYS, PART).transpose(1, 0, 2))


def condensed(vectors: Array) -> Array:
    """(n, 300) int8 to (2, n, 96) uint8: the strongest cosine waves of the straight directions, and the diagonal."""
    waves = _quantised(vectors.reshape(-1, PART).astype(np.float32) @ _COSINES, _VECTOR_STEPS, 127)
    pairs = (waves.view(np.uint8) ^ _ZERO).reshape(-1, 2, 2, _WAVES).transpose(2, 0, 1, 3)
    return pairs.reshape(2, -1, 2 * _WAVES)


def condensed_queries(queries: Array) -> Array:
    """(2, 96, 16) int8, for the same two pairs. The processor takes 16 columns at a time, so a direction has eight."""
    waves = _quantised(queries[:, 0, _USUAL_SHIFTS].astype(np.float32) @ _COSINES, _QUERY_STEPS, _QUERY_MOST)
    columns = np.zeros((2, 2 * _WAVES, 2 * len(_USUAL_SHIFTS)), np.int8)
    columns[:, :_WAVES, : len(_USUAL_SHIFTS)] = waves[:2].mT
    columns[:, _WAVES:, len(_USUAL_SHIFTS) :] = waves[2:].mT
    return columns


def condensed_similarities(queries: Array, palms: Array) -> Floats:
    """(n,): as `rough_similarities`, for one condensed pair of directions and at half the shifts."""
    blocks = (palms[start : start + _ROWS_IN_CACHE] for start in range(0, len(palms), _ROWS_IN_CACHE))
    best = np.concatenate([_best_products(block[None], queries[None], len(_USUAL_SHIFTS)) for block in blocks])
    return np.asarray(best[::2] + best[1::2], np.float32) * np.float32(_STEP / (2 * _WAVES))


def rough_similarities(queries: Array, palms: Array) -> Floats:
    """(n,) for packed palms: the mean over directions of the best correlation at any shift."""
    best = _best_products(palms, np.ascontiguousarray(queries[:, 0, 1:].mT), 2 * _REACH).reshape(WAYS, -1)
    return np.asarray(best.sum(axis=0, dtype=np.int32), np.float32) * np.float32(_STEP / SCAN_SIZE)


def _best_products(palms: Array, columns: Array, shifts: int) -> Array:
    """A maximum along a short last axis is slow, so the products lie end to end and each pass halves the shifts."""
    best = runtime.products(palms, columns, int(_ZERO)).ravel()
    gap = shifts // 2
    while gap > 1:
        best, gap = np.maximum(best[:-gap], best[gap:]), gap // 2
    return np.asarray(np.maximum(best[::shifts], best[1::shifts]))


def close_similarities(queries: Array, palms: Array) -> Floats:
    """(n,) for a few hundred packed palms or sketches: the same with slopes, and one shift for all directions."""
    vectors = palms.astype(np.float32) - _ZERO
    products = queries.reshape(WAYS, -1, PART).astype(np.float32) @ vectors.transpose(0, 2, 1)
    best = products.reshape(*queries.shape[:3], -1).max(axis=1)
    best /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + 1
    slipped = np.maximum(np.maximum(best[:, :-2], best[:, 2:]), best[:, 1:-1])
    return np.asarray(
        slipped[np.arange(WAYS)[:, None], _JOINT_SHIFTS].sum(axis=0).max(axis=0) / (WAYS * _QUERY_STEPS * PART**0.5)
    )


def _profiles(field: LineField) -> Floats:
    """(4, strips × length): each strip's profile at every cell."""
    lines = (_STEERING @ field.coarse.reshape(3, -1)).reshape(WAYS, CELLS, CELLS)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned = [cv2.warpAffine(way, turn, (_LENGTH, CELLS), flags=flags) for way, turn in zip(lines, _TURNS, strict=True)]
    return np.asarray(_ALONG @ np.array(turned) @ _ACROSS).reshape(WAYS, -1)


def _quantised(vectors: Array, steps: float, most: int) -> Array:
    gain = steps / (np.sqrt(np.vecdot(vectors, vectors) / vectors.shape[-1]) + 1e-9)
    return np.asarray(np.rint(vectors * gain[..., None]).clip(-most, most), np.int8)


def _centred(count: int) -> Array:
    return np.arange(count) - (count - 1) / 2


def _bell(distances: Array, sigma: float) -> Floats:
    return np.asarray(np.exp(-((distances / sigma) ** 2) / 2) / sigma, np.float32)


def _turn(angle: float) -> Array:
    """From (across, along) to the field's (x, y), about the centres of both."""
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.column_stack([rotation, (CELLS - 1) / 2 - rotation @ ((_LENGTH - 1) / 2, (CELLS - 1) / 2)])


def _strongest_cosines() -> Floats:
    """(75, 48): the waves that the blurs let through, which are slow from strip to strip and middling across lines."""
    waves = np.kron(*(cv2.dct(np.eye(count, dtype=np.float32), flags=cv2.DCT_ROWS) for count in (STRIPS, POINTS)))
    along, across = np.divmod(np.arange(PART), POINTS)
    return np.asarray(waves[:, np.argsort(np.hypot(2 * along, across - POINTS / 2), kind="stable")[:_WAVES]])


_COSINES = _strongest_cosines()
_LENGTH = 2 * _HALF + 11  # with room for the blur
_TURNS = [_turn(angle) for angle in _ANGLES]
_ALONG = _bell(_STRIP_SPACING * _centred(STRIPS)[:, None] - _centred(CELLS), _STRIP_SIGMA)
_GAPS = _centred(_LENGTH)[:, None] - _centred(2 * _HALF + 1)
_ACROSS = _bell(_GAPS, _POINT_SIGMA) - _SURROUND_WEIGHT * _bell(_GAPS, _SURROUND_SIGMA)
# (slopes, shifts, 75): where each query's points lie in the profiles.
_PICKS = (
    (
        (np.arange(STRIPS) * (2 * _HALF + 1) + _HALF + _SLOPES[:, None] * _centred(STRIPS))[:, None, :, None]
        + np.arange(-_REACH, _REACH + 1)[:, None, None]
        + _POINT_SPACING * _centred(POINTS)
    )
    .astype(np.intp)
    .reshape(len(_SLOPES), -1, PART)
)
# (4, 64): each direction's share of every shift on a grid in two dimensions.
_GRID = np.reshape(np.meshgrid(*[np.arange(1 - _REACH, _REACH, 2)] * 2), (2, -1))
_JOINT_SHIFTS = np.rint(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) @ _GRID).astype(np.intp)
_JOINT_SHIFTS = _JOINT_SHIFTS.clip(1 - _REACH, _REACH - 1) + _REACH - 1
