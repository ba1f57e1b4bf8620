"""The enrolled palms, as the cascade searches them: scan vectors in RAM, templates decrypted on demand."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from edge.core.errors import StoreFault
from edge.core.reasons import Reason
from edge.gallery.database import PAGE_ROWS
from edge.gallery.packing import pack
from edge.gallery.scan_index import ScanIndex
from edge.gallery.store import Store
from edge.recognition.arrays import Array
from edge.recognition.cascade import Palm
from edge.recognition.fixed_pattern import FixedPattern
from edge.recognition.scan import SCAN_SIZE
from edge.recognition.template import Template
from firmware_bridge.frame import Modality

log = logging.getLogger(__name__)


class Gallery:
    """Every search first catches up with changes to the store, whichever process made them.

    A palm whose row is damaged matches nobody. It is reported once, and listed in `damaged`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.damaged: set[int] = set()
        self._database = store.database
        self._cipher = store.cipher
        self._indexes: dict[str, ScanIndex] = defaultdict(ScanIndex)
        self._patterns: dict[str, FixedPattern | None] = {}
        self._revision: int | None = None
        self._rollbacks = self._database.rollbacks

    def count(self, modality: Modality) -> int:
        self.refresh()
        return len(self._indexes[modality])

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        return [palm for _, palm in self.nearest(modality, queries, size)]

    def nearest(self, modality: Modality, queries: Array, size: int) -> list[tuple[float, Palm]]:
        """The shortlist, with each palm's scan similarity."""
        best = self.scan(modality, queries, size)
        palms = self.read_palms([palm for _, palm in best])
        return [(similarity, palms[palm]) for similarity, palm in best if palm in palms]

    def scan(self, modality: Modality, queries: Array, size: int) -> list[tuple[float, int]]:
        """The same with only each palm's id, which needs nothing to be read or decrypted."""
        self.refresh()
        return self._indexes[modality].best(queries, size)

    def pattern(self, camera: str) -> FixedPattern | None:
        self.refresh()
        if camera not in self._patterns:
            sealed = self._database.value("SELECT pattern FROM patterns WHERE camera = ?", camera)
            if sealed is None:
                return None
            self._patterns[camera] = FixedPattern.from_bytes(self._cipher.unseal(sealed, ("pattern", camera)))
        return self._patterns[camera]

    def set_pattern(self, camera: str, pattern: FixedPattern) -> None:
        sealed = self._cipher.seal(pattern.to_bytes(), ("pattern", camera))
        self._database.run("INSERT OR REPLACE INTO patterns VALUES (?, ?)", camera, sealed)

    def add_palm(self, person: str, templates: Sequence[Template], vector: Array) -> int:
        """Store a palm of a stored person, with its scan vector and no checks: `Enrolment` makes those."""
        return self.store.palms.add(person, pack(templates, vector))

    def erase_palms(self, person: str) -> None:
        self._database.erase("DELETE FROM palms WHERE person = ? RETURNING id", person)

    def refresh(self) -> None:
        """Catch up with the store: one small read if nothing has changed.

        A change that lands meanwhile may be applied now and again next time, which does no harm.
        """
        revision = self.store.revision()
        known = self._revision if self._rollbacks == self._database.rollbacks else None
        if revision == known:
            return
        self._revision = None  # a failure part of the way must not pass for being up to date
        self._patterns.clear()
        if known is None or not self._follow(known):
            self._load()
        self._revision, self._rollbacks = revision, self._database.rollbacks

    def _follow(self, known: int) -> bool:
        """Apply the changes after revision `known`. False if the feed no longer reaches back so far."""
        changes = self._database.run(
            """SELECT revision, palm, person, modality, vector FROM changes LEFT JOIN palms ON palms.id = palm
               WHERE revision > ? ORDER BY revision""",
            known,
        )
        if not changes or changes[0][0] != known + 1:
            return False
        changed = {row[1]: row[1:] for row in changes if row[1] is not None}
        for index in self._indexes.values():
            index.discard(changed)
        self.damaged -= changed.keys()
        self._index([row for row in changed.values() if row[1] is not None])
        return True

    def _load(self) -> None:
        self._indexes.clear()
        self.damaged = set(filter(self.store.people.owner, self.damaged))
        after = loaded = 0
        revision = self.store.revision()
        while rows := self._database.run(
            "SELECT id, person, modality, vector FROM palms WHERE id > ? ORDER BY id LIMIT ?", after, PAGE_ROWS
        ):
            self._index(rows)
            after, loaded = rows[-1][0], loaded + len(rows)
        listed = self._database.value("SELECT count(*) FROM palms INDEXED BY palms_by_person WHERE person >= ''")
        if loaded < listed and revision == self.store.revision():  # a damaged page can read as a shorter one
            raise StoreFault(Reason.STORE_DAMAGED, f"only {loaded} of {listed} palms are in {self._database.path}")

    def _index(self, rows: Sequence[Any]) -> None:
        vectors: dict[str, dict[int, bytes]] = defaultdict(dict)
        for palm, person, modality, sealed in rows:
            try:
                vector = self._cipher.unseal(sealed, ("vector", palm, person, modality))
            except StoreFault as fault:
                self._report(palm, fault)
            else:
                vectors[modality][palm] = vector
        for modality, by_palm in vectors.items():
            stacked = np.frombuffer(b"".join(by_palm.values()), np.int8).reshape(len(by_palm), SCAN_SIZE)
            self._indexes[modality].add(list(by_palm), stacked)

    def read_palms(self, ids: Sequence[int]) -> dict[int, Palm]:
        marks = ",".join("?" * len(ids))
        palms = {}
        for palm, person, sealed in self._database.run(
            f"SELECT id, person, templates FROM palms WHERE id IN ({marks})", *ids
        ):
            try:
                samples = msgspec.msgpack.decode(self._cipher.unseal(sealed, ("samples", palm, person)))
            except StoreFault as fault:
                self._report(palm, fault)
            else:
                palms[palm] = Palm(palm, person, tuple(map(Template.from_bytes, samples)))
        return palms

    def _report(self, palm: int, fault: StoreFault) -> None:
        if palm not in self.damaged:
            self.damaged.add(palm)
            log.warning("%s; that palm matches nobody until it is enrolled again with --replace", fault)
