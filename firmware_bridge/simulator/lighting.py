"""How brightly near lamps light a matte surface."""

from collections.abc import Sequence

import numpy as np

from firmware_bridge.frame import LampLayout
from firmware_bridge.simulator.canvas import Layer

ROOM_LIGHT = 0.15
LAMP_POWERS = (0.32, 0.29, 0.27)  # no two lamps are alike


def illumination(depth: Layer, pitch_mm: float, layout: LampLayout, levels: Sequence[float]) -> Layer:
    """For (h, w) millimetres from the lens: about 1 with every lamp at level 1. Lambert's law, over distance²."""
    y, x = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) * pitch_mm for side in depth.shape)
    slope_y, slope_x = np.gradient(depth, pitch_mm)
    steepness = np.sqrt(1 + slope_x**2 + slope_y**2)
    light = np.full(depth.shape, ROOM_LIGHT, np.float32)
    for (lamp_x, lamp_y), power, level in zip(layout.places, LAMP_POWERS, levels, strict=True):
        if level:
            across, down = lamp_x - x, lamp_y - y[:, None]
            squared = across**2 + down**2 + depth**2
            facing = np.maximum(slope_x * across + slope_y * down + depth, 0) / (steepness * np.sqrt(squared))
            light += level * power * facing * (layout.distance**2 + lamp_x**2 + lamp_y**2) / squared
    return light
