"""The verifier: how well a probe's line field agrees with a stored code, once the skin is allowed to move.

A code is the sign of the field at every second cell, (6, 30, 30), and 0 where there was no usable skin. It is seen
as 5×5 patches. Each patch is correlated with the probe over ±20 pixels, and may slip one cell from where a pose (a
shift, a rotation and a scale) puts it. The score is the mean over patches under the best pose: about 0.24 for
strangers, and 0.8 for the very picture that made the code.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from edge.recognition.arrays import Array, Floats
from edge.recognition.line_field import CELL, CELLS, DIRECTIONS

PATCHES = 5  # a side
PATCH = 6  # code points a side
CODE_SIDE = PATCHES * PATCH
CODE_SHAPE = (DIRECTIONS, CODE_SIDE, CODE_SIDE)
CODE_CELLS = np.s_[..., 2 : 2 + 2 * CODE_SIDE : 2, 2 : 2 + 2 * CODE_SIDE : 2]

_CHANCE = 0.2  # what a patch finds on any palm. One that finds less, or no skin, is no evidence either way
_ELSEWHERE = 4  # cells
_SLIP = np.ones((3, 3), np.uint8)
_CENTRES = 2 + (PATCH - 1) + 2 * PATCH * np.arange(PATCHES)  # cells
_PLACES = (_CENTRES + 1j * _CENTRES[:, None]).ravel()  # x + iy of each patch
_EVERY_PATCH = np.arange(PATCHES**2)


class Search:
    """The poses to try: shifts up to `reach` cells, under each rotation (degrees) and scale."""

    def __init__(self, reach: int, rotations: tuple[float, ...], scales: tuple[float, ...]) -> None:
        self.reach = reach
        turns = np.outer(scales, np.exp(1j * np.radians(rotations))).reshape(-1, 1)
        moves = (turns - 1) * (_PLACES - _PLACES.mean())
        self.moves = np.rint([moves.imag, moves.real]).astype(np.intp)  # (2, poses, patches): rows, then columns


WIDE = Search(10, rotations=(-10, -5, 0, 5, 10), scales=(0.9, 0.95, 1, 1.05, 1.1))
NARROW = Search(8, rotations=(-2.5, 0, 2.5), scales=(0.97, 1, 1.03))


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    score: float
    rival: float  # the best score at a clearly different shift: skin fits in one place, but stripes fit in many
    _correlations: Floats  # (patches, rows, columns), with no shift in the middle
    _chosen: Array  # (2, patches): the row and column at which the best pose puts each patch

    def motion(self) -> Array:
        """The 3×3 affine map from the code's RoI to the probe's that best explains where the patches went."""
        padded = np.pad(self._correlations, ((0, 0), (1, 1), (1, 1)))
        around = sliding_window_view(padded, (3, 3), axis=(1, 2))[_EVERY_PATCH, *self._chosen]
        pull = np.maximum(around, 0) ** 3 + 1e-6
        weights = pull.sum(axis=(1, 2))
        slips = np.array([pull.sum(axis=2), pull.sum(axis=1)]) @ (-1, 0, 1) / weights
        rows, columns = self._chosen + slips - self._correlations.shape[1] // 2
        start = np.column_stack([CELL * _PLACES.real, CELL * _PLACES.imag, np.ones(len(_PLACES))])
        root = weights[:, None] ** 0.25
        shift = np.linalg.lstsq(start * root, CELL * np.column_stack([columns, rows]) * root)[0]
        return np.eye(3) + np.vstack([shift.T, np.zeros(3)])


def encode(field: Floats) -> Array:
    """A (6, 64, 64) field to its (6, 30, 30) int8 code."""
    return np.asarray(np.sign(field[CODE_CELLS]), np.int8)


def align(field: Floats, codes: Array, search: Search) -> list[Alignment]:
    """The best pose of each of (n, 6, 30, 30) codes on a (6, 64, 64) field."""
    margin = int(np.abs(search.moves).max())
    inner = _correlate(field, codes, search.reach)
    side = inner.shape[-1] + 2 * margin
    correlations = np.zeros((len(codes), PATCHES**2, side, side), np.float32)
    correlations[..., margin:-margin, margin:-margin] = inner
    slipped = cv2.dilate(correlations.reshape(-1, side), _SLIP).reshape(correlations.shape)
    np.maximum(slipped, _CHANCE, out=slipped)
    shifts = 2 * search.reach - 1
    windows = sliding_window_view(slipped, (shifts, shifts), axis=(2, 3))
    corners = search.moves + margin + 1
    alignments = []
    for own, own_windows in zip(correlations, windows, strict=True):
        totals = own_windows[_EVERY_PATCH, *corners].sum(axis=1)
        pose, row, column = np.unravel_index(totals.argmax(), totals.shape)
        score = float(totals[pose, row, column]) / PATCHES**2
        totals[
            :, max(row - _ELSEWHERE + 1, 0) : row + _ELSEWHERE, max(column - _ELSEWHERE + 1, 0) : column + _ELSEWHERE
        ] = 0
        alignments.append(Alignment(score, float(totals.max()) / PATCHES**2, own, corners[:, pose] + [[row], [column]]))
    return alignments


def _correlate(field: Floats, codes: Array, reach: int) -> Floats:
    """(n, patches, 2·reach + 1, 2·reach + 1): the mean product of each patch with the field at each shift.

    Only the columns of a patch's window are copied out. Its rows are then a strided view that BLAS can read, which
    saves five sixths of the copying.
    """
    span, count = 2 * reach + 2, len(codes)
    padded = np.zeros((DIRECTIONS, 2 * CODE_SIDE + span, 2 * CODE_SIDE + span), np.float32)
    padded[:, reach - 2 : reach - 2 + CELLS, reach - 2 : reach - 2 + CELLS] = field
    direction, row, column = padded.strides
    strips = as_strided(
        padded,
        (PATCHES, CODE_SIDE + span // 2, PATCH, DIRECTIONS, 2, span),
        (2 * PATCH * column, 2 * row, 2 * column, direction, row, column),
    ).copy()
    strip, pair, _, point, _, shift = strips.strides
    size = PATCH * PATCH * DIRECTIONS
    windows = as_strided(
        strips, (PATCHES, PATCHES, span // 2, size, 2 * span), (PATCH * pair, strip, pair, point, shift)
    )
    patches = codes.reshape(count, DIRECTIONS, PATCHES, PATCH, PATCHES, PATCH).transpose(2, 4, 0, 3, 5, 1)
    weights = patches.reshape(PATCHES, PATCHES, 1, count, size) * np.float32(1 / size)
    products = (weights @ windows).transpose(3, 0, 1, 2, 4).reshape(count, PATCHES**2, span, span)
    return np.asarray(products[..., :-1, :-1])
