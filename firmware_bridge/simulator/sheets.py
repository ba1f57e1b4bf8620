"""The shapes in which a photograph of a hand can be held."""

from enum import StrEnum
from functools import lru_cache

import numpy as np

from firmware_bridge.simulator.canvas import CORNER_MM, PITCH_MM, SHAPE, Layer


class Sheet(StrEnum):
    FLAT = "flat"
    BENT = "bent"
    FOLDED = "folded"
    SCREEN = "screen"  # flat, and shining by its own light


@lru_cache(maxsize=4)
def bend(sheet: Sheet, seed: int, pose_seed: int) -> Layer:
    """On the canvas: millimetres away from the camera. Each pose has its own direction and strength."""
    rng = np.random.default_rng([5, seed, pose_seed])
    y, x = np.indices(SHAPE) * PITCH_MM + CORNER_MM[::-1, None, None]
    angle, sign = rng.uniform(0, np.pi), rng.choice([-1, 1])
    across = x * np.cos(angle) + y * np.sin(angle) - rng.uniform(-15, 15)
    if sheet is Sheet.BENT:
        return np.asarray(sign * across**2 / (2 * rng.uniform(100, 300)), np.float32)
    if sheet is Sheet.FOLDED:
        return np.asarray(sign * rng.uniform(0.05, 0.3) * np.hypot(across, 2), np.float32)
    return np.zeros(SHAPE, np.float32)
