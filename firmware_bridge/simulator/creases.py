"""The lines that make one simulated palm unlike the next."""

import cv2
import numpy as np

from firmware_bridge.simulator.anatomy import Digit
from firmware_bridge.simulator.canvas import SHAPE, SUBPIXEL_BITS, Layer, Points, blur, fixed_point, heading, mottle

# Bézier control points of the heart, head and life lines, and how far each strays between people.
PRINCIPAL_LINES = [
    [(-44, 17), (-18, 18), (4, 22), (19, 39)],
    [(43, 19), (16, 15), (-8, 5), (-29, -9)],
    [(43, 15), (12, 9), (2, -22), (10, -51)],
]
PRINCIPAL_STRAY_MM = np.array([[2.5], [6.0], [6.0], [5.5]])
PALM_BOX_MM = ((-44, -52), (50, 44))

DEEPEST_MM = 0.6
PRINCIPAL_DEPTH_MM = (0.4, DEEPEST_MM)
JOINT_DEPTH_MM = (0.3, 0.5)
# Count, length and depth of the lesser lines.
WRINKLES = [(420, (4, 13), (0.15, 0.22)), (70, (12, 36), (0.2, 0.33))]
GRAIN_MM = 0.02  # RMS of the skin between lines

_T = np.linspace(0, 1, 20)[:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


def creases(rng: np.random.Generator, digits: list[Digit]) -> Layer:
    """How deep the skin is folded at each point, in millimetres."""
    wrinkles = [
        (_between(rng, *_random_chord(rng, length)), rng.uniform(*depth))
        for count, length, depth in WRINKLES
        for _ in range(count)
    ]
    wrist = [np.array([(-32, y), (32, y + rng.normal(0, 2))]) for y in rng.normal((-56, -63), 1)]
    joints = [digit.across(at + rng.normal(0, 0.015)) for digit in digits[:4] for at in (0.1, 0.38, 0.42, 0.68)]
    joints += [digits[4].across(at) for at in (0.33, 0.64)]
    folds = [(_between(rng, *ends), rng.uniform(*JOINT_DEPTH_MM)) for ends in wrist + joints]
    folds += [
        (line + rng.normal(0, PRINCIPAL_STRAY_MM, (4, 2)), rng.uniform(*PRINCIPAL_DEPTH_MM))
        for line in np.array(PRINCIPAL_LINES)
    ]
    depth: Layer = np.maximum(_engrave(rng, wrinkles, 0.42), _engrave(rng, folds, 0.62))
    depth *= np.clip(0.9 + 0.15 * mottle(rng, 4), 0.5, 1)
    return depth + GRAIN_MM * mottle(rng, 1)


def _random_chord(rng: np.random.Generator, length_mm: tuple[float, float]) -> tuple[Points, Points]:
    middle = rng.uniform(*PALM_BOX_MM)
    reach = heading(rng.uniform(0, 180)) * rng.uniform(*length_mm) / 2
    return middle - reach, middle + reach


def _between(rng: np.random.Generator, start: Points, end: Points) -> Points:
    """(4, 2) control points of a gentle curve."""
    controls: Points = start + np.arange(4)[:, None] / 3 * (end - start)
    controls[1:3] += rng.normal(0, 0.07 * np.linalg.norm(end - start), (2, 2))
    return controls


def _engrave(rng: np.random.Generator, lines: list[tuple[Points, float]], sigma_mm: float) -> Layer:
    """Grooves of Gaussian section along Bézier curves, each as deep at its middle as it is given."""
    sheet, straight = np.zeros(SHAPE, np.uint8), np.zeros((32, 32), np.uint8)
    for controls, depth in sorted(lines, key=lambda line: line[1]):
        curve = fixed_point(_BEZIER @ controls + rng.normal(0, 0.08, (len(_BEZIER), 2)))
        cv2.polylines(sheet, [curve], False, 255 * depth / DEEPEST_MM, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    cv2.line(straight, (0, 16), (31, 16), 255, 1, cv2.LINE_AA)
    return blur(sheet, sigma_mm) * (DEEPEST_MM / float(blur(straight, sigma_mm)[16, 16]))
