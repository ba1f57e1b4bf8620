"""Collaborative representation over three dictionaries, fused at the decision (Wang, Gai and Da 2020).

A dictionary A has one unit-length column a sample. A unit-length probe y is explained by all of them at once,

    x = (AᵀA + λ·I)⁻¹·Aᵀy = Aᵀ·(AAᵀ + λ·I)⁻¹·y,

and palm i's residual is what its own columns Aᵢ leave: ‖y − Aᵢxᵢ‖² = 1 − 2·xᵢᵀAᵢᵀy + xᵢᵀAᵢᵀAᵢxᵢ.
"""

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.labels import Labels

RIDGE = 0.01  # λ
WEIGHTS = (0.30, 0.35, 0.35)  # SIC, ST, MSMCC


class Collaborative:
    """Holds (n, 3, bins) counts with (n,) palm labels from 0 to P − 1."""

    def __init__(self, samples: Array, labels: Array) -> None:
        grouped = Labels(labels)
        self._dictionaries = [_Dictionary(samples[grouped.order, index], grouped) for index in range(len(WEIGHTS))]

    def residuals(self, probes: Array) -> Array:
        """(m, 3, bins) counts to (m, P, 3): each palm's residual in each dictionary."""
        return np.stack([each.residuals(probes[:, index]) for index, each in enumerate(self._dictionaries)], axis=-1)

    def scores(self, probes: Array, weights: Array | tuple[float, float, float] = WEIGHTS) -> Array:
        """(m, 3, bins) counts to (m, P): minus the weighted residuals. (3, k) weights give (m, P, k)."""
        return np.asarray(self.residuals(probes) @ -np.asarray(weights))


class _Dictionary:
    """Keeps raw counts, whose products are exact in float32, and scales to unit length in float64 afterwards."""

    def __init__(self, samples: Array, labels: Labels) -> None:
        self._labels = labels
        self._counts = counts = samples.astype(np.float32)
        self._scales = scales = _unit_scales(counts)
        self._is_dual = len(counts) > counts.shape[1]
        if self._is_dual:
            units = counts * scales[:, None]
            self._inverse = np.linalg.inv(_with_ridge(units.T @ units)).astype(np.float32)
        else:
            self._system = _with_ridge(counts @ counts.T * np.outer(scales, scales))
        # A palm's samples are adjacent, so every AᵢᵀAᵢ lies on the first few diagonals of AᵀA.
        self._diagonals = {
            gap: np.vecdot(counts[gap:], counts[:-gap])
            * (scales[gap:] * scales[:-gap])
            * (labels.sorted[gap:] == labels.sorted[:-gap])
            for gap in range(1, labels.sizes.max())
        }

    def residuals(self, probes: Array) -> Array:
        """(m, bins) counts to (m, P)."""
        overlaps, x = self._explain(probes.astype(np.float32))
        factors = x - 2 * overlaps
        for gap, diagonal in self._diagonals.items():
            factors[:, gap:] += 2 * diagonal * x[:, :-gap]
        squares = 1 + np.add.reduceat(x * factors, self._labels.starts, axis=1)
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    def _explain(self, probes: Array) -> tuple[Array, Array]:
        """Aᵀy and x, each (m, n)."""
        scales = np.outer(_unit_scales(probes), self._scales)
        overlaps = probes @ self._counts.T * scales
        if self._is_dual:
            return overlaps, probes @ self._inverse @ self._counts.T * scales
        return overlaps, np.linalg.solve(self._system, overlaps.T).T


def _unit_scales(counts: Array) -> Array:
    return np.asarray(1 / np.sqrt(np.vecdot(counts, counts).astype(np.float64)))


def _with_ridge(gram: Array) -> Array:
    gram[np.diag_indices_from(gram)] += RIDGE
    return gram
