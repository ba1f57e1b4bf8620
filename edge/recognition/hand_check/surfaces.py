"""The surfaces that a height map is compared with, each fitted by least squares over its known cells.

Paper bends but does not stretch, so through every point of it runs a straight line. Either those lines lie side by
side (`from_bent`), or the sheet is flat between straight folds (`from_folded`). Each `from_` gives what is left over.
"""

import math
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from edge.recognition.arrays import Array
from edge.recognition.hand_check.height_map import HeightMap, averaged

CELLS = 16  # a side, of about 4 mm: wider than a crease
SMOOTH_DEGREE = 8

_BEND_DIRECTIONS = 30
_BEND_DEGREE = 8
_FAN_DEGREE = 2  # of the slope along the straight lines, so that they may fan out as a cone's do
_PLANE, _GENTLE = 3, 15  # how many polynomials there are up to degree 1, and up to degree 4
_SHARP_FOLDS, _FURTHER_FOLDS = 6, 4
_FOLD_DIRECTIONS = 24
_FOLD_OFFSETS = np.linspace(-1.1, 1.1, 23)
_FOLD_RADIUS = 0.05  # in half widths of the RoI, as are all places here
_LEAST_SUPPORT = 0.4
_RIDGE = 1e-5
_ALONG = (np.arange(CELLS) + 0.5) * 2 / CELLS - 1
_PLACES = (_ALONG + 1j * _ALONG[:, None]).ravel()


class Surface:
    """A height map at 16×16 cells, row after row. All that it returns is 0 where the height is unknown."""

    def __init__(self, height_map: HeightMap) -> None:
        support = averaged(height_map.known, CELLS).ravel()
        self.known = support > _LEAST_SUPPORT
        self._weights = self.known.astype(np.float32)
        self._errors = _lamp_errors(height_map.lamps) * self._weights
        self._smooth, self._gentle_fresh, self._powers = _over(self.known.tobytes())
        self._flat = _orthonormal(np.concatenate([self._smooth[:_PLANE], self._errors]))
        heights = averaged(height_map.heights * height_map.known, CELLS).ravel() / np.maximum(support, _LEAST_SUPPORT)
        self.heights = _left_over(self._smooth[:_PLANE], heights * self._weights)

    def rms(self, left_over: Array) -> float:
        return math.sqrt(left_over @ left_over / np.count_nonzero(self.known))

    def smoothed(self, heights: Array) -> Array:
        """The nearest polynomial in x and y."""
        return np.asarray(self._smooth @ heights @ self._smooth)

    def from_flat(self) -> Array:
        return _left_over(self._flat, self.heights)

    def from_bent(self) -> Array:
        """From f(u) + v·g(u), where v runs along the best of 30 directions and u across it."""
        bends, extra = _bends(), np.concatenate([self._errors, self.heights[None]])
        size = bends.shape[1]
        sums = np.empty((len(bends), size + len(extra), size + len(extra)))  # of each function with each other
        unknown = bends[..., ~self.known]
        sums[:, :size, :size] = np.eye(size) - unknown @ unknown.swapaxes(1, 2)
        sums[:, :size, size:] = (bends.reshape(-1, CELLS**2) @ extra.T).reshape(len(bends), size, -1)
        sums[:, size:, :size], sums[:, size:, size:] = sums[:, :size, size:].swapaxes(1, 2), extra @ extra.T
        shared = sums[:, :-1, -1:]
        amounts = np.linalg.solve(sums[:, :-1, :-1] + _RIDGE * np.eye(shared.shape[1]), shared)
        best = (amounts * shared).sum(axis=(1, 2)).argmax()
        sheet = amounts[best, :, 0].astype(np.float32) @ np.concatenate([bends[best], self._errors])
        return np.asarray(self.heights - sheet * self._weights)

    def from_folded(self) -> Array:
        """From a plane with ten straight folds.

        The first six are sought on top of a gentle surface, where only their sharpness shows, and so lie true.
        """
        sharp, _ = self._selected(self._smooth[:_GENTLE], self._gentle_fresh, _SHARP_FOLDS)
        creased = _orthonormal(np.concatenate([self._flat, _folds()[sharp] * self._weights]))
        return self._selected(creased, _fresh(self._powers, creased), _FURTHER_FOLDS)[1]

    def _selected(self, basis: Array, fresh: Array, count: int) -> tuple[list[int], Array]:
        """The folds to add to an orthonormal basis, each in turn the one that explains most, and what is left over."""
        folds, left, chosen = _folds(), _left_over(basis, self.heights), []
        shared = folds @ left
        for _ in range(count):
            chosen.append(int((shared * shared / (np.abs(fresh) + _RIDGE)).argmax()))
            fold = _left_over(basis, folds[chosen[-1]] * self._weights)
            fold /= math.sqrt(fold @ fold) + _RIDGE
            overlap, amount = folds @ fold, fold @ left
            left, shared, fresh = left - amount * fold, shared - amount * overlap, fresh - overlap * overlap
            basis = np.concatenate([basis, fold[None]])
        return chosen, left


