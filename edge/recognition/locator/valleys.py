"""Notches in a mask that point at the palm: the valleys between fingers, among others."""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS

ARM = round(0.45 * RADIUS)  # pixels of outline on each side that give a valley its direction and depth
NEIGHBOURS = round(0.2 * RADIUS)
MIN_DEPTH = 0.25
SLIT = 0.6
TWIN = 0.2  # radii: under half a finger's width
BEYOND = 0.4
FARTHEST = 2.3  # radii
BOTTOM = 1.0  # pixels: outline this close to the deepest point is averaged into it
_NEIGHBOURHOOD = np.ones((1, 2 * NEIGHBOURS + 1), np.uint8)


@dataclass(frozen=True, slots=True)
class Valley:
    """Points are complex, x + iy, in radii from the disc's centre."""

    point: complex
    direction: complex  # unit length, out along the gap
    depth: float  # 0 on a straight edge, 1 in a slit


def find_valleys(mask: Array, centre: Array) -> list[Valley]:
    """Where an outline, or the rim of a hole, comes nearest to the centre and turns back."""
    valleys, origin = [], complex(*centre)
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) < 1.5 * ARM:
            continue
        points = np.concatenate([contour[-ARM:], contour, contour[:ARM]], dtype=float).ravel().view(complex) - origin
        distance = np.abs(points)
        is_least = distance == cv2.erode(distance[None], _NEIGHBOURHOOD)[0]
        for start in is_least[ARM:-ARM].nonzero()[0].tolist():
            first, tip, last = points[start : start + 2 * ARM + 1 : ARM].tolist()
            opening = (first + last) / 2 - tip
            depth = 2 * abs(opening) / (abs(first - tip) + abs(last - tip) + 1e-9)
            if abs(tip) < FARTHEST * RADIUS and depth > MIN_DEPTH and (opening * tip.conjugate()).real > 0:
                floor = abs(tip) + BOTTOM
                bottom = [point for point in points[start : start + 2 * ARM + 1].tolist() if abs(point) < floor]
                valleys.append(Valley(sum(bottom) / len(bottom) / RADIUS, opening / abs(opening), depth))
    return _merged(valleys)


def _merged(valleys: list[Valley]) -> list[Valley]:
    """Nearest first. A shadow in a gap leaves a notch along each finger: the two are one valley."""
    kept: list[Valley] = []
    for valley in sorted(valleys, key=lambda valley: abs(valley.point)):
        for index, other in enumerate(kept):
            offset = (valley.point - other.point) / other.direction
            if abs(offset.imag) < TWIN and abs(offset.real) < BEYOND and min(valley.depth, other.depth) > SLIT:
                direction = valley.direction + other.direction
                point = other.point + 0.5j * offset.imag * other.direction
                kept[index] = Valley(point, cmath.rect(1, cmath.phase(direction)), max(valley.depth, other.depth))
                break
        else:
            kept.append(valley)
    return kept
