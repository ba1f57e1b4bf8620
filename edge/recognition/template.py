"""What the gallery keeps of one sample. It holds no picture."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.core.errors import PalmgateError
from edge.recognition import published, scan
from edge.recognition.arrays import Array
from edge.recognition.fixed_pattern import SHADE_SHAPE, shade, to_sensor
from edge.recognition.fusion import FUSION_SHAPE
from edge.recognition.hand import Hand
from edge.recognition.ldp import LDP_LENGTH
from edge.recognition.line_field import LineField
from edge.recognition.verifier import CODE_SHAPE, CODE_SIDE, encode
from firmware_bridge.frame import Modality

FEATURE_VERSION = 1

_MODALITIES = (Modality.IMAGE, Modality.DEPTH)
_COUNTS = {Modality.IMAGE: (LDP_LENGTH,), Modality.DEPTH: FUSION_SHAPE}
_MOST_COUNT = 255  # a rare LDP code fills more of its block than this only where there is no texture
# Feature version, modality, placement, shade, the code's signs, its mask, and the length of the deflated sketch.
_HEAD = struct.Struct(f"<BB36s{2 * np.prod(SHADE_SHAPE)}s{np.prod(CODE_SHAPE) // 8}s{-(-(CODE_SIDE**2) // 8)}sH")


@dataclass(frozen=True, eq=False)
class Template:
    """Parts are unpacked when first used: most shortlisted samples need only their counts."""

    _data: bytes

    @classmethod
    def of(cls, hand: Hand, field: LineField) -> "Template":
        code = encode(field.fine)
        sketch = _deflate(scan.sketch(field))
        head = _HEAD.pack(
            FEATURE_VERSION,
            _MODALITIES.index(field.roi.modality),
            to_sensor(hand, field.roi.placement).astype("<f4").tobytes(),
            shade(field).astype("<f2").tobytes(),
            np.packbits(code > 0).tobytes(),
            np.packbits(code.any(axis=0)).tobytes(),
            len(sketch),
        )
        return cls(head + sketch + _deflate(np.minimum(published.features(field.roi), _MOST_COUNT).astype(np.uint8)))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        if len(data) < _HEAD.size or data[1] >= len(_MODALITIES):
            raise PalmgateError("a template is damaged")
        if data[0] != FEATURE_VERSION:
            raise PalmgateError(f"a template has feature version {data[0]}, which this release cannot match")
        return cls(data)

    def to_bytes(self) -> bytes:
        return self._data

    @property
    def modality(self) -> Modality:
        return _MODALITIES[self._data[1]]

    @property
    def placement(self) -> Array:
        """3×3, from the RoI to sensor coordinates."""
        return np.frombuffer(_HEAD.unpack_from(self._data)[2], "<f4").reshape(3, 3).astype(np.float64)

    @property
    def shade(self) -> Array:
        return np.frombuffer(_HEAD.unpack_from(self._data)[3], "<f2").reshape(SHADE_SHAPE)

    @cached_property
    def code(self) -> Array:
        signs, mask = (np.unpackbits(np.frombuffer(bits, np.uint8)) for bits in _HEAD.unpack_from(self._data)[4:6])
        usable = mask[: CODE_SIDE**2].reshape(CODE_SIDE, CODE_SIDE)
        return np.asarray((2 * signs.view(np.int8).reshape(CODE_SHAPE) - 1) * usable.view(np.int8))

    @property
    def sketch(self) -> Array:
        return _inflate(self._data[_HEAD.size : self._counts_start], (scan.SCAN_SIZE,)).view(np.int8)

    @property
    def counts(self) -> Array:
        """The published method's features."""
        return _inflate(self._data[self._counts_start :], _COUNTS[self.modality])

    @property
    def _counts_start(self) -> int:
        return _HEAD.size + int(_HEAD.unpack_from(self._data)[-1])


def _deflate(values: Array) -> bytes:
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=zlib.Z_HUFFMAN_ONLY)
    return deflater.compress(values.tobytes()) + deflater.flush()


def _inflate(data: bytes, shape: tuple[int, ...]) -> Array:
    try:
        values = zlib.decompressobj(wbits=-zlib.MAX_WBITS).decompress(data, int(np.prod(shape)))
        return np.frombuffer(values, np.uint8).reshape(shape)
    except (zlib.error, ValueError) as error:
        raise PalmgateError("a template is damaged") from error
