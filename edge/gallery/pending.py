"""The gallery together with palms that have passed but are not stored yet, so that the next is checked against both."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from edge.core.details import Changes
from edge.core.person import Person
from edge.gallery.gallery import Gallery
from edge.gallery.scan_index import ScanIndex
from edge.recognition import scan
from edge.recognition.arrays import Array
from edge.recognition.cascade import Palm
from edge.recognition.fixed_pattern import FixedPattern
from edge.recognition.template import Template
from firmware_bridge.frame import Modality


class PendingPalm(NamedTuple):
    person: Person
    templates: Sequence[Template]
    vector: Array
    changes: Changes


class PendingPalms:
    def __init__(self, gallery: Gallery) -> None:
        self.palms: list[PendingPalm] = []
        self._gallery = gallery
        self._indexes: dict[Modality, ScanIndex] = defaultdict(ScanIndex)

    def add(self, person: Person, templates: Sequence[Template], changes: Changes) -> None:
        vector = scan.palm_vector(templates)
        self._indexes[templates[0].modality].add([len(self.palms)], vector[None])
        self.palms.append(PendingPalm(person, templates, vector, changes))

    def count(self, modality: Modality) -> int:
        return self._gallery.count(modality) + len(self._indexes[modality])

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        """Pending palms have negative ids, which no stored palm has."""
        nearest = self._gallery.nearest(modality, queries, size)
        for similarity, position in self._indexes[modality].best(queries, size):
            person, templates, *_ = self.palms[position]
            nearest.append((similarity, Palm(-1 - position, person.id, tuple(templates))))
        nearest.sort(key=lambda pair: pair[0], reverse=True)
        return [palm for _, palm in nearest[:size]]

    def pattern(self, camera: str) -> FixedPattern | None:
        return self._gallery.pattern(camera)
