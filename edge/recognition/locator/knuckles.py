"""Picks, among a mask's valleys, the two that anchor the RoI: index–middle and ring–little."""

import cmath
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS
from edge.recognition.locator.valleys import SLIT, Valley, find_valleys

MAX_VALLEYS = 18  # anything more ragged is no hand
MAX_PAIRS = 4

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
STUB = 0.3  # the share of those points that even a finger hidden by a guide covers
NEIGHBOUR = (0.35, 0.8)  # radii between two valleys in a row
ARCH = 0.35  # radians by which the row turns at its middle valley


@dataclass(frozen=True, slots=True)
class Knuckles:
    """Two valleys as x + iy in the mask's pixels. With the fingers up, `left` is on the left."""

    left: complex
    right: complex
    splay: float  # radians by which each outer gap leans away from the other
    misfit: float  # how unlike a usual hand they are: a sum of `odd` terms and penalties


def rank_knuckles(mask: Array, centre: Array) -> list[Knuckles]:
    """The best few pairs of the mask's valleys, best first."""
    seen = find_valleys(mask, centre)
    if not 2 <= len(seen) <= MAX_VALLEYS:
        return []
    valleys = seen + _hidden(seen)
    point = np.array([valley.point for valley in valleys], complex)
    direction = np.array([valley.direction for valley in valleys], complex)
    depth = np.array([valley.depth for valley in valleys])
    guessed = np.arange(len(valleys)) >= len(seen)
    clockwise = (point.conj()[:, None] * point).imag > 0.3
    left, right = np.nonzero(clockwise & ~(guessed[:, None] & guessed))

    span, middle = point[right] - point[left], (point[right] + point[left]) / 2
    disc = -middle * np.abs(span) / span
    lean = np.angle(1j * direction / span[:, None])  # (pairs, valleys)
    left_lean, right_lean = lean[np.arange(len(span)), [left, right]]
    both, splay = (right_lean + left_lean) / 2, (right_lean - left_lean) / 2
    between = (point[~guessed] - middle[:, None]) / span[:, None]
    pixel, gap = complex(*centre) + RADIUS * point, RADIUS * np.abs(span) * direction[[left, right]]
    misfit = (
        odd(np.log(np.abs(span)) - WIDENING * splay, LOG_SPAN)
        + odd(disc.imag, CENTRE_BELOW)
        + odd(disc.real, CENTRE_ASIDE)
        + odd(both, LEAN)
        + odd(splay, SPLAY)
        + (odd(depth, DEPTH) + GUESSED * guessed)[[left, right]].sum(axis=0)
        + _middle_misfit(between, lean[:, ~guessed] - both[:, None], depth[~guessed])
        + NO_FINGER * _shortfall(mask, pixel[[left, right]], gap)
    )
    best = np.argsort(misfit)[:MAX_PAIRS]
    return [Knuckles(pixel[left[pair]], pixel[right[pair]], splay[pair], misfit[pair]) for pair in best]


def odd(value: Array, usual: tuple[float, float]) -> Array:
    """TAIL·ln(1 + z²/TAIL) for the standard score z: about z², but one wild measurement is not fatal."""
    return np.asarray(TAIL * np.log1p(((value - usual[0]) / usual[1]) ** 2 / TAIL))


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


def _middle_misfit(between: Array, lean: Array, depth: Array) -> Array:
    """For each pair, how unlike one valley halfway along are the (pairs, valleys) positions `between` them."""
    aside, above = between.real, -between.imag
    free = odd(aside, MIDDLE_ASIDE) + odd(above, MIDDLE_ABOVE) + odd(depth, MIDDLE_DEPTH)
    guided = odd(aside, GUIDE_ASIDE) + odd(above, GUIDE_ABOVE) + odd(depth, GUIDE_DEPTH) + GUIDED
    stray = (np.abs(np.abs(aside) - 0.25) < 0.11) & (np.abs(above - 0.1) < 0.25) & (depth > 0.8)
    best = (np.minimum(free, guided) + odd(lean, MIDDLE_LEAN)).min(axis=1, initial=NO_MIDDLE)
    return np.asarray(best + STRAY * stray.any(axis=1))


def _shortfall(mask: Array, valleys: Array, gaps: Array) -> Array:
    """How much shorter an outer finger is than an inner one, plus how much shorter that is than a stub.

    `valleys` and `gaps` are (2, pairs), and each gap is a span long.
    """
    spots = valleys[..., None, None] + gaps[..., None, None] * np.array([FINGER.conj(), FINGER])[:, None, None]
    rows = np.rint(spots.imag).astype(int).clip(0, mask.shape[0] - 1)
    columns = np.rint(spots.real).astype(int).clip(0, mask.shape[1] - 1)
    (first, third), (second, fourth) = mask[rows, columns].any(axis=-1).mean(axis=-1)
    inner = np.maximum(second, third)
    return np.asarray(np.maximum(inner - np.minimum(first, fourth), 0) + np.maximum(1 - inner / STUB, 0))
