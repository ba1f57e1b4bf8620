"""Random numbers and fields that every part of the renderer draws on."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def jitter(rng: Rng, spread: float) -> complex:
    return complex(*rng.normal(0, spread, 2))


def clouds(rng: Rng, shape: tuple[int, ...], grain: float) -> Array:
    """Smooth float32 noise of about unit deviation, with features `grain` pixels wide."""
    coarse = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blur(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma)
