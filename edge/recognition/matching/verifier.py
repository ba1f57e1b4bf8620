"""The verifier: how well a probe's line field agrees with a stored code, once the skin is allowed to move.

A code is the sign of the field at every second cell, (6, 30, 30), and 0 where there was no usable skin. It is seen
as 5×5 patches. Each patch is correlated with the probe over ±20 pixels, and may slip one cell from where a pose (a
shift, a rotation and a scale) puts it. The score is the mean over patches under the best pose: about 0.24 for
strangers, and 0.8 for the very picture that made the code. Skin fits in one place but stripes fit in many, so an
unusually good fit elsewhere is taken off the score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.matching.line_field import DIRECTIONS
from edge.recognition.relief import CELL, CELLS

PATCHES = 5  # a side
PATCH = 6  # code points a side
CODE_SIDE = PATCHES * PATCH
CODE_SHAPE = (DIRECTIONS, CODE_SIDE, CODE_SIDE)
CODE_CELLS = np.s_[..., 2 : 2 + 2 * CODE_SIDE : 2, 2 : 2 + 2 * CODE_SIDE : 2]

_CHANCE = 0.2  # what a patch finds on any palm. One that finds less, or no skin, is no evidence either way
_STEPS = 250  # of a byte, to a correlation of 1
_NEAR = 3  # cells from the best shift. The same pose's best score further away is its sidelobe
_USUAL_SIDELOBE = 0.235
_USUAL_REPEAT = 0.22  # less, since only one pose is tried
_SIDELOBE_WEIGHT = 1.5  # a repeating pattern lifts the best score somewhat more than its sidelobe
_PATCH_SIZE = PATCH * PATCH * DIRECTIONS
_CENTRES = 2 + (PATCH - 1) + 2 * PATCH * np.arange(PATCHES)  # cells
_PLACES = (_CENTRES + 1j * _CENTRES[:, None]).ravel()  # x + iy of each patch
_ORIGINS = np.column_stack([CELL * _PLACES.real, CELL * _PLACES.imag, np.ones(PATCHES**2)])  # the same in pixels
_FLOAT_BYTES = 4
_EVERY_PATCH = np.arange(PATCHES**2)
_SLIPS = np.array([-1, 0, 1])


class PoseGrid:
    """The poses to try: shifts up to `reach` cells, under each pair of a rotation (degrees) and a scale."""

    def __init__(self, reach: int, turns: Sequence[tuple[float, float]]) -> None:
        self.reach = reach
        factors = np.array([scale * np.exp(1j * np.radians(degrees)) for degrees, scale in turns])
        moves = (factors[:, None] - 1) * (_PLACES - _PLACES.mean())
        moves = np.rint([moves.imag, moves.real]).astype(np.intp)
        self.margin = int(np.abs(moves).max())
        self.corners = moves + self.margin + 1  # (2, poses, patches): where each patch starts, as row and column
        self.side = side = 2 * (reach + self.margin) + 1  # of one patch's correlations, with the margin
        rows, columns = self.corners - 1  # a slip begins one cell earlier
        self.starts = ((_EVERY_PATCH * side + rows) * side + columns).T.copy()  # the same, with all rows end to end


WIDE = PoseGrid(10, [*product((-10, -5, 0, 5, 10), (0.9, 0.95, 1, 1.05, 1.1))])
NARROW = PoseGrid(8, [(0, 1), (-2.5, 1), (2.5, 1), (0, 0.97), (0, 1.03)])


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    score: float
    peak: float  # before its sidelobe is taken off
    _correlations: Floats  # (patches, rows, columns), with no shift in the middle
    _chosen: Array  # (2, patches): the row and column at which the best pose puts each patch, perhaps outside

    def slips(self) -> tuple[Array, Array, Array]:
        """Rows and columns within a slip of the best pose, and (patches, 3, 3) whether each was searched."""
        wanted = self._chosen[..., None] + _SLIPS
        rows, columns = searched = wanted.clip(0, self._correlations.shape[1] - 1)
        is_row, is_column = searched == wanted
        return rows[:, :, None], columns[:, None], is_row[:, :, None] & is_column[:, None]

    def distance(self, motion: Array) -> float:
        """In pixels, how near any patch comes to where a 3×3 map from the code's RoI to the probe's would put it."""
        x, y, depth = motion @ _ORIGINS.T
        rows, columns = CELL * (self._chosen - self._correlations.shape[1] // 2)
        return float(np.hypot(_ORIGINS[:, 0] + columns - x / depth, _ORIGINS[:, 1] + rows - y / depth).min())

    def motion(self) -> Array:
        """The 3×3 affine map from the code's RoI to the probe's that best explains where the patches went."""
        rows, columns, is_searched = self.slips()
        around = self._correlations[_EVERY_PATCH[:, None, None], rows, columns] * is_searched
        pull = np.maximum(around, 0) ** 3 + 1e-6
        weights = pull.sum(axis=(1, 2))
        slips = np.array([pull.sum(axis=2), pull.sum(axis=1)]) @ _SLIPS / weights
        moves = CELL * (self._chosen + slips - self._correlations.shape[1] // 2)[::-1]
        weighted = _ORIGINS.T * np.sqrt(weights)
        motion = np.eye(3)
        motion[:2] += cv2.solve(weighted @ _ORIGINS, weighted @ moves.T)[1].T  # weighted least squares
        return motion


def encode(field: Floats) -> Array:
    """A (6, 64, 64) field to its (6, 30, 30) int8 code."""
    return np.asarray(np.sign(field[CODE_CELLS]), np.int8)


def decode(code: Array) -> Floats:
    """A code spread back into a rough (6, 64, 64) field, for comparing two stored samples.

    It has unit RMS on usable skin, as a probe's has, so that their scores mean the same.
    """
    field = np.zeros((DIRECTIONS, CELLS, CELLS), np.float32)
    field[CODE_CELLS] = code
    tent = np.array([0.5, 1, 0.5], np.float32)
    spread = np.array([cv2.sepFilter2D(plane, -1, tent, tent) for plane in field])
    return np.asarray(spread * (2 * np.linalg.norm(field) / (np.linalg.norm(spread) + 1e-6)), np.float32)


class Verifier:
    """Holds a probe's (6, 64, 64) field, laid out for one search."""

    def __init__(self, field: Floats, search: PoseGrid) -> None:
        self._search = search
        self._span = span = 2 * search.reach + 2
        start = search.reach - 2
        padded = np.zeros((DIRECTIONS, 2 * CODE_SIDE + span, 2 * CODE_SIDE + span), np.float32)
        padded[:, start : start + CELLS, start : start + CELLS] = field
        direction, row, column = padded.strides
        self._points: Floats = np.ndarray(  # what each point of a code meets, at each shift
            (PATCHES, PATCHES, span - 1, span - 1, DIRECTIONS, PATCH, PATCH),
            np.float32,
            padded,
            strides=(2 * PATCH * row, 2 * PATCH * column, row, column, direction, 2 * row, 2 * column),
        )
        self._strips: Array = np.ndarray(  # one for each column of patches
            (PATCHES, CODE_SIDE + span // 2, PATCH, DIRECTIONS, 2),
            f"V{span * column}",  # a row of shifts is copied as one item
            padded,
            strides=(2 * PATCH * column, 2 * row, 2 * column, direction, row),
        )

    def correlations(self, codes: Array) -> Floats:
        """(n, patches, 2·reach + 1, 2·reach + 1): the mean product of each patch with the field at each shift.

        Only the columns of the windows are copied out, one strip at a time, which stays in the cache. Their rows are
        then a strided view that BLAS can read.
        """
        span, strip = self._span, np.empty_like(self._strips[0], order="C")
        pair, _, point, _ = strip.strides
        shape, strides = (PATCHES, span // 2, _PATCH_SIZE, 2 * span), (PATCH * pair, pair, point, _FLOAT_BYTES)
        windows: Floats = np.ndarray(shape, np.float32, strip, strides=strides)
        patches = codes.reshape(-1, DIRECTIONS, PATCHES, PATCH, PATCHES, PATCH).transpose(4, 2, 0, 3, 5, 1)
        weights = patches.reshape(PATCHES, PATCHES, 1, -1, _PATCH_SIZE) * np.float32(1 / _PATCH_SIZE)
        products = np.empty((len(codes), PATCHES, PATCHES, span // 2, 2 * span), np.float32)
        for column, out in enumerate(products.transpose(2, 1, 3, 0, 4)):
            strip[:] = self._strips[column]
            np.matmul(weights[column], windows, out=out)
        return products.reshape(len(codes), PATCHES**2, span, span)[..., :-1, :-1]

    def align(self, codes: Array) -> list[Alignment]:
        """The best pose of each of (n, 6, 30, 30) codes."""
        return [self._best_pose(own) for own in self.correlations(codes)]

    def rescore(self, code: Floats, alignment: Alignment) -> float:
        """What a changed code scores under the same pose, and with the same sidelobe. A search could only find more."""
        return self._peak(code, alignment) - (alignment.peak - alignment.score)

    def repetition(self, own: Array, alignment: Alignment) -> float:
        """What to take off a score if `own`, the code of another part of the probe's frame, fits the same pose.

        The picture then repeats, as through a mesh, at a period that may be too long for the search to find a sidelobe.
        """
        return _SIDELOBE_WEIGHT * max(self._peak(own, alignment) - _USUAL_REPEAT, 0)

    def _peak(self, code: Array, alignment: Alignment) -> float:
        rows, columns, is_searched = alignment.slips()
        points = self._points[*np.divmod(_EVERY_PATCH[:, None, None], PATCHES), rows, columns]
        patches = code.reshape(DIRECTIONS, PATCHES, PATCH, PATCHES, PATCH).transpose(1, 3, 0, 2, 4)
        products = points.reshape(PATCHES**2, -1, _PATCH_SIZE) @ patches.reshape(PATCHES**2, _PATCH_SIZE, 1)
        best = (products.reshape(is_searched.shape) * is_searched).max(axis=(1, 2)) / _PATCH_SIZE
        return float(np.maximum(best, _CHANCE).mean())

    def _best_pose(self, correlations: Floats) -> Alignment:
        """In bytes, and with the rows end to end, a pose is the sum of 25 short runs of memory."""
        search, side, shifts = self._search, self._search.side, self._span - 3
        rows, inside = correlations.reshape(PATCHES**2, -1), slice(search.margin, -search.margin)
        above_chance = cv2.addWeighted(rows, _STEPS, rows, 0, -_CHANCE * _STEPS, dtype=cv2.CV_8U)
        padded = np.zeros((PATCHES**2 + 1, side, side), np.uint8)  # a spare, for the last run to end in
        padded[:-1, inside, inside] = above_chance.reshape(correlations.shape)
        slipped = _most_of_three(_most_of_three(padded.ravel(), 1), side)
        runs: Array = np.ndarray((slipped.size - shifts * side, shifts * side), np.uint8, slipped, strides=(1, 1))
        sums = cv2.reduce(runs[search.starts].reshape(PATCHES**2, -1), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
        totals = sums.reshape(-1, shifts, side)[..., :shifts]
        pose, shift = divmod(int(totals.argmax()), shifts**2)
        row, column = divmod(shift, shifts)
        best, top = totals[pose], int(totals[pose, row, column])
        best[max(row - _NEAR, 0) : row + _NEAR + 1, max(column - _NEAR, 0) : column + _NEAR + 1] = 0
        peak, sidelobe = (_CHANCE + total / (_STEPS * PATCHES**2) for total in (top, int(best.max())))
        score = peak - _SIDELOBE_WEIGHT * max(sidelobe - _USUAL_SIDELOBE, 0)
        return Alignment(score, peak, correlations, search.corners[:, pose] + [[row], [column]] - search.margin)


def _most_of_three(values: Array, stride: int) -> Array:
    """Item i is the greatest of items i, i + stride and i + 2·stride."""
    return np.asarray(np.maximum(np.maximum(values[: -2 * stride], values[stride:-stride]), values[2 * stride :]))
