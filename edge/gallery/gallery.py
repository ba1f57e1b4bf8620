"""The enrolled palms, as the cascade searches them: scan vectors in RAM, templates decrypted on demand."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.gallery.scan_index import ScanIndex
from edge.recognition.arrays import Array
from edge.recognition.matching.finalists import Palm
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.scan import SCAN_SIZE
from edge.recognition.matching.template import Template
from edge.store.store import Store
from firmware_bridge.frame import Modality


class Gallery:
    """Every search first catches up with changes to the store, whichever process made them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._database = store.database
        self._palms = store.palms
        self._indexes: dict[str, ScanIndex] = defaultdict(ScanIndex)
        self._patterns: dict[str, FixedPattern | None] = {}
        self._revision: int | None = None
        self._rollbacks = self._database.rollbacks

    def count(self, modality: Modality) -> int:
        self.refresh()
        return len(self._indexes[modality])

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        return [palm for _, palm in self.nearest(modality, queries, size)]

    def nearest(
        self, modality: Modality, queries: Array, size: int, *, in_full: bool = False
    ) -> list[tuple[float, Palm]]:
        """The shortlist, with each palm's scan similarity. `in_full` is as for `ScanIndex.best`."""
        best = self.scan(modality, queries, size, in_full=in_full)
        palms = self.read_palms([palm for _, palm in best])
        return [(similarity, palms[palm]) for similarity, palm in best if palm in palms]

    def scan(self, modality: Modality, queries: Array, size: int, *, in_full: bool = False) -> list[tuple[float, int]]:
        """The same with only each palm's id, which needs nothing to be read or decrypted."""
        self.refresh()
        return self._indexes[modality].best(queries, size, in_full=in_full)

    def pattern(self, camera: str) -> FixedPattern | None:
        self.refresh()
        if camera not in self._patterns:
            stored = self._palms.pattern(camera)
            self._patterns[camera] = None if stored is None else FixedPattern.from_bytes(stored)
        return self._patterns[camera]

    def set_pattern(self, camera: str, pattern: FixedPattern) -> None:
        self._palms.set_pattern(camera, pattern.to_bytes())

    def refresh(self) -> None:
        """Catch up with the store: one small read if nothing has changed.

        A change that lands meanwhile may be applied now and again next time, which does no harm.
        """
        revision = self._palms.revision()
        known = self._revision if self._rollbacks == self._database.rollbacks else None
        if revision == known:
            return
        self._revision = None  # a failure part of the way must not pass for being up to date
        self._patterns.clear()
        changed = None if known is None else self._palms.changed_since(known)
        if changed is None:
            self._indexes.clear()
        for index in self._indexes.values():
            index.discard(changed or ())
        self._palms.damaged = set(filter(self.store.people.owner, self._palms.damaged))
        for page in self._palms.vectors(changed):
            for modality, vectors in page.items():
                stacked = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(vectors), SCAN_SIZE)
                self._indexes[modality].add(list(vectors), stacked)
        self._revision, self._rollbacks = revision, self._database.rollbacks

    def read_palms(self, ids: Sequence[int]) -> dict[int, Palm]:
        return {
            palm: Palm(palm, person, tuple(map(Template.from_bytes, samples)))
            for palm, person, samples in self._palms.samples(ids)
        }
