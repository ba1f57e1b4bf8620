"""Fixed patterns: dirt on the window, sensor noise, projector ripple. Whatever stays put on the sensor is not skin.

There are two defences. Where many palms are enrolled at once, their mean is the pattern, and it is subtracted from
every later frame. And no match counts the agreement that it finds at exactly the same place on the sensor.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.capture import Capture
from edge.recognition.hand import Hand
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.verifier import CODE_CELLS, PATCH, PATCHES
from edge.recognition.relief import DARK_FLOOR, Relief, heights, local_mean
from edge.recognition.roi import scaling, smooth_shape
from firmware_bridge.frame import Modality

FEWEST_PALMS = 20  # a mean of fewer is still a picture of somebody's palm
MOST_PALMS = 200
SHADE_SHAPE = (6, 6)

_DETAIL_SIGMA = 8.0  # pixels of the surface: the line field sees nothing broader
_TEST_SIGMAS = (1.0, 2.0)  # the band in which to look for a pattern: above noise, and below the mean palm's own lines
_LEAST_SHARE = 0.08  # of a palm's detail, by power. The discount alone copes with a fainter pattern
_STEPS = 8  # quantisation steps to one RMS of a stored pattern
_GAIN_WINDOW = (65, 65)  # pixels over which the pattern's strength in a frame is measured
_RIM = np.ones((5, 5), np.uint8)
_SAME_SHADE = 0.01  # RMS difference, in log grey or millimetres. Two hands differ by 0.015 at the very least
_SHADE_OF_DETAIL = 0.15  # fine dirt alone makes at least this much shade, for its RMS
_MOST_CHANGE = 0.25  # of the hand's own shade. Two flattened hands differ by 0.35 at the very least
_IN_PATCH = np.eye(PATCHES, dtype=np.float32).repeat(PATCH, axis=0)  # of each row or column of a code
_HEAD = struct.Struct("<HHf")  # height, width, and one step


@dataclass(frozen=True, slots=True, eq=False)
class FixedPattern:
    detail: Floats  # in log grey or millimetres, at each pixel of the surface

    def to_bytes(self) -> bytes:
        step = float(np.linalg.norm(self.detail)) / (int(np.count_nonzero(self.detail)) + 1e-6) ** 0.5 / _STEPS or 1.0
        steps = np.clip(np.rint(self.detail / step), -127, 127).astype(np.int8)
        return _HEAD.pack(*steps.shape, step) + zlib.compress(steps.tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "FixedPattern":
        height, width, step = _HEAD.unpack_from(data)
        steps = np.frombuffer(zlib.decompress(data[_HEAD.size :]), np.int8).reshape(height, width)
        return cls(steps * np.float32(step))

    def removed_from(self, capture: Capture) -> Hand:
        """Subtracts as much of the pattern as each part of the frame shows, so that a cleaned window adds none."""
        detail, known = _detail(capture)
        pattern = self.detail * known
        power = cv2.blur(pattern * pattern, _GAIN_WINDOW)
        present = self.detail * cv2.blur(detail * pattern, _GAIN_WINDOW) / (power + 0.01 * power.mean() + 1e-12)
        surface = capture.hand.surface
        if capture.modality is Modality.DEPTH:
            return replace(capture.hand, surface=surface + present)
        return replace(capture.hand, surface=np.maximum((surface + DARK_FLOOR) * np.exp(-present) - DARK_FLOOR, 0))


@dataclass(frozen=True, slots=True, eq=False)
class PalmDetail:
    """What one palm adds to the estimate of one camera's pattern."""

    camera: str
    shade: Floats  # of its first sample
    power: float  # of that sample's fine detail
    mean: Array  # (2, h, w): its samples' detail, and the share of them in which that is known


def palm_details(captures: Sequence[Capture]) -> list[PalmDetail]:
    details = []
    for camera in dict.fromkeys(capture.camera for capture in captures):
        own = [capture for capture in captures if capture.camera == camera]
        samples = [_detail(capture) for capture in own]
        detail, known = samples[0]
        power = float(np.sum(_fine(detail) ** 2) / max(known.sum(), 1))
        details.append(PalmDetail(camera, shade(own[0].relief), power, np.mean(samples, axis=0)))
    return details


def estimate_patterns(details: Iterable[PalmDetail]) -> dict[str, FixedPattern]:
    """The pattern of each camera that saw enough of these palms and has one."""
    means: defaultdict[str, _Mean] = defaultdict(_Mean)
    for detail in details:
        means[detail.camera].add(detail)
    return {camera: pattern for camera, mean in means.items() if (pattern := mean.pattern())}


