"""Picks, among a silhouette's valleys, the two that anchor the RoI: index–middle and ring–little."""

from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS
from edge.recognition.locator.valleys import find_valleys

MAX_VALLEYS = 20
NO_MIDDLE = 10.0  # the misfit of a pair with no valley between
STRAY = 4.0  # for a valley where the middle or the ring finger should be
NO_FINGER = 6.0  # for nothing beside an outer valley, where the index or the little finger should be

# What hands look like, as (usual value, spread). Lengths are in spans, the distance between the two valleys.
LOG_SPAN = (np.log(1.05), 0.2)  # the span in radii of the palm's disc
CENTRE_BELOW = (1.08, 0.22)  # radii
CENTRE_ASIDE = (0.0, 0.3)  # radii
LEAN = (0.0, 0.3)  # radians by which both outer gaps lean the same way
SPLAY = (0.2, 0.22)  # radians by which each leans away from the other
DEPTH = (1.0, 0.3)
MIDDLE_ASIDE = (0.0, 0.08)
MIDDLE_ABOVE = (0.09, 0.1)
MIDDLE_LEAN = (0.0, 0.35)
MIDDLE_DEPTH = (1.0, 0.55)
# Points on an outer finger, from its valley: along the gap + i·away from the hand's middle.
OUTER_FINGER = np.linspace(0.15, 0.9, 6)[:, None] + 1j * np.array([0.17, 0.25, 0.33])


@dataclass(frozen=True, slots=True)
class Knuckles:
    """Two valleys as complex x + iy. With the fingers up, `left` is on the left."""

    left: complex
    right: complex
    misfit: float  # the sum of squared standard scores against the usual hand


def rank_knuckles(mask: Array, centre: Array, worst: float) -> list[Knuckles]:
    """Every pair of the mask's valleys whose misfit is under `worst`, best first."""
    valleys = find_valleys(mask, centre)[:MAX_VALLEYS]
    point = np.array([valley.point for valley in valleys], complex)
    direction = np.array([valley.direction for valley in valleys], complex)
    depth = np.array([valley.depth for valley in valleys])
    left, right = np.nonzero((point.conj()[:, None] * point).imag > 0.1)  # clockwise about the centre
    span, middle = point[right] - point[left], (point[right] + point[left]) / 2
    disc = -middle * np.abs(span) / span
    between = (point - middle[:, None]) / span[:, None]  # (pairs, valleys)
    aside, above = between.real, -between.imag
    lean = np.angle(1j * direction / span[:, None])
    left_lean, right_lean = lean[np.arange(len(span)), [left, right]]
    both = (left_lean + right_lean) / 2
    third = (
        _odd(aside, MIDDLE_ASIDE)
        + _odd(above, MIDDLE_ABOVE)
        + _odd(lean - both[:, None], MIDDLE_LEAN)
        + _odd(depth, MIDDLE_DEPTH)
    )
    strays = (np.abs(np.abs(aside) - 0.25) < 0.11) & (np.abs(above - 0.1) < 0.25) & (depth > 0.8)

    def length(side: Array, finger: Array) -> Array:
        spots = RADIUS * (point[side, None, None] + (direction[side] * np.abs(span))[:, None, None] * finger)
        rows = np.rint(spots.imag + centre[1]).astype(int).clip(0, mask.shape[0] - 1)
        columns = np.rint(spots.real + centre[0]).astype(int).clip(0, mask.shape[1] - 1)
        return np.asarray(mask[rows, columns].any(axis=2).mean(axis=1))

    inner = np.maximum(length(left, OUTER_FINGER), length(right, OUTER_FINGER.conj()))
    outer = np.minimum(length(left, OUTER_FINGER.conj()), length(right, OUTER_FINGER))
    misfit = (
        _odd(np.log(np.abs(span)), LOG_SPAN)
        + _odd(disc.imag, CENTRE_BELOW)
        + _odd(disc.real, CENTRE_ASIDE)
        + _odd(both, LEAN)
        + _odd((right_lean - left_lean) / 2, SPLAY)
        + _odd(depth[left], DEPTH)
        + _odd(depth[right], DEPTH)
        + third.min(axis=1, initial=NO_MIDDLE)
        + STRAY * strays.any(axis=1)
        + NO_FINGER * np.maximum(inner - outer, 0)
    )
    return [
        Knuckles(complex(point[left[pair]]), complex(point[right[pair]]), float(misfit[pair]))
        for pair in np.argsort(misfit)
        if misfit[pair] < worst
    ]


def _odd(value: Array, usual: tuple[float, float]) -> Array:
    return ((value - usual[0]) / usual[1]) ** 2
