"""A palm as it is stored and shared. `edge.gallery.packing` turns it into templates and back."""

import hashlib
from typing import Annotated, Literal

import msgspec

from edge.core import limits

DIGEST_BYTES = 16

Sample = Annotated[bytes, msgspec.Meta(max_length=limits.TEMPLATE_BYTES)]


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
