"""Whether a height map is a palm's: smooth, with a hollow between mounds, and curved as no sheet can be.

Lengths are millimetres on a hand of the usual size.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.hand_check.height_map import Flaw, HeightMap, NoShape
from edge.recognition.hand_check.surfaces import CELLS, Surface

LEAST_KNOWN = 0.6  # of the RoI
MOST_STEP = 2.25
MOST_SHADOW = 0.35

_MOUND_REACH = 4  # cells, 15 mm, from a hollow to the mounds beside it
_EDGE_CELLS = 12  # a shorter step is a speck


class _Floors(NamedTuple):
    """The most that a sheet shows, which depends on how it was measured."""

    bent: float
    folded: float
    hollow: float


_BY_DEPTH, _BY_LAMPS = _Floors(0.08, 0.14, 0.3), _Floors(0.02, 0.127, 0.45)
_BENT_A_RELIEF, _BENT_A_ROUGHNESS = 0.1, 0.45
_USUAL_ROUGHNESS, _ROUGHNESS_POWER = 0.1, 0.8
_HOLLOW_CREDIT, _FULL_HOLLOW = 0.15, 2.0


@dataclass(frozen=True, slots=True)
class Shape:
    """The first four are RMS distances."""

    relief: float  # from a plane
    roughness: float  # from a smooth surface: noise, creases and sharp folds
    from_bent: float  # of the smooth surface, from the nearest bent sheet
    from_folded: float  # from the nearest crumpled sheet
    hollow: float
    step: float
    shadow: float
    by_lamps: bool

    @property
    def curving(self) -> float:
        """Over 1 if it is curved in two directions by more than a strong bend or noise would make it seem."""
        allowance = _BENT_A_RELIEF * self.relief + _BENT_A_ROUGHNESS * self.roughness
        return self.from_bent / (self._floors.bent + allowance)

    @property
    def rounding(self) -> float:
        """Over 1 if a smooth surface explains it better than facets do. A deep hollow counts in its favour."""
        needed = self._floors.folded * math.pow(self.roughness / _USUAL_ROUGHNESS + 1e-3, _ROUGHNESS_POWER)
        return self.from_folded / needed * math.exp(_HOLLOW_CREDIT * min(self.hollow, _FULL_HOLLOW))

    @property
    def flaw(self) -> Flaw | None:
        demands = (
            (Flaw.EDGE, self.step <= MOST_STEP and self.shadow <= MOST_SHADOW),
            (Flaw.SHEET, self.curving >= 1),
            (Flaw.NO_HOLLOW, self.hollow >= self._floors.hollow),
            (Flaw.FOLDED, self.rounding >= 1),
        )
        return next((flaw for flaw, is_met in demands if not is_met), None)

    @property
    def _floors(self) -> _Floors:
        return _BY_LAMPS if self.by_lamps else _BY_DEPTH


def measure(height_map: HeightMap) -> Shape:
    """Raises `NoShape`."""
    if height_map.known.sum() < LEAST_KNOWN * height_map.known.size:
        raise NoShape(Flaw.NO_READINGS)
    surface = Surface(height_map)
    smooth = surface.smoothed(surface.heights)
    return Shape(
        relief=surface.rms(surface.from_flat()),
        roughness=surface.rms(surface.heights - smooth),
        from_bent=surface.rms(surface.smoothed(surface.from_bent())),
        from_folded=surface.rms(surface.from_folded()),
        hollow=_hollow(np.where(surface.known, smooth, np.nan).reshape(CELLS, CELLS)),
        step=_step(height_map),
        shadow=height_map.shadow,
        by_lamps=height_map.lamps is not None,
    )


def _hollow(heights: Array) -> float:
    """The most that a point lies below the line between the points to its left and right. NaN is unknown."""
    reach = _MOUND_REACH
    below = (heights[:, 2 * reach :] + heights[:, : -2 * reach]) / 2 - heights[:, reach:-reach]
    return float(np.fmax(below[1:-2], 0).max())


def _step(height_map: HeightMap) -> float:
    """Third differences see neither slope nor curvature, but twice the height of a step."""
    heights = np.where(height_map.known, height_map.heights, np.nan)
    steps = np.fmax(np.abs(np.diff(heights, 3, axis=0))[:, 3:], np.abs(np.diff(heights, 3, axis=1))[3:])
    return float(np.partition(np.fmax(steps, 0).ravel(), -_EDGE_CELLS)[-_EDGE_CELLS])
