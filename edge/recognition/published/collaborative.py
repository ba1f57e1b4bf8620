"""Collaborative representation over three dictionaries, fused at the decision (Wang, Gai and Da 2020).

A dictionary A has one unit-length column a sample. A unit-length probe y is explained by all of them at once,

    x = (AᵀA + λ·I)⁻¹·Aᵀy = Aᵀ·(AAᵀ + λ·I)⁻¹·y,

and palm i's residual is what its own columns Aᵢ leave: ‖y − Aᵢxᵢ‖² = 1 − 2·xᵢᵀAᵢᵀy + xᵢᵀAᵢᵀAᵢxᵢ.
"""

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.published.fusion import BLOCK
from edge.recognition.published.labels import Labels
from palmgate_models import runtime

RIDGE = 0.01  # λ
WEIGHTS = (0.30, 0.35, 0.35)  # SIC, ST, MSMCC

_MIDDLE = BLOCK**2 // 2  # of a count's range
_BASE = (2**15 - 1) // (2 * _MIDDLE) + 1  # with larger digits, AVX2's uint8 × int8 could saturate
_TINY = 1e-20


class Collaborative:
    """Holds (n, 3, bins) counts from 0 to 144, with (n,) palm labels from 0 to P − 1.

    The products of raw counts are exact, so they are scaled to unit length only afterwards, in float64.
    """

    def __init__(self, samples: Array, labels: Array) -> None:
        self._labels = grouped = Labels(labels)
        counts = samples[grouped.order].swapaxes(0, 1).astype(np.float32, order="C")
        scales = _unit_scales(counts)
        self._system = (_Dual if len(samples) > samples.shape[2] else _Primal)(counts, scales)
        # A palm's samples are adjacent, so every AᵢᵀAᵢ lies on the first few diagonals of AᵀA.
        self._diagonals = {
            gap: np.vecdot(counts[:, gap:], counts[:, :-gap])
            * (scales[:, gap:] * scales[:, :-gap])
            * (grouped.sorted[gap:] == grouped.sorted[:-gap])
            for gap in range(1, grouped.sizes.max())
        }

    def residuals(self, probes: Array) -> Array:
        """(m, 3, bins) counts to (m, P, 3): each palm's residual in each dictionary."""
        size = self._system.PROBES_AT_ONCE
        return np.concatenate([self._residuals(probes[start : start + size]) for start in range(0, len(probes), size)])

    def scores(self, probes: Array, weights: Array | tuple[float, float, float] = WEIGHTS) -> Array:
        """(m, 3, bins) counts to (m, P): minus the weighted residuals. (3, k) weights give (m, P, k)."""
        return np.asarray(self.residuals(probes) @ -np.asarray(weights))

    def _residuals(self, probes: Array) -> Array:
        counts = probes.swapaxes(0, 1).astype(np.float32, order="C")
        overlaps, x = self._system.explain(counts)
        factors = x - 2 * overlaps
        for gap, diagonal in self._diagonals.items():
            factors[..., gap:] += 2 * diagonal[:, None] * x[..., :-gap]
        sums = np.add.reduceat(x * factors, self._labels.starts, axis=2)
        squares = 1 + sums * _unit_scales(counts)[..., None] ** 2
        return np.asarray(np.sqrt(np.maximum(squares, 0)).transpose(1, 2, 0))


class _Primal:
    """For fewer samples than bins, as on a shortlist: (3, n, bins) counts, and (3, n) scales to unit length."""

    PROBES_AT_ONCE = 256  # they share one factorisation

    def __init__(self, counts: Array, scales: Array) -> None:
        self._columns, self._scales = counts.mT, scales[:, None]
        self._gram = counts @ counts.mT * (self._scales * self._scales.mT) + RIDGE * np.eye(counts.shape[1])

    def explain(self, probes: Array) -> tuple[Array, Array]:
        """(3, m, bins) counts y to Aᵀy and x, each (3, m, n)."""
        overlaps = probes @ self._columns * self._scales
        return overlaps, np.linalg.solve(self._gram, overlaps.mT).mT


class _Dual:
    """The same for many samples. Reading them is then most of the work, so they stay bytes and are read once."""

    PROBES_AT_ONCE = 16  # each takes some 300 bytes a sample

    def __init__(self, counts: Array, scales: Array) -> None:
        self._columns, self._scales = (counts.mT - _MIDDLE).astype(np.int8, order="C"), scales[:, None]
        units = (each * scale[:, None] for each, scale in zip(counts, scales, strict=True))
        ridge = RIDGE * np.eye(counts.shape[2])
        self._inverses = np.array([np.linalg.inv(each.T @ each + ridge) for each in units], np.float32)
        self._totals = counts.sum(axis=2, dtype=float)[:, None]

    def explain(self, probes: Array) -> tuple[Array, Array]:
        """(AAᵀ + λ·I)⁻¹·y goes into the product as least + step · three digits, about as exact as float32."""
        solved = (probes @ self._inverses).astype(np.float64)
        least = solved.min(axis=2, keepdims=True)
        step = (solved.max(axis=2, keepdims=True) - least) / (_BASE**3 - 1) + _TINY
        upper, low = np.divmod(np.rint((solved - least) / step).astype(np.int32), _BASE)
        rows = np.concatenate([probes, *np.divmod(upper, _BASE), low], axis=1).astype(np.uint8)
        products = runtime.products(rows, self._columns)
        overlaps, *digits = np.split(products + _MIDDLE * rows.sum(axis=2, keepdims=True, dtype=float), 4, axis=1)
        steps = (digits[0] * _BASE + digits[1]) * _BASE + digits[2]
        return overlaps * self._scales, (step * steps + least * self._totals) * self._scales


def _unit_scales(counts: Array) -> Array:
    return np.asarray(1 / np.sqrt(np.vecdot(counts, counts).astype(np.float64) + _TINY))
