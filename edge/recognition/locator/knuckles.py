"""Picks, among a mask's valleys, the two that anchor the RoI: index–middle and ring–little."""

import cmath
import math
from dataclasses import dataclass
from itertools import permutations
from operator import attrgetter

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS
from edge.recognition.locator.valleys import SLIT, Valley, find_valleys

MAX_VALLEYS = 18  # anything more ragged is no hand
MAX_PAIRS = 4
CLOCKWISE = 0.3  # square radii: the least cross product of the left valley with the right one

# What hands look like, as (usual value, spread). Lengths are in spans, the distance between the two valleys.
LOG_SPAN = (-0.22, 0.16)  # of the span in radii of the palm's disc, with the gaps parallel
WIDENING = 0.75  # of that logarithm, for each radian of splay
CENTRE_BELOW = (1.08, 0.28)  # radii
CENTRE_ASIDE = (0.0, 0.3)  # radii
LEAN = (0.0, 0.3)  # radians by which both outer gaps lean the same way
SPLAY = (0.3, 0.22)  # radians by which each leans away from the other
DEPTH = (1.0, 0.3)
MIDDLE_ASIDE = (0.0, 0.08)
MIDDLE_ABOVE = (0.09, 0.1)
MIDDLE_LEAN = (0.0, 0.35)
MIDDLE_DEPTH = (1.0, 0.55)
GUIDE_ASIDE = (0.0, 0.2)  # a guide between the middle fingers makes a wide, flat valley lower down
GUIDE_ABOVE = (-0.08, 0.1)
GUIDE_DEPTH = (0.55, 0.2)

# Misfits.
TAIL = 8.0
NO_MIDDLE = 10.0  # no valley between the two
GUIDED = 1.0
STRAY = 4.0  # a valley where the middle or the ring finger should be
NO_FINGER = 10.0  # an outer finger that is missing, or as short as a thumb
GUESSED = 9.0  # an outer valley that was not seen

# Points on the finger to the right of a gap, from its valley: along the gap + i·across it.
FINGER = np.linspace(0.15, 0.9, 6)[:, None] + 1j * np.array([0.17, 0.25, 0.33])
_BOTH_FINGERS = np.array([FINGER.conj(), FINGER]).ravel()
STUB = 0.3  # the share of those points that even a finger hidden by a guide covers
NEIGHBOUR = (0.35, 0.8)  # radii between two valleys in a row
ASTRAY = 0.85  # spans from the middle of a pair: a valley so far aside fits worse than none
ARCH = 0.35  # radians by which the row turns at its middle valley


@dataclass(frozen=True, slots=True)
class Knuckles:
    """Two valleys as x + iy in the mask's pixels. With the fingers up, `left` is on the left."""

    left: complex
    right: complex
    splay: float  # radians by which each outer gap leans away from the other
    misfit: float  # how unlike a usual hand they are: a sum of `odd` terms and penalties


def rank_knuckles(mask: Array, centre: Array, worst: float) -> list[Knuckles]:
    """The best few pairs of the mask's valleys whose misfit is under `worst`, best first."""
    seen = find_valleys(mask, centre)
    if not 2 <= len(seen) <= MAX_VALLEYS:
        return []
    valleys = [
        (valley, odd(valley.depth, DEPTH) + (GUESSED if index >= len(seen) else 0))
        for index, valley in enumerate(seen + _hidden(seen))
    ]
    origin, pairs = complex(*centre), []
    for (left, left_misfit), (right, right_misfit) in permutations(valleys, 2):
        misfit = left_misfit + right_misfit  # no term is negative, so a pair is dropped as soon as it is too bad
        if misfit >= worst or (left.point.conjugate() * right.point).imag <= CLOCKWISE:
            continue
        span, middle = right.point - left.point, (right.point + left.point) / 2
        disc = -middle * abs(span) / span
        left_lean, right_lean = cmath.phase(1j * left.direction / span), cmath.phase(1j * right.direction / span)
        both, splay = (right_lean + left_lean) / 2, (right_lean - left_lean) / 2
        misfit += odd(math.log(abs(span)) - WIDENING * splay, LOG_SPAN) + odd(both, LEAN) + odd(splay, SPLAY)
        misfit += odd(disc.imag, CENTRE_BELOW) + odd(disc.real, CENTRE_ASIDE)
        if misfit < worst:
            misfit += _middle_misfit(seen, middle, span, both)
        if misfit < worst:
            pixels = [origin + RADIUS * valley.point for valley in (left, right)]
            gaps = [RADIUS * abs(span) * valley.direction for valley in (left, right)]
            misfit += NO_FINGER * _shortfall(mask, pixels, gaps)
            if misfit < worst:
                pairs.append(Knuckles(pixels[0], pixels[1], splay, misfit))
    return sorted(pairs, key=attrgetter("misfit"))[:MAX_PAIRS]


def odd(value: float, usual: tuple[float, float]) -> float:
    """TAIL·ln(1 + z²/TAIL) for the standard score z: about z², but one wild measurement is not fatal."""
    return TAIL * math.log1p(((value - usual[0]) / usual[1]) ** 2 / TAIL)


def _hidden(seen: list[Valley]) -> list[Valley]:
    """Where two valleys in a row put a third, which a ring or a shadow may hide."""
    hidden = []
    for first, second in permutations(seen, 2):
        step = second.point - first.point
        if NEIGHBOUR[0] < abs(step) < NEIGHBOUR[1] and first.depth > SLIT:
            turn = cmath.rect(1, ARCH if (first.point.conjugate() * second.point).imag > 0 else -ARCH)
            point = second.point + step * turn
            if all(abs(point - valley.point) > NEIGHBOUR[0] / 2 for valley in seen):
                hidden.append(Valley(point, second.direction * turn, first.depth))
    return hidden[:MAX_VALLEYS]


def _middle_misfit(valleys: list[Valley], middle: complex, span: complex, lean: float) -> float:
    """How unlike one valley halfway along are the `valleys` that lie between a pair."""
    best, has_stray = NO_MIDDLE, False
    for valley in valleys:
        between, depth = (valley.point - middle) / span, valley.depth
        aside, above = between.real, -between.imag
        if abs(aside) > ASTRAY:
            continue
        free = odd(aside, MIDDLE_ASIDE) + odd(above, MIDDLE_ABOVE) + odd(depth, MIDDLE_DEPTH)
        guided = odd(aside, GUIDE_ASIDE) + odd(above, GUIDE_ABOVE) + odd(depth, GUIDE_DEPTH) + GUIDED
        best = min(best, min(free, guided) + odd(cmath.phase(1j * valley.direction / span) - lean, MIDDLE_LEAN))
        has_stray |= abs(abs(aside) - 0.25) < 0.11 and abs(above - 0.1) < 0.25 and depth > 0.8
    return best + STRAY * has_stray


def _shortfall(mask: Array, valleys: list[complex], gaps: list[complex]) -> float:
    """How much shorter an outer finger is than an inner one, plus how much shorter that is than a stub.

    `valleys` and `gaps` are left then right, and each gap is a span long.
    """
    spots = (np.array(valleys)[:, None] + np.array(gaps)[:, None] * _BOTH_FINGERS).astype(np.complex64)
    skin = cv2.remap(mask, spots.real, spots.imag, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    first, second, third, fourth = (sum(map(any, rows)) / len(rows) for rows in skin.reshape(4, *FINGER.shape).tolist())
    inner = max(second, third)
    return max(inner - min(first, fourth), 0) + max(1 - inner / STUB, 0)