@lru_cache(maxsize=2)  # most palms have every cell known
def _over(known_cells: bytes) -> tuple[Array, Array, Array]:
    """Orthonormal polynomials by rising degree, and each fold's power: beyond the gentle ones, and in all."""
    weights = np.frombuffer(known_cells, bool).astype(np.float32)
    smooth, unknown = _orthonormal(_polynomials(SMOOTH_DEGREE) * weights), _folds()[:, weights == 0]
    powers = 1 - np.einsum("ij,ij->i", unknown, unknown)
    return smooth, _fresh(powers, smooth[:_GENTLE]), powers


def _fresh(powers: Array, basis: Array) -> Array:
    """How much of each fold's power an orthonormal basis does not hold."""
    overlaps = _folds() @ basis.T
    return np.asarray(powers - np.einsum("ij,ij->i", overlaps, overlaps))


def _left_over(basis: Array, heights: Array) -> Array:
    return np.asarray(heights - basis @ heights @ basis)


def _orthonormal(functions: Array) -> Array:
    """Gram-Schmidt over the rows, in order, by Cholesky's factor."""
    rows = functions.astype(np.float64)
    factor = np.linalg.cholesky(rows @ rows.T + _RIDGE**2 * np.eye(len(rows)))
    return np.asarray(cv2.invert(factor)[1] @ rows, np.float32)


@cache
def _polynomials(degree: int) -> Array:
    x, y = (legvander(axis, degree).T for axis in (_PLACES.real, _PLACES.imag))
    return np.array([x[i] * y[total - i] for total in range(degree + 1) for i in range(total + 1)], np.float32)


def _lamp_errors(lamps: Array | None) -> Array:
    """What a flat sheet looks like at another distance, or with a sheen: a bowl, and a lobe towards each lamp."""
    if lamps is None:
        return np.empty((0, CELLS**2), np.float32)
    lobes = (_PLACES * _PLACES * _PLACES * np.exp(-1j * np.angle((lamps**3).sum()))).real
    return np.array([np.abs(_PLACES) ** 2, lobes], np.float32)


@cache
def _bends() -> Array:
    bases = []
    for turned in _turned(_BEND_DIRECTIONS):
        across, along = legvander(turned.real / turned.real.max(), _BEND_DEGREE).T, turned.imag
        bases.append(_orthonormal(np.array([*across, *across[: _FAN_DEGREE + 1] * along])))
    return np.array(bases, np.float32)


@cache
def _folds() -> Array:
    """Each of unit length, with its plane taken off."""
    across = _turned(_FOLD_DIRECTIONS).real[:, None] - _FOLD_OFFSETS[:, None]
    folds, plane = np.hypot(across, _FOLD_RADIUS).reshape(-1, CELLS**2), _orthonormal(_polynomials(1))
    folds -= folds @ plane.T @ plane
    return np.asarray(folds / np.linalg.norm(folds, axis=1, keepdims=True), np.float32)


def _turned(directions: int) -> Array:
    return np.asarray(_PLACES * np.exp(-1j * np.pi * np.arange(directions) / directions)[:, None])
