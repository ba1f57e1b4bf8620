"""Steadies the pose that two valleys give.

A valley is a single point, which a ring or a shadow moves, and the valleys draw apart as the fingers spread.
The direction of the fingers and the width of the palm are measured over whole edges, and err in other ways.
"""

import cmath

import cv2
import numpy as np

from edge.recognition.arrays import Array

CELLS = 32  # to a span
FINGERS = (-0.6, 0.6, -1.0, -0.15)  # left, right, top, bottom, in spans from between the valleys
KNUCKLES = (-1.3, 1.3, 0.15, 0.5)
MAX_LEAN = np.radians(50)
WIDTH = 1.8  # of the usual palm at the knuckles, in spans
NARROWEST = 1.4
FINGER_WEIGHT, WIDTH_WEIGHT = 0.75, 0.9


def steady(mask: Array, left: complex, right: complex) -> tuple[complex, complex]:
    """Where a usual hand of this direction and width has its valleys. Points are x + iy in the mask."""
    middle, span = (left + right) / 2, right - left
    lean = _finger_lean(_view(mask, middle, span, FINGERS))
    width = _palm_width(_view(mask, middle, span * cmath.rect(1, lean), KNUCKLES))
    span *= cmath.rect((width / WIDTH) ** WIDTH_WEIGHT, FINGER_WEIGHT * lean)
    return middle - span / 2, middle + span / 2


def _view(mask: Array, middle: complex, span: complex, box: tuple[float, float, float, float]) -> Array:
    """That box of the mask, upright."""
    left, right, top, bottom = box
    cell, corner = span / CELLS, middle + span * complex(left, top)
    warp = np.array([[cell.real, -cell.imag, corner.real], [cell.imag, cell.real, corner.imag]])
    size = (round((right - left) * CELLS) + 1, round((bottom - top) * CELLS) + 1)
    return cv2.warpAffine(mask, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _finger_lean(view: Array) -> float:
    """Radians clockwise from upright: ½·arg Σ g², over the gradients g that could be a finger's side."""
    soft = cv2.GaussianBlur(view.astype(np.float32), (0, 0), 1.2)
    doubled = (cv2.Scharr(soft, cv2.CV_32F, 1, 0) + 1j * cv2.Scharr(soft, cv2.CV_32F, 0, 1))[2:-2, 2:-2] ** 2
    return cmath.phase(doubled[np.abs(np.angle(doubled)) < 2 * MAX_LEAN].sum()) / 2


def _palm_width(view: Array) -> float:
    """In spans: the skin that reaches unbroken from the middle to each side."""
    middle = view.shape[1] // 2
    view[:, middle - CELLS * 5 // 8 : middle + CELLS * 5 // 8] = 255  # a deep valley or glare is not the palm's side
    sides = (np.minimum.accumulate(half, axis=1).sum(axis=1) for half in (view[:, middle:], view[:, middle - 1 :: -1]))
    return max(NARROWEST, sum(float(np.median(side)) for side in sides) / 255 / CELLS)
