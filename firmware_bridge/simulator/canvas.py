"""The flat sheet on which a hand is drawn once.

Points are (x, y) in millimetres from the palm's centre: x towards the thumb, y towards the fingers.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Layer = NDArray[np.float32]
Points = NDArray[np.float64]

PITCH_MM = 0.35
CORNER_MM = np.array([-85.0, -125.0])
SHAPE = (760, 560)
SUBPIXEL_BITS = 4


def to_pixels(points: ArrayLike) -> Points:
    return np.asarray((np.asarray(points) - CORNER_MM) / PITCH_MM, np.float64)


def fixed_point(points: ArrayLike) -> NDArray[np.int32]:
    """Points as OpenCV draws them with `shift=SUBPIXEL_BITS`."""
    return np.asarray(np.rint(to_pixels(points) * 2**SUBPIXEL_BITS), np.int32)


def heading(degrees: float) -> Points:
    """The unit vector turned from the fingers' direction towards the thumb."""
    return np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def blur(layer: NDArray[np.generic], sigma_mm: float) -> Layer:
    return np.asarray(cv2.GaussianBlur(layer.astype(np.float32), (0, 0), sigma_mm / PITCH_MM), np.float32)


def mound(centre: ArrayLike, sigma_mm: tuple[float, float]) -> Layer:
    """exp(−Δx²/2σx² − Δy²/2σy²)."""
    x, y = (
        np.exp(-0.5 * ((np.arange(size) - at) * PITCH_MM / sigma) ** 2)
        for size, at, sigma in zip(SHAPE[::-1], to_pixels(centre), sigma_mm, strict=True)
    )
    return np.outer(y, x).astype(np.float32)


def mottle(rng: np.random.Generator, grain_mm: float, shape: tuple[int, int] = SHAPE) -> Layer:
    """Smooth noise of about unit variance, with features about `grain_mm` across."""
    coarse = rng.standard_normal([round(side * PITCH_MM / grain_mm) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
