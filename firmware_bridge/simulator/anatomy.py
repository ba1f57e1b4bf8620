"""A hand's outline and its smooth relief, in the canvas's millimetres."""

from typing import NamedTuple

import cv2
import numpy as np

from firmware_bridge.simulator.canvas import (
    PITCH_MM,
    SHAPE,
    SUBPIXEL_BITS,
    Layer,
    Points,
    blur,
    fixed_point,
    heading,
    mound,
)

# From the forearm up the little finger's side, across the knuckles, and down the thumb's side.
PALM_AND_ARM = [
    (-34, -130), (-29, -75), (-29, -56), (-37, -42), (-42, -18), (-43, 10), (-42, 34),
    (-22, 43), (0, 48), (22, 47), (41, 41),
    (42, 20), (44, 6), (53, -4), (53, -26), (41, -45), (29, -57), (29, -75), (34, -130),
]  # fmt: skip
# Base x and y, degrees towards the thumb, length and half width: little finger to index, then the thumb.
DIGITS = [
    (-33.5, 33, -23, 61, 8.2),
    (-12, 42, -8, 76, 8.8),
    (10.5, 45, 3, 80, 9.2),
    (32, 40, 16, 75, 9.2),
    (39, -22, 43, 70, 12.5),
]
DIGIT_SPREAD = (0.4, 1.2, 1.5, 2.0, 0.3)  # standard deviations of the same, between people
TIP_TAPER = 0.78
ROUNDING_MM = 1.6  # of the valleys between fingers
EDGE_RADIUS_MM = 9.0


class Digit(NamedTuple):
    base: Points
    degrees: float
    length: float
    half_width: float

    def at(self, fraction: float) -> Points:
        return self.base + fraction * self.length * heading(self.degrees)

    def across(self, fraction: float) -> Points:
        """(2, 2): the two edges at a fraction of the length."""
        reach = self.half_width * (1 - (1 - TIP_TAPER) * fraction) * heading(self.degrees + 90)
        return np.array([self.at(fraction) - reach, self.at(fraction) + reach])


def random_digits(rng: np.random.Generator) -> list[Digit]:
    return [Digit(row[:2], *row[2:]) for row in np.array(DIGITS) + rng.uniform(-1.7, 1.7, (5, 5)) * DIGIT_SPREAD]


def outline(rng: np.random.Generator, digits: list[Digit]) -> Layer:
    """1 on skin and 0 beside it, with an edge about a pixel wide."""
    palm = np.zeros(SHAPE, np.uint8)
    corners = np.array(PALM_AND_ARM) + rng.uniform(-1, 1, (len(PALM_AND_ARM), 2))
    cv2.fillPoly(palm, [fixed_point(corners)], 1, shift=SUBPIXEL_BITS)
    for digit in digits:
        neck = 1 - TIP_TAPER * digit.half_width / digit.length
        cv2.fillPoly(palm, [fixed_point([*digit.across(0), *digit.across(neck)[::-1]])], 1, shift=SUBPIXEL_BITS)
        for fraction in (0, neck):
            radius = np.linalg.norm(digit.across(fraction)[0] - digit.at(fraction)) / PITCH_MM * 2**SUBPIXEL_BITS
            cv2.circle(palm, fixed_point(digit.at(fraction)).tolist(), round(radius), 1, -1, shift=SUBPIXEL_BITS)
    return np.clip((blur(palm, ROUNDING_MM) - 0.5) * 8 + 0.5, 0, 1)


def relief(rng: np.random.Generator, skin: Layer, cupping: float) -> Layer:
    """Millimetres away from the camera: edges that round off, a cupped middle, and the pads around it."""
    inside = cv2.distanceTransform((skin > 0.5).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * PITCH_MM
    rim = 1 - np.minimum(inside / EDGE_RADIUS_MM, 1)
    shape = blur(0.8 * EDGE_RADIUS_MM * (1 - np.sqrt(1 - rim**2)), 0.8)
    shape += cupping * rng.uniform(3, 6) * mound(rng.normal((-2, 6), 2), (20, 22))
    shape -= cupping * rng.uniform(4, 7) * mound(rng.normal((29, -27), 2), (14, 19))
    shape -= cupping * rng.uniform(2, 4) * mound(rng.normal((-28, -22), 2), (11, 22))
    return shape
