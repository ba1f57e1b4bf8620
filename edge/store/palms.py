"""Palms and fixed patterns as bytes, and the feed of changes to them. `Gallery` is what searches them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import msgspec

from edge.core.errors import StoreFault
from edge.core.palm import PackedPalm
from edge.core.reasons import Fault
from edge.store.cipher import Cipher, Place
from edge.store.database import PAGE_ROWS, Database

Vectors = dict[str, dict[int, bytes]]  # by modality, then by palm

log = logging.getLogger(__name__)


class StoredPalms:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self.damaged: set[int] = set()  # palms that were found not to decrypt. Each is reported once, and left out
        self._database = database
        self._cipher = cipher

    def add(self, person: str, palm: PackedPalm) -> int:
        with self._database.transaction():
            row = 1 + int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'palms'") or 0)
            self._database.run(
                "INSERT INTO palms VALUES (?, ?, ?, ?, ?, ?)",
                row,
                person,
                palm.modality,
                len(palm.samples),
                self._cipher.seal(palm.vector, ("vector", row, person, palm.modality)),
                self._cipher.seal(msgspec.msgpack.encode(palm.samples), ("samples", row, person)),
            )
        return row

    def of(self, person: str) -> list[PackedPalm]:
        """Oldest first, less any that is damaged."""
        return [palm for palm in self._read(person).values() if palm is not None]

    def ids_of(self, person: str, modality: str) -> list[int]:
        rows = self._database.run("SELECT id FROM palms WHERE person = ? AND modality = ?", person, str(modality))
        return [palm for (palm,) in rows]

    def listed(self, person: str) -> list[tuple[int, str, int]]:
        """Each palm's number, modality and count of samples."""
        return list(
            self._database.run("SELECT id, modality, sample_count FROM palms WHERE person = ? ORDER BY id", person)
        )

    def erase_one(self, palm: int) -> None:
        self._database.erase("DELETE FROM palms WHERE id = ? RETURNING id", palm)

    def count_of(self, person: str) -> int:
        """Including damaged ones, which `of` leaves out."""
        return int(self._database.value("SELECT count(*) FROM palms WHERE person = ?", person))

    def keep(self, person: str, is_wanted: Callable[[bytes], bool]) -> set[bytes]:
        """Erase the person's damaged palms and those whose digest is not wanted. Returns the digests left."""
        kept = set()
        for row, palm in self._read(person).items():
            if palm is not None and is_wanted(digest := palm.digest):
                kept.add(digest)
            else:
                self._database.erase("DELETE FROM palms WHERE id = ? RETURNING id", row)
        return kept

    def erase(self, person: str) -> None:
        self._database.erase("DELETE FROM palms WHERE person = ? RETURNING id", person)

    def revision(self) -> int:
        """A number that grows with every palm added or erased and every fixed pattern stored."""
        return self._database.value("SELECT max(revision) FROM changes") or 0

    def changed_since(self, revision: int) -> set[int] | None:
        """The palms added or erased. None if the feed no longer reaches back so far."""
        changes = self._database.run("SELECT * FROM changes WHERE revision > ? ORDER BY revision", revision)
        return {palm for _, palm in changes} - {None} if changes and changes[0][0] == revision + 1 else None

    def vectors(self, palms: Collection[int] | None = None) -> Iterator[Vectors]:
        """The scan vectors of these palms, or of all, a page at a time."""
        select = "SELECT id, person, modality, vector FROM palms WHERE"
        if palms is not None:
            yield self._vectors(self._database.run(f"{select} id IN ({','.join('?' * len(palms))})", *palms))
            return
        after, loaded, revision = 0, 0, self.revision()
        while rows := self._database.run(f"{select} id > ? ORDER BY id LIMIT ?", after, PAGE_ROWS):
            yield self._vectors(rows)
            after, loaded = rows[-1][0], loaded + len(rows)
        listed = self._database.value("SELECT count(*) FROM palms INDEXED BY palms_by_person WHERE person >= ''")
        if loaded < listed and revision == self.revision():  # a damaged page can read as a shorter one
            raise StoreFault(Fault.STORE_DAMAGED, f"only {loaded} of {listed} palms are in {self._database.path}")

    def samples(self, palms: Collection[int]) -> Iterator[tuple[int, str, list[bytes]]]:
        """Each palm with its owner and its templates."""
        select = f"SELECT id, person, templates FROM palms WHERE id IN ({','.join('?' * len(palms))})"
        for palm, person, sealed in self._database.run(select, *palms):
            if samples := self._unseal(palm, sealed, ("samples", palm, person)):
                yield palm, person, msgspec.msgpack.decode(samples)

    def cameras(self) -> list[str]:
        """Those that have a fixed pattern."""
        return [camera for (camera,) in self._database.run("SELECT camera FROM patterns")]

    def pattern(self, camera: str) -> bytes | None:
        sealed = self._database.value("SELECT pattern FROM patterns WHERE camera = ?", camera)
        return None if sealed is None else self._cipher.unseal(sealed, ("pattern", camera))

    def set_pattern(self, camera: str, pattern: bytes) -> None:
        sealed = self._cipher.seal(pattern, ("pattern", camera))
        self._database.run("INSERT OR REPLACE INTO patterns VALUES (?, ?)", camera, sealed)

    def _vectors(self, rows: Sequence[Any]) -> Vectors:
        vectors: Vectors = defaultdict(dict)
        for palm, person, modality, sealed in rows:
            if vector := self._unseal(palm, sealed, ("vector", palm, person, modality)):
                vectors[modality][palm] = vector
        return vectors

    def _unseal(self, palm: int, sealed: bytes, place: Place) -> bytes | None:
        try:
            return self._cipher.unseal(sealed, place)
        except StoreFault as fault:
            if palm not in self.damaged:
                self.damaged.add(palm)
                log.warning("%s; that palm matches nobody until it is enrolled again with --replace", fault)
            return None

    def _read(self, person: str) -> dict[int, PackedPalm | None]:
        palms: dict[int, PackedPalm | None] = {}
        for row, modality, vector, samples in self._database.run(
            "SELECT id, modality, vector, templates FROM palms WHERE person = ? ORDER BY id", person
        ):
            vector = self._unseal(row, vector, ("vector", row, person, modality))
            samples = self._unseal(row, samples, ("samples", row, person))
            palms[row] = (
                PackedPalm(modality, vector, tuple(msgspec.msgpack.decode(samples))) if vector and samples else None
            )
        return palms