class _Mean:
    """The mean detail of one camera's palms, kept in two halves that can be checked against each other."""

    def __init__(self) -> None:
        self._halves: list[Array] = []  # each (2, h, w): the sum of detail, and the number of palms
        self._powers: list[float] = []  # of the fine detail of one sample of each palm
        self._shades: list[Floats] = []

    def add(self, palm: PalmDetail) -> None:
        """A picture that was added before is left out, or a repeated palm would pass for the pattern."""
        if self._shades and np.std(np.subtract(self._shades, palm.shade), axis=(1, 2)).min() < _SAME_SHADE:
            return
        self._shades.append(palm.shade)
        if len(self._powers) < 2:
            self._halves.append(palm.mean.copy())
        else:
            self._halves[len(self._powers) % 2] += palm.mean
        self._powers.append(palm.power)

    def pattern(self) -> FixedPattern | None:
        total, palms = np.sum(self._halves, axis=0)
        covered = palms >= FEWEST_PALMS
        if not covered.any():
            return None
        one, other = (_fine(detail / np.maximum(count, 1))[covered] for detail, count in self._halves)
        if np.mean(one * other) <= _LEAST_SHARE * np.median(self._powers):
            return None
        return FixedPattern(total * covered / np.maximum(palms, 1))


def _fine(detail: Floats) -> Floats:
    sharp, soft = (cv2.GaussianBlur(detail, (0, 0), sigma) for sigma in _TEST_SIGMAS)
    return np.asarray(sharp - soft)


def _detail(capture: Capture) -> tuple[Floats, Floats]:
    """The surface less its local mean, and 1 where that is known. Both are zero off the skin."""
    hand = capture.hand
    known = cv2.erode(hand.skin.view(np.uint8), _RIM).astype(np.float32)
    height = heights(hand.surface, capture.modality)
    for _ in range(2):  # the second pass takes out what curvature and the skin's edge left
        height = (height - local_mean(height * known, known, _DETAIL_SIGMA)) * known
    return height, known


def to_sensor(hand: Hand, placement: Array) -> Array:
    """A placement in sensor coordinates, which span one unit whatever the frame's resolution."""
    height, width = hand.surface.shape
    return np.asarray(scaling(1 / width, 1 / height) @ placement)


def from_sensor(hand: Hand, placement: Array) -> Array:
    height, width = hand.surface.shape
    return np.asarray(scaling(width, height) @ placement)


def shade(relief: Relief) -> Floats:
    """(6, 6) mean heights about their own mean. A fixed pattern cancels in the difference of two of these."""
    means = cv2.resize(relief.heights[2:-2, 2:-2], SHADE_SHAPE, interpolation=cv2.INTER_AREA)
    return np.asarray(means - means.mean())


def is_same_picture(stored_shade: Floats, in_place: Relief) -> bool:
    """The shades must agree, and on something. Two flat hands agree too, as do their lighting and their dirt."""
    difference = stored_shade - shade(in_place)
    if np.std(difference) >= _SAME_SHADE:
        return False
    own = _unevenness(stored_shade) - _SHADE_OF_DETAIL * float(np.std(in_place.detail))
    return _unevenness(difference) < _MOST_CHANGE * own


def _unevenness(means: Array) -> float:
    """The RMS of a shade, less the smooth part that lighting gives every hand."""
    return float(np.std(means - smooth_shape(means, np.ones(SHADE_SHAPE, bool))))


def discounted(code: Array, in_place: LineField) -> Floats:
    """A code less all that it shares with the probe at the same place on the sensor, patch by patch.

    `in_place` is the probe cut where the code was. Each patch keeps its length, so strangers score as ever.
    """
    own, shared = code.astype(np.float32), in_place.fine[CODE_CELLS] * (code != 0)
    length, overlap, power = _IN_PATCH.T @ np.sum([own * own, own * shared, shared * shared], axis=1) @ _IN_PATCH
    share = np.maximum(overlap, 0) / (power + 1e-6)
    gain = np.sqrt(length / (np.abs(length - share * overlap) + 1e-3))
    of_own, of_shared = _IN_PATCH @ np.array([gain, gain * share]) @ _IN_PATCH.T
    return np.asarray(own * of_own - shared * of_shared)
