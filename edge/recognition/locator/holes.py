"""Depth readings in millimetres, and the small holes among them."""

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.locator.silhouette import shrink

MAX_DEPTH = 100_000.0  # millimetres: beyond any sensor
WINDOW = 7  # pixels around a hole from which it is filled
MIN_SUPPORT = 0.3  # the share of the window that must have readings
RELAXATIONS = 8
MANY_HOLES = 2000  # pixels: with more, it pays to set aside first those that cannot be filled


def readings(pixels: Array, unit: float, step: int) -> Floats:
    """Millimetres, shrunk by `step`, with 0 for no reading."""
    if pixels.dtype.kind == "f":
        pixels = np.where((pixels > 0) & (pixels < MAX_DEPTH / unit), pixels, 0)
    depth = pixels.astype(np.float32, order="C")
    depth *= unit
    if step == 1:
        return depth
    support = shrink((depth > 0).astype(np.float32), step)
    return np.divide(shrink(depth, step), support, out=np.zeros_like(support), where=support >= 0.5)


def fill_readings(depth: Floats, hand: Mask) -> Mask:
    """Fills the small holes inside `hand` in place, and returns the part of `hand` that then has a value.

    A hole starts as the mean of the readings around it and relaxes towards ∇²z = 0, so a slope stays a slope.
    """
    known = (depth > 0) & hand
    holes = (hand ^ known).ravel().nonzero()[0]
    if not len(holes):
        return known
    if len(holes) > MANY_HOLES:
        holes = holes[cv2.blur(known.view(np.uint8) * np.uint8(255), (WINDOW, WINDOW)).take(holes) > MIN_SUPPORT * 255]
    width, reach = depth.shape[1], np.arange(WINDOW) - WINDOW // 2
    window = (reach[:, None] * width + reach).reshape(-1, 1) + holes
    weights = known.take(window, mode="clip")
    support = weights.sum(axis=0, dtype=np.float32)
    is_small = support > MIN_SUPPORT * WINDOW**2
    holes = holes[is_small]
    depth.put(holes, (depth.take(window, mode="clip") * weights).sum(axis=0)[is_small] / support[is_small])
    known.put(holes, True)

    cross = np.array([[-width], [-1], [1], [width]]) + holes
    enclosed = known.take(cross, mode="clip").all(axis=0)
    holes, cross, quarters = holes[enclosed], cross.compress(enclosed, axis=1), np.full(4, 0.25, np.float32)
    for _ in range(RELAXATIONS):
        depth.put(holes, quarters @ depth.take(cross, mode="clip"))
    return known
