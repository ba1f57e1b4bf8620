"""Which stored samples belong to which palm."""

import numpy as np

from edge.recognition.arrays import Array


class Labels:
    """Groups samples by their labels 0 to P − 1. After `samples[order]`, palm p has `sizes[p]` rows at `starts[p]`."""

    def __init__(self, labels: Array) -> None:
        self.sizes = np.bincount(labels)
        if not self.sizes.size or not self.sizes.all():
            raise ValueError("every palm from 0 to the highest label needs a sample")
        self.order = np.argsort(labels, kind="stable")
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.sorted = np.asarray(labels)[self.order]
