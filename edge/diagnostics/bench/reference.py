"""The fixed workload that says how fast a machine is: ST, SIC and MSMCC features, with no shortcut taken.

Never tune this, and never make it call the product: every limit is a multiple of its time.
"""

from functools import cache

import cv2
import numpy as np

from edge.recognition.arrays import Array

_PITCH = 0.339
_SIGMA = 5.6179
_WAVES = ((0.1767, 0.2), (0.1250, 0.2), (0.0916, 0.3), (0.0625, 0.3))  # cycles a pixel, and weight
_BLOCK_STARTS = range(0, 120, 12)


def work() -> Array:
    return plain_features(_surface())


def plain_features(depth: Array) -> Array:
    """(128, 128) millimetres to (3, 900) counts, in float64 and by 32 separate Gabor filters."""
    mean, gaussian = _curvatures(depth)
    index = np.arctan2(mean, np.sqrt((mean**2 - gaussian).clip(0))) / (np.pi / 2)
    shapes = np.searchsorted(np.linspace(-7 / 8, 7 / 8, 8), index)
    types = 4 + 3 * _sign(mean, 0.030) - _sign(gaussian, 0.015)

    grey = (127.5 + 127.5 * (mean - mean.mean()) / mean.std() / 4).clip(0, 255).astype(np.float32)
    responses = np.zeros((8, *grey.shape), np.float32)
    for direction, weight, kernel in _filters():
        responses[direction] += weight * cv2.filter2D(grey, cv2.CV_32F, kernel)
    lines = (1 + responses.argmax(axis=0)) * (responses.max(axis=0) - responses.min(axis=0) >= 3)

    counts = [
        np.bincount(codes[top : top + 12, left : left + 12].flatten(), minlength=9)
        for codes in (shapes, types, lines)
        for top in _BLOCK_STARTS
        for left in _BLOCK_STARTS
    ]
    return np.reshape(counts, (3, -1))


def _curvatures(depth: Array) -> tuple[Array, Array]:
    binomial, steps = np.poly([-1] * 6) / 64, np.arange(-3, 4)
    fits = (np.full(7, 1 / 7), steps / (28 * _PITCH), (steps**2 - 4) / (42 * _PITCH**2))
    smooth = cv2.sepFilter2D(np.pad(depth, 6, "reflect", reflect_type="odd"), cv2.CV_64F, binomial, binomial)
    p, q, r, s, t = (
        cv2.sepFilter2D(smooth, cv2.CV_64F, fits[across], fits[down])[6:-6, 6:-6]
        for across, down in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    metric = 1 + p * p + q * q
    return (r * (1 + q * q) - 2 * p * q * s + t * (1 + p * p)) / metric**1.5 / 2, (r * t - s * s) / metric**2


def _sign(curvature: Array, zero: float) -> Array:
    return np.searchsorted(np.array([-2, 2]) * zero * curvature.std(), curvature) - 1


@cache
def _filters() -> list[tuple[int, float, Array]]:
    down, across = np.indices((35, 35)) - 17
    bell = np.exp(-(np.hypot(across, down) ** 2) / 2 / _SIGMA**2) / (2 * np.pi * _SIGMA**2)
    filters = []
    for direction, angle in enumerate(np.arange(1, 9) * np.pi / 8):
        for frequency, weight in _WAVES:
            kernel = bell * np.cos(2 * np.pi * frequency * (across * np.cos(angle) + down * np.sin(angle)))
            filters.append((direction, weight, (kernel - kernel.mean()).astype(np.float32)))
    return filters


@cache
def _surface() -> Array:
    return np.asarray(cv2.GaussianBlur(np.random.default_rng(1).uniform(size=(128, 128)), (0, 0), 2))
