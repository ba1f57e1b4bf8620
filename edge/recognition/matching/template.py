"""What the gallery keeps of one sample: a record of fixed size, with no picture in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.core.errors import PalmgateError
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.hand import Hand
from edge.recognition.matching import scan
from edge.recognition.matching.fixed_pattern import SHADE_SHAPE, shade, to_sensor
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.verifier import CODE_SHAPE, CODE_SIDE, encode
from edge.recognition.published import methods
from edge.recognition.published.fusion import FUSION_SHAPE
from edge.recognition.published.ldp import LDP_LENGTH
from edge.recognition.relief import Relief
from firmware_bridge.frame import Modality

FEATURE_VERSION = 1

_MODALITIES = (Modality.IMAGE, Modality.DEPTH)
_COUNTS = {Modality.IMAGE: (LDP_LENGTH,), Modality.DEPTH: FUSION_SHAPE}
_LAYOUTS = {
    modality: np.dtype(
        [
            ("version", "u1"),
            ("modality", "u1"),
            ("placement", "<f4", (3, 3)),
            ("shade", "<f2", SHADE_SHAPE),
            ("signs", "u1", math.prod(CODE_SHAPE) // 8),
            ("usable", "u1", math.ceil(CODE_SIDE**2 / 8)),
            ("sketch", "u1", scan.SCAN_SIZE // 2),
            ("counts", "u1", math.prod(shape) // 2),
        ]
    )
    for modality, shape in _COUNTS.items()
}
# Sketches and counts take four bits a number. A count is kept as its square root, which errs less than chance does.
_NIBBLES = np.column_stack(np.divmod(np.arange(256), 16))
_SKETCH_VALUES = (_NIBBLES - scan.SKETCH_MOST).astype(np.int8)
_COUNT_VALUES = (_NIBBLES**2).astype(np.uint8)
_CORNERS = np.array([[0, ROI_SIZE, 0, ROI_SIZE], [0, 0, ROI_SIZE, ROI_SIZE], [1, 1, 1, 1]], np.float64)
_FARTHEST_CORNER = 10  # in sensor widths, and an RoI lies within about one


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    _data: bytes

    @classmethod
    def of(cls, hand: Hand, field: LineField, as_seen: Relief | None = None) -> "Template":
        """`as_seen` is the relief before its marks were left out, if they were."""
        modality, code = field.roi.modality, encode(field.fine)
        record = (
            FEATURE_VERSION,
            _MODALITIES.index(modality),
            to_sensor(hand, field.roi.placement),
            shade(as_seen or field.relief),
            np.packbits(code > 0),
            np.packbits(code.any(axis=0)),
            _nibbles(scan.sketch(field) + scan.SKETCH_MOST),
            _nibbles(np.rint(np.sqrt(methods.features(field.roi), dtype=np.float32)).clip(max=15)),
        )
        return cls(np.array(record, _LAYOUTS[modality]).tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        if data and data[0] != FEATURE_VERSION:
            raise PalmgateError(f"a template has feature version {data[0]}, which this release cannot match")
        if len(data) < 2 or data[1] >= len(_MODALITIES) or len(data) != _LAYOUTS[_MODALITIES[data[1]]].itemsize:
            raise PalmgateError("a template is damaged")
        return cls(data)

    def to_bytes(self) -> bytes:
        return self._data

    @property
    def modality(self) -> Modality:
        return _MODALITIES[self._data[1]]

    @property
    def placement(self) -> Array:
        """3×3, from the RoI to sensor coordinates."""
        return np.asarray(Templates([self]).records["placement"][0], np.float64)

    @property
    def shade(self) -> Array:
        return np.asarray(Templates([self]).records["shade"][0])

    @property
    def sketch(self) -> Array:
        return np.asarray(Templates([self]).sketches()[0])


class Templates:
    """Templates of one modality, unpacked together."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self._modality = templates[0].modality
        self.records = np.frombuffer(b"".join([each.to_bytes() for each in templates]), _LAYOUTS[self._modality])

    def are_possible(self) -> bool:
        """Whether every number is finite, and every RoI lies whole on or near the sensor."""
        if not (np.isfinite(self.records["placement"]).all() and np.isfinite(self.records["shade"]).all()):
            return False
        corners = self.records["placement"] @ _CORNERS
        weights = corners[:, 2:] * np.sign(corners[:, 2:, :1])  # all positive, unless the RoI crosses the horizon
        return bool((np.abs(corners[:, :2]) < _FARTHEST_CORNER * weights).all())

    def sketches(self) -> Array:
        """(n, 300) int8."""
        return np.asarray(_SKETCH_VALUES.take(self.records["sketch"], axis=0)).reshape(-1, scan.SCAN_SIZE)

    def counts(self) -> Array:
        """The published method's features."""
        return np.asarray(_COUNT_VALUES.take(self.records["counts"], axis=0)).reshape(-1, *_COUNTS[self._modality])

    def codes(self) -> Array:
        """(n, 6, 30, 30) int8."""
        signs = np.unpackbits(self.records["signs"], axis=1).view(np.int8).reshape(-1, *CODE_SHAPE)
        usable = np.unpackbits(self.records["usable"], axis=1, count=CODE_SIDE**2).view(np.int8)
        return np.asarray((2 * signs - 1) * usable.reshape(-1, 1, CODE_SIDE, CODE_SIDE))


def palm_vector(templates: Sequence[Template]) -> Array:
    """What the scan keeps of a palm."""
    return scan.mean_vector(Templates(templates).sketches())


def _nibbles(values: Array) -> Array:
    pairs = values.astype(np.uint8).reshape(-1, 2)
    return pairs[:, 0] << 4 | pairs[:, 1]
