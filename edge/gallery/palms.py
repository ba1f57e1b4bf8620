"""Palms as bytes, for storing and sharing. `Gallery` is what searches them."""

import hashlib
import logging
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

from edge.core import limits
from edge.core.errors import StoreFault
from edge.gallery.cipher import Cipher
from edge.gallery.database import Database

DIGEST_BYTES = 16

Sample = Annotated[bytes, msgspec.Meta(max_length=limits.TEMPLATE_BYTES)]

log = logging.getLogger(__name__)


class PackedPalm(msgspec.Struct, frozen=True):
    """A palm's templates, and its scan vector."""

    modality: Literal["image", "depth"]
    vector: Sample
    samples: Annotated[tuple[Sample, ...], msgspec.Meta(min_length=1, max_length=limits.SAMPLES_A_PALM)]

    @property
    def digest(self) -> bytes:
        """What names the palm on every machine."""
        each = b"".join(hashlib.sha256(sample).digest() for sample in self.samples)
        return hashlib.sha256(each).digest()[:DIGEST_BYTES]


class StoredPalms:
    def __init__(self, database: Database, cipher: Cipher) -> None:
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

    def keep(self, person: str, is_wanted: Callable[[bytes], bool]) -> set[bytes]:
        """Erase the person's damaged palms and those whose digest is not wanted. Returns the digests left."""
        kept = set()
        for row, palm in self._read(person).items():
            if palm is not None and is_wanted(digest := palm.digest):
                kept.add(digest)
            else:
                self._database.erase("DELETE FROM palms WHERE id = ? RETURNING id", row)
        return kept

    def _read(self, person: str) -> dict[int, PackedPalm | None]:
        palms: dict[int, PackedPalm | None] = {}
        for row, modality, vector, samples in self._database.run(
            "SELECT id, modality, vector, templates FROM palms WHERE person = ? ORDER BY id", person
        ):
            try:
                vector = self._cipher.unseal(vector, ("vector", row, person, modality))
                samples = msgspec.msgpack.decode(self._cipher.unseal(samples, ("samples", row, person)))
                palms[row] = PackedPalm(modality, vector, tuple(samples))
            except StoreFault as fault:
                log.warning("%s", fault)
                palms[row] = None
        return palms
