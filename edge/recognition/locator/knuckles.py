"""Picks, among a silhouette's valleys, the two that anchor the RoI: index–middle and ring–little."""

from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.valleys import Valley

MAX_VALLEYS = 16
NO_MIDDLE = 9.0  # the misfit of a pair with no valley between

# What hands look like, as (usual value, spread). Lengths are in spans, the distance between the two valleys.
LOG_SPAN = (np.log(1.25), 0.2)  # the span in radii of the palm's disc
CENTRE_BELOW = (0.8, 0.25)
CENTRE_ASIDE = (0.0, 0.25)
SPLAY = (0.2, 0.35)  # radians by which an outer gap leans away from the other
DEPTH = (1.0, 0.3)
MIDDLE_ASIDE = (0.0, 0.09)
MIDDLE_ABOVE = (0.1, 0.12)
MIDDLE_LEAN = (0.0, 0.4)
MIDDLE_DEPTH = (1.0, 0.5)


@dataclass(frozen=True, slots=True)
class Knuckles:
    """Two valleys as complex x + iy. With the fingers up, `left` is on the left."""

    left: complex
    right: complex
    misfit: float  # the sum of squared standard scores against the usual hand


def rank_knuckles(valleys: list[Valley], worst: float) -> list[Knuckles]:
    """Every pair whose misfit is under `worst`, best first."""
    valleys = sorted(valleys, key=lambda valley: -valley.depth)[:MAX_VALLEYS]
    point = np.array([valley.point for valley in valleys], complex)
    direction = np.array([valley.direction for valley in valleys], complex)
    depth = np.array([valley.depth for valley in valleys])
    left, right = np.nonzero((point.conj()[:, None] * point).imag > 0.1)  # clockwise about the centre
    span, middle = point[right] - point[left], (point[right] + point[left]) / 2
    centre = -middle / span
    between = (point - middle[:, None]) / span[:, None]  # (pairs, valleys)
    lean = np.angle(1j * direction / span[:, None])
    pairs = np.arange(len(span))
    third = (
        _odd(between.real, MIDDLE_ASIDE)
        + _odd(-between.imag, MIDDLE_ABOVE)
        + _odd(lean, MIDDLE_LEAN)
        + _odd(depth, MIDDLE_DEPTH)
    )
    misfit = (
        _odd(np.log(np.abs(span)), LOG_SPAN)
        + _odd(centre.imag, CENTRE_BELOW)
        + _odd(centre.real, CENTRE_ASIDE)
        + _odd(-lean[pairs, left], SPLAY)
        + _odd(lean[pairs, right], SPLAY)
        + _odd(depth[left], DEPTH)
        + _odd(depth[right], DEPTH)
        + third.min(axis=1, initial=NO_MIDDLE)
    )
    return [
        Knuckles(complex(point[left[pair]]), complex(point[right[pair]]), float(misfit[pair]))
        for pair in np.argsort(misfit)
        if misfit[pair] < worst
    ]


def _odd(value: Array, usual: tuple[float, float]) -> Array:
    return ((value - usual[0]) / usual[1]) ** 2
