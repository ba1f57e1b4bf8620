"""A random hand's shape, palm towards the camera, fingers up and thumb on the right.

Points are complex, x + iy with y down. The unit is about the distance between the outer finger valleys.
"""

import cmath
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from palmgate_models.training.chance import Array, Rng, blur, jitter

UNIT = 32  # pixels
SHAPE = (216, 168)
ORIGIN = 72 + 76j
_ROWS, _COLUMNS = np.indices(SHAPE)
GRID = ((_COLUMNS + 1j * _ROWS - ORIGIN) / UNIT).astype(np.complex64)

# From the little finger to the index.
KNUCKLES = np.array([-0.69 + 0.6j, -0.25 + 0.42j, 0.24 + 0.35j, 0.71 + 0.41j])
LENGTHS = np.array([1.75, 2.12, 2.25, 2.05])
RADII = np.array([0.21, 0.23, 0.245, 0.245])
WEB = 0.45  # from the knuckles to the valleys
UP = -1j


@dataclass(frozen=True, slots=True)
class Limb:
    """A tapered, slightly bent rod with round ends."""

    base: complex
    heading: complex  # unit length
    length: float
    radius: float
    taper: float = 0.0  # the share of the radius that is lost at the tip
    bend: float = 0.0

    def at(self, along: float, across: float = 0.0) -> complex:
        return self.base + self.heading * complex(along, across + self.bend * along**2)

    def coordinates(self) -> tuple[Array, Array]:
        """How far along and across it each pixel is."""
        local = (GRID - np.complex64(self.base)) * np.complex64(self.heading.conjugate())
        along = np.ascontiguousarray(local.real)
        return along, local.imag - np.float32(self.bend) * along * along

    def height(self) -> Array:
        along, across = self.coordinates()
        axis = along.clip(0, float(self.length - self.radius * (1 - self.taper)))
        radius = float(self.radius) * (1 - float(self.taper / self.length) * axis)
        return np.asarray(np.sqrt(np.maximum(radius**2 - across**2 - (along - axis) ** 2, 0)))


@dataclass(frozen=True, slots=True, eq=False)
class Anatomy:
    fingers: list[Limb]
    thumb: Limb
    arm: Limb
    height: Array  # towards the camera, and 0 off the hand
    landmarks: Array  # the left and right valleys, the palm's left and right sides, and a point the fingers aim at
    splay: float  # radians by which each outer gap leans away from the other


def to_pixels(points: Array | list[complex]) -> Array:
    """(n, 2) x, y."""
    pixels = np.asarray(points) * UNIT + ORIGIN
    return np.stack([pixels.real, pixels.imag], axis=-1)


def random_anatomy(rng: Rng) -> Anatomy:
    fingers = _fingers(rng)
    valleys = [(left.at(WEB) + right.at(WEB)) / 2 + jitter(rng, 0.015) for left, right in pairwise(fingers)]
    wrist = complex(rng.normal(-0.05, 0.1), rng.uniform(1.85, 2.45))
    arm = Limb(wrist, cmath.rect(1, np.pi / 2 + rng.normal(0, 0.25)), 4, rng.uniform(0.55, 0.75), -0.3)
    ball, thumb = _thumb(rng, wrist)
    left = complex(rng.normal(-0.95, 0.035), 0.45)
    right = complex(rng.normal(0.96, 0.035), 0.3)
    heel = complex(rng.normal(-0.98, 0.07), 0.65 * wrist.imag)
    outline = [
        *(wrist - arm.radius, (wrist + heel) / 2 - 0.42 + 0.1j, heel, left),
        *(fingers[0].at(WEB - 0.1, -fingers[0].radius), *valleys, fingers[3].at(WEB - 0.1, fingers[3].radius)),
        *(right, right + complex(rng.normal(0.02, 0.04), rng.uniform(0.4, 0.7)), thumb.at(0.15), wrist + arm.radius),
    ]
    mounds = [_palm(rng, outline), ball.height() * rng.uniform(0.7, 1.1), arm.height() * rng.uniform(0.3, 0.6)]
    height = np.sqrt(np.sqrt(sum(np.square(part * part) for part in mounds + [d.height() for d in (*fingers, thumb)])))
    headings = np.array([finger.heading for finger in fingers])
    aim = (valleys[0] + valleys[2]) / 2 + headings @ [0.1, 0.4, 0.4, 0.1]
    splay = cmath.phase(headings[2:].sum() / headings[:2].sum()) / 2
    sides = np.array([left, right]) * (1.02 + 0.22 * splay)  # fanned fingers widen the hand at the knuckles
    return Anatomy(fingers, thumb, arm, height, np.array([valleys[0], valleys[2], *sides, aim]), splay)


def _fingers(rng: Rng) -> list[Limb]:
    spread = rng.choice([0, 0.12, 0.25, 0.42], p=[0.3, 0.25, 0.27, 0.18])
    gaps = spread * rng.uniform(0.2, 1.4, 3) * (1.3, 0.8, 1) + rng.uniform(-0.055, 0.02, 3)
    angles = np.concatenate([[0], np.cumsum(gaps)])
    angles += rng.normal(0, 0.06) - angles[1:3].mean()
    slope, stature, girth = rng.normal(0, 0.05), rng.uniform(0.8, 1.14), rng.uniform(0.9, 1.13)
    return [
        Limb(
            complex(knuckle + 1j * slope * knuckle.real + jitter(rng, 0.015)),
            UP * cmath.rect(1, angle),
            length * stature * rng.uniform(0.93, 1.05),
            radius * girth * rng.uniform(0.96, 1.06),
            rng.uniform(0.12, 0.32),
            rng.normal(-0.012 * knuckle.real, 0.012),
        )
        for knuckle, angle, length, radius in zip(KNUCKLES, angles, LENGTHS, RADII, strict=True)
    ]


def _thumb(rng: Rng, wrist: complex) -> tuple[Limb, Limb]:
    """Its ball, and the thumb itself: from lying along the index finger to standing square."""
    opening = rng.random() ** 1.3
    heading = UP * cmath.rect(1, 0.58 + 0.62 * opening)
    ball = Limb(wrist + 0.3 - 0.4j, heading, rng.uniform(1.15, 1.45), rng.uniform(0.45, 0.58), 0.42)
    heading = UP * cmath.rect(1, 0.05 + 1.25 * opening + rng.normal(0, 0.13))
    base = ball.at(ball.length - 0.35)
    return ball, Limb(base, heading, rng.uniform(1.1, 1.55), rng.uniform(0.25, 0.31), 0.3, rng.normal(0.05, 0.08))


def _palm(rng: Rng, outline: list[complex]) -> Array:
    """Rounded at its edge and hollow in its middle."""
    inside = cv2.fillPoly(np.zeros(SHAPE, np.uint8), [np.rint(to_pixels(outline)).astype(np.int32)], 255)
    room = cv2.distanceTransform((blur(inside, 1.5) > 127).view(np.uint8), cv2.DIST_L2, 5) / UNIT
    rim = 1 - np.minimum(room / rng.uniform(0.3, 0.6), 1)
    hollow = np.exp(-np.square(np.abs(GRID - (0.95j + jitter(rng, 0.12))) / rng.uniform(0.35, 0.7)))
    return np.asarray(np.sqrt(1 - rim * rim) * (rng.uniform(0.27, 0.4) - rng.uniform(0, 0.18) * hollow))
