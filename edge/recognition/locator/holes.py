"""Depth readings in millimetres, and the small holes among them."""

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.locator.silhouette import shrink

MAX_DEPTH = 100_000.0  # millimetres: beyond any sensor
WINDOW = 7  # pixels around a hole from which it is filled
MIN_SUPPORT = 0.3  # the share of the window that must have readings
RELAXATIONS = 8


def readings(pixels: Array, unit: float, step: int) -> Floats:
    """Millimetres, shrunk by `step`, with 0 for no reading."""
    if pixels.dtype.kind == "f":
        pixels = np.where((pixels > 0) & (pixels < MAX_DEPTH / unit), pixels, 0)
    depth = np.multiply(pixels, unit, dtype=np.float32)
    if step == 1:
        return depth
    support = shrink((depth > 0).astype(np.float32), step)
    return np.divide(shrink(depth, step), support, out=np.zeros_like(support), where=support >= 0.5)


def fill_readings(depth: Floats, hand: Mask) -> Mask:
    """Fills the small holes inside `hand` in place, and returns the part of `hand` that then has a value.

    A hole starts as the mean of the readings around it and relaxes towards ∇²z = 0, so a slope stays a slope.
    """
    known = (depth > 0) & hand
    support = cv2.blur(known.view(np.uint8) * np.uint8(255), (WINDOW, WINDOW))
    holes = np.flatnonzero(hand & ~known & (support > MIN_SUPPORT * 255))
    width, reach = depth.shape[1], np.arange(WINDOW) - WINDOW // 2
    window = holes[:, None] + (reach[:, None] * width + reach).ravel()
    weights = known.take(window, mode="clip")
    depth.put(holes, (depth.take(window, mode="clip") * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1))
    known.put(holes, weights.any(axis=1))

    cross = holes[:, None] + np.array([-width, -1, 1, width])
    enclosed = known.take(cross, mode="clip").all(axis=1)
    holes, cross = holes[enclosed], cross[enclosed]
    for _ in range(RELAXATIONS):
        depth.put(holes, depth.take(cross, mode="clip") @ np.full(4, 0.25, np.float32))
    return known
