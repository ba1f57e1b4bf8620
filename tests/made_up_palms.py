"""Palms of the right size and format that belong to nobody, for loading the sync."""

import random
from functools import cache

from edge.core.palm import PackedPalm
from edge.recognition.capture import acquire
from edge.recognition.matching import scan
from edge.recognition.matching.probe import Probe
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand

_HAND = 1000
_SAMPLES = 3
_MARK_BYTES = 8


def made_up_palm(chance: random.Random) -> PackedPalm:
    """One simulated hand's templates with a random scan vector, and a few counts changed for a digest of its own."""
    samples = tuple(sample[:-_MARK_BYTES] + chance.randbytes(_MARK_BYTES) for sample in _samples())
    return PackedPalm("image", chance.randbytes(scan.SCAN_SIZE).translate(_SMALL), samples)


_SMALL = bytes((value % 64 - 32) % 256 for value in range(256))  # int8 of about a real vector's spread


@cache
def _samples() -> list[bytes]:
    frames = (SimulatedHand(_HAND).frame(Modality.IMAGE, pose) for pose in range(_SAMPLES))
    return [Probe(acquire(frame), None).template().to_bytes() for frame in frames]
