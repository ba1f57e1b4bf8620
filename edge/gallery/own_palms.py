"""One person's palms, as the cascade searches them once a card has said who it should be."""

from collections.abc import Sequence

from edge.gallery.gallery import Gallery
from edge.recognition.arrays import Array
from edge.recognition.matching.finalists import Palm
from edge.recognition.matching.fixed_pattern import FixedPattern
from firmware_bridge.frame import Modality


class OwnPalms:
    def __init__(self, gallery: Gallery, person: str) -> None:
        self._gallery, self._person = gallery, person

    def count(self, modality: Modality) -> int:
        """Not 0 while the gallery has that kind, or a person with no depth palm could be shown with anybody's depth."""
        return len(self._gallery.store.palms.ids_of(self._person, modality)) or min(self._gallery.count(modality), 1)

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        return [*self._gallery.read_palms(self._gallery.store.palms.ids_of(self._person, modality)).values()]

    def pattern(self, camera: str) -> FixedPattern | None:
        return self._gallery.pattern(camera)
