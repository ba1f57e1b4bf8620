"""A hand found in a frame."""

from dataclasses import dataclass, field

import numpy as np

from edge.recognition.arrays import Array, Floats, Mask


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """Everything is in the pixels of `surface`: the whole frame, shrunk by a factor that its size alone decides."""

    surface: Floats  # grey from 0 to 255, or depth in millimetres with small holes filled; always finite
    skin: Mask  # where `surface` shows the hand
    placements: tuple[Array, ...]  # best first: 3×3 homographies from RoI (x, y) to surface (x, y), never mirrored
    outline: Array = field(default_factory=lambda: np.empty((0, 2)))  # (n, 2) x, y
    key_points: Array = field(default_factory=lambda: np.empty((0, 2)))  # (n, 2) x, y of the finger valleys
    overflows: bool = False  # it is so near that the frame cuts it, and its placements are guesses
    unaligned: Floats | None = None  # if `surface` is a mean of aligned frames: their mean as they lay on the sensor
