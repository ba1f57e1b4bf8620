"""The gallery together with palms that have passed but are not stored yet, so that the next is checked against both."""

from collections import defaultdict
from collections.abc import Sequence

from edge.gallery.gallery import Gallery
from edge.gallery.scan_index import ScanIndex
from edge.recognition.arrays import Array
from edge.recognition.matching.cascade import Palm
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.template import Template, palm_vector
from firmware_bridge.frame import Modality


class EnrolmentBatch:
    def __init__(self, gallery: Gallery) -> None:
        self._palms: list[Palm] = []  # with negative ids, which no stored palm has
        self._gallery = gallery
        self._indexes: dict[Modality, ScanIndex] = defaultdict(ScanIndex)

    def add(self, person: str, templates: Sequence[Template]) -> None:
        self._indexes[templates[0].modality].add([len(self._palms)], palm_vector(templates)[None])
        self._palms.append(Palm(-1 - len(self._palms), person, tuple(templates)))

    def count(self, modality: Modality) -> int:
        return self._gallery.count(modality) + len(self._indexes[modality])

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        nearest = self._gallery.nearest(modality, queries, size)
        nearest += [(score, self._palms[place]) for score, place in self._indexes[modality].best(queries, size)]
        nearest.sort(key=lambda pair: pair[0], reverse=True)
        return [palm for _, palm in nearest[:size]]

    def pattern(self, camera: str) -> FixedPattern | None:
        return self._gallery.pattern(camera)
