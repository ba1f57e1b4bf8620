"""The surfaces that a height map is compared with, each fitted by least squares over its known cells.

Paper bends but does not stretch, so through every point of it runs a straight line. Either those lines lie side by
side (`from_bent`), or the sheet is flat between straight folds (`from_folded`). Each `from_` gives what is left over.
"""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander

from edge.recognition.arrays import Array
from edge.recognition.hand_check.height_map import HeightMap, averaged

CELLS = 16  # a side, of about 4 mm: wider than a crease

_BEND_DIRECTIONS = 30
_BEND_DEGREE = 8
_FAN_DEGREE = 2  # of the slope along the straight lines, so that they may fan out as a cone's do
_GENTLE_DEGREE = 4
_SHARP_FOLDS, _FURTHER_FOLDS = 6, 4
_FOLD_DIRECTIONS = 24
_FOLD_OFFSETS = np.linspace(-1.1, 1.1, 23)
_FOLD_RADIUS = 0.05  # in half widths of the RoI, as are all places here
_LEAST_SUPPORT = 0.4
_RIDGE = 1e-4
_ALONG = (np.arange(CELLS) + 0.5) * 2 / CELLS - 1
_PLACES = (_ALONG + 1j * _ALONG[:, None]).ravel()


class Surface:
    """A height map at 16×16 cells, row after row. All that it returns is 0 where the height is unknown."""

    def __init__(self, height_map: HeightMap) -> None:
        support = averaged(height_map.known, CELLS).ravel()
        self.known = support > _LEAST_SUPPORT
        heights = averaged(height_map.heights * height_map.known, CELLS).ravel() / np.maximum(support, _LEAST_SUPPORT)
        self._errors = _lamp_errors(height_map.lamps)
        self._flat = np.vstack([_polynomials(1), self._errors])
        self.heights: Array = self.from_smooth(1, heights * self.known)

    def rms(self, left_over: Array) -> float:
        return float(np.linalg.norm(left_over) / np.sqrt(np.count_nonzero(self.known)))

    def from_smooth(self, degree: int, heights: Array) -> Array:
        """From a polynomial in x and y."""
        return self._left_over(_polynomials(degree), heights)

    def from_flat(self) -> Array:
        return self._left_over(self._flat, self.heights)

    def from_bent(self) -> Array:
        """From f(u) + v·g(u), where v runs along the best of 30 directions and u across it."""
        errors = np.broadcast_to(self._errors, (_BEND_DIRECTIONS, *self._errors.shape))
        each = self._left_over(np.concatenate([_bends(), errors], axis=1), self.heights)
        return np.asarray(each[np.square(each).sum(axis=1).argmin()])

    def from_folded(self) -> Array:
        """From a plane with ten straight folds.

        The first six are sought on top of a gentle surface, where only their sharpness shows, and so lie true.
        """
        folds = _folds() * self.known
        sharp, _ = self._selected(_polynomials(_GENTLE_DEGREE), folds, _SHARP_FOLDS)
        return self._selected(np.vstack([self._flat, sharp]), folds, _FURTHER_FOLDS)[1]

    def _selected(self, basis: Array, folds: Array, count: int) -> tuple[Array, Array]:
        """The folds to add to a basis, each in turn the one that explains most, and what is then left over."""
        taken = np.linalg.qr((basis * self.known).T)[0].T
        left = self.heights - (taken @ self.heights) @ taken
        fresh = np.einsum("ij,ij->i", folds, folds) - np.square(folds @ taken.T).sum(axis=1)  # not yet in `taken`
        shared, chosen = folds @ left, []
        for _ in range(count):
            chosen.append(fold := folds[np.argmax(shared**2 / (np.maximum(fresh, 0) + 10 * _RIDGE))])
            fold = fold - (taken @ fold) @ taken
            fold /= np.linalg.norm(fold) + _RIDGE**2
            overlap, amount = folds @ fold, fold @ left
            left, shared, fresh = left - amount * fold, shared - amount * overlap, fresh - overlap**2
            taken = np.vstack([taken, fold])
        return np.array(chosen), left

    def _left_over(self, basis: Array, heights: Array) -> Array:
        """For (..., functions, 256)."""
        seen = basis * self.known
        normal = (seen @ seen.swapaxes(-1, -2)).astype(np.float64) + _RIDGE * np.eye(basis.shape[-2])
        weights = np.linalg.solve(normal, (seen @ heights)[..., None]).astype(np.float32)
        return np.asarray(heights - (weights.swapaxes(-1, -2) @ seen)[..., 0, :])


@cache
def _polynomials(degree: int) -> Array:
    x, y = (legvander(axis, degree).T for axis in (_PLACES.real, _PLACES.imag))
    return np.array([x[i] * y[j] for i in range(degree + 1) for j in range(degree + 1 - i)], np.float32)


def _lamp_errors(lamps: Array | None) -> Array:
    """What a flat sheet looks like at another distance, or with a sheen: a bowl, and a lobe towards each lamp."""
    if lamps is None:
        return np.empty((0, CELLS**2), np.float32)
    lobes = (_PLACES**3 * np.mean((lamps.conj() / np.abs(lamps).max()) ** 3)).real
    return np.array([np.abs(_PLACES) ** 2, lobes], np.float32)


@cache
def _bends() -> Array:
    bases = []
    for turned in _turned(_BEND_DIRECTIONS):
        across, along = legvander(turned.real / turned.real.max(), _BEND_DEGREE).T, turned.imag
        bases.append([*across, *across[: _FAN_DEGREE + 1] * along])
    return np.array(bases, np.float32)


@cache
def _folds() -> Array:
    across = _turned(_FOLD_DIRECTIONS).real[:, None] - _FOLD_OFFSETS[:, None]
    return np.asarray(np.hypot(across, _FOLD_RADIUS).reshape(-1, CELLS**2), np.float32)


def _turned(directions: int) -> Array:
    return np.asarray(_PLACES * np.exp(-1j * np.pi * np.arange(directions) / directions)[:, None])
