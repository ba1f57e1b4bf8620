"""The probabilistic neural network (PNN) that classifies LDP features, after Zhou and Wang 2018."""

import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.published.labels import Labels

SIGMA = 100.0  # the kernel's width, in χ² of raw counts
_ROWS_IN_CACHE = 128
_NEARLY_ZERO = np.float32(1e-9)  # stands for an empty bin


class PNN:
    """Holds (n, bins) counts with (n,) palm labels from 0 to P − 1."""

    def __init__(self, samples: Array, labels: Array) -> None:
        self._labels = Labels(labels)
        counts = samples[self._labels.order].astype(np.float32)
        self._ones = np.ones(counts.shape[1], np.float32)
        self._totals = counts @ self._ones
        self._reciprocals = _reciprocals(counts)

    def scores(self, probes: Array) -> Array:
        """(m, bins) counts to (m, P): the logarithm of the mean of exp(−χ²/σ) over each palm's samples."""
        labels = self._labels
        exponents = np.array([self._chi_square(probe) for probe in probes], np.float64) / -SIGMA
        peaks = np.maximum.reduceat(exponents, labels.starts, axis=1)
        sums = np.add.reduceat(np.exp(exponents - peaks[:, labels.sorted]), labels.starts, axis=1)
        return np.asarray(peaks + np.log(sums / labels.sizes))

    def _chi_square(self, probe: Array) -> Array:
        """To each sample w: Σ (x − w)²/(x + w), which is Σx + Σw − 4·Σ 1/(1/x + 1/w) in half the operations."""
        reciprocals = _reciprocals(probe.astype(np.float32))
        shared = []
        for start in range(0, len(self._totals), _ROWS_IN_CACHE):
            terms = self._reciprocals[start : start + _ROWS_IN_CACHE] + reciprocals
            shared.append(np.divide(1, terms, out=terms) @ self._ones)
        return np.asarray(self._totals + float(probe.sum()) - 4 * np.concatenate(shared))


def _reciprocals(counts: Floats) -> Floats:
    """Overwrites `counts`."""
    counts += _NEARLY_ZERO
    np.divide(1, counts, out=counts)
    return counts
