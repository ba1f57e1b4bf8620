"""Depth readings in millimetres, and the small holes among them."""

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.locator.silhouette import shrink

MAX_DEPTH = 100_000.0  # millimetres: beyond any sensor
WINDOW = 7  # pixels around a hole from which it is filled
MIN_SUPPORT = 0.3


def readings(pixels: Array, unit: float, step: int) -> Floats:
    """Millimetres, shrunk by `step`, with 0 for no reading."""
    read = (pixels > 0) & (pixels < MAX_DEPTH / unit)
    depth = np.multiply(np.where(read, pixels, 0), unit, dtype=np.float32)
    if step == 1:
        return depth
    support = shrink(read.astype(np.float32), step)
    return np.divide(shrink(depth, step), support, out=np.zeros_like(support), where=support >= 0.5)


def fill_readings(depth: Floats, hand: Mask) -> tuple[Floats, Mask]:
    """The depth with the small holes in `hand` filled, and the part of `hand` that then has a value."""
    read = (depth > 0) & hand
    support = cv2.blur(read.astype(np.float32), (WINDOW, WINDOW))
    hole = hand & ~read & (support > MIN_SUPPORT)
    depth[hole] = cv2.blur(depth * read, (WINDOW, WINDOW))[hole] / support[hole]
    return depth, read | hole
