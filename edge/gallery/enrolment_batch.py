"""The gallery together with palms that have passed but are not stored yet, so that the next is checked against both."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.core.palm import PackedPalm
from edge.gallery.gallery import Gallery
from edge.gallery.scan_index import ScanIndex
from edge.recognition.arrays import Array
from edge.recognition.matching.finalists import Palm
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.template import Template
from firmware_bridge.frame import Modality

Passed = Sequence[tuple[str, PackedPalm]]  # each with its owner


class EnrolmentBatch:
    def __init__(self, gallery: Gallery, passed: Passed = ()) -> None:
        self._gallery, self._passed = gallery, passed
        self._indexes: dict[str, ScanIndex] = defaultdict(ScanIndex)
        for modality in {palm.modality for _, palm in passed}:
            vectors = {place: palm.vector for place, (_, palm) in enumerate(passed) if palm.modality == modality}
            stacked = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(vectors), -1)
            self._indexes[modality].add(list(vectors), stacked)

    def count(self, modality: Modality) -> int:
        return self._gallery.count(modality) + len(self._indexes[modality])

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        """In full, or the person's own earlier samples would leave another owner far behind."""
        nearest = self._gallery.nearest(modality, queries, size, in_full=True)
        passed = self._indexes[modality].best(queries, size, in_full=True)
        nearest += [(score, self._palm(place)) for score, place in passed]
        nearest.sort(key=lambda pair: pair[0], reverse=True)
        return [palm for _, palm in nearest[:size]]

    def pattern(self, camera: str) -> FixedPattern | None:
        return self._gallery.pattern(camera)

    def _palm(self, place: int) -> Palm:
        """With a negative id, which no stored palm has."""
        person, palm = self._passed[place]
        return Palm(-1 - place, person, tuple(map(Template.from_bytes, palm.samples)))
