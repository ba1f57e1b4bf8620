"""Steadies the pose that two valleys give.

A valley is a single point, which a ring or a shadow moves, and the valleys draw apart as the fingers spread.
The direction of the fingers and the width of the palm are measured over whole edges, and err in other ways.
"""

import cmath
import math

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.knuckles import Knuckles, odd

CELLS = 32  # to a span
FINGERS = (-0.6, 0.6, -1.0, -0.15)  # left, right, top, bottom, in spans from between the valleys
KNUCKLES = (-1.3, 1.3, 0.15, 0.5)
MAX_LEAN = np.radians(50)
WIDTH = 1.8  # of the usual palm at the knuckles, in spans
LOG_WIDTH = (0.12, 0.12)  # (usual value, spread), as a share of WIDTH
NARROWEST = 0.8  # of WIDTH: anything less is a palm cut off by the frame
WIDTH_WEIGHT = 0.9  # against the span
SPLAYS, FINGER_WEIGHTS = (0.3, 0.55), (0.9, 0.4)  # against the valleys' line: fanned fingers point less clearly


def steady(mask: Array, knuckles: Knuckles) -> Knuckles:
    """Where a usual hand of this direction and width has its valleys. An unusual width adds to the misfit."""
    middle, span = (knuckles.left + knuckles.right) / 2, knuckles.right - knuckles.left
    lean = _finger_lean(_view(mask, middle, span, FINGERS))
    width = _palm_width(_view(mask, middle, span, KNUCKLES)) * math.cos(lean) / WIDTH
    span *= cmath.rect(
        max(width, NARROWEST) ** WIDTH_WEIGHT, float(np.interp(knuckles.splay, SPLAYS, FINGER_WEIGHTS)) * lean
    )
    misfit = knuckles.misfit + odd(math.log(width), LOG_WIDTH)
    return Knuckles(middle - span / 2, middle + span / 2, knuckles.splay, misfit)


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
    x, y = (cv2.Scharr(soft, cv2.CV_32F, *order)[2:-2, 2:-2] for order in ((1, 0), (0, 1)))
    is_side = np.abs(y) < math.tan(MAX_LEAN) * np.abs(x)
    x, y = x[is_side], y[is_side]
    return math.atan2(2 * (x @ y), x @ x - y @ y) / 2


def _palm_width(view: Array) -> float:
    """In spans: the skin that reaches unbroken from the middle to each side."""
    middle = view.shape[1] // 2
    view[:, middle - CELLS * 5 // 8 : middle + CELLS * 5 // 8] = 255  # a deep valley or glare is not the palm's side
    sides = (np.minimum.accumulate(half, axis=1).sum(axis=1) for half in (view[:, middle:], view[:, middle - 1 :: -1]))
    return sum(float(np.sort(side)[len(side) // 2]) for side in sides) / 255 / CELLS
