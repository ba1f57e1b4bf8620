"""Whether a height map is a palm's: smooth, with a hollow between mounds, and curved as no sheet can be."""

from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.hand_check.height_map import Flaw, HeightMap, NoShape
from edge.recognition.hand_check.surfaces import CELLS, SMOOTH_DEGREE, Surface

LEAST_KNOWN = 0.6  # of the RoI
_MOUND_REACH = 4  # cells, 15 mm, from a hollow to the mounds beside it
_EDGE_CELLS = 12  # a shorter step is a speck


@dataclass(frozen=True, slots=True)
class Shape:
    relief: float
    bent: float
    folded: float
    roughness: float
    hollow: float
    step: float
    hollow2: float
    hollowq: float
    bentraw: float
    foldp: float

    @property
    def flaw(self) -> Flaw | None:
        if self.step > 2.3:
            return Flaw.ROUGH
        if self.bent < 0.12 + 0.1 * self.relief or self.folded < min(0.2, 1.2 * self.roughness):
            return Flaw.SHEET
        return Flaw.NO_HOLLOW if self.hollow < 0.5 else None


def measure(height_map: HeightMap) -> Shape:
    """Raises `NoShape`."""
    if height_map.known.mean() < LEAST_KNOWN:
        raise NoShape(Flaw.NO_READINGS)
    surface = Surface(height_map)
    rough = surface.from_smooth(SMOOTH_DEGREE, surface.heights)
    bent, folded = surface.from_bent(), surface.from_folded()
    smooth = np.where(surface.known, surface.heights - rough, np.nan).reshape(CELLS, CELLS)
    q = np.where(surface.known, surface.from_smooth(2, surface.heights) - rough, np.nan).reshape(CELLS, CELLS)
    return Shape(
        relief=surface.rms(surface.from_flat()),
        bent=surface.rms(bent - surface.from_smooth(SMOOTH_DEGREE, bent)),
        folded=surface.rms(folded),
        roughness=surface.rms(rough),
        hollow=_hollow(smooth),
        step=_step(height_map),
        hollow2=_hollow(smooth.T),
        hollowq=_hollow(q),
        bentraw=surface.rms(bent),
        foldp=surface.rms(folded - surface.from_smooth(SMOOTH_DEGREE, folded)),
    )


def _hollow(heights: Array) -> float:
    """The most that a point lies below the line between the points to its left and right. NaN is unknown."""
    reach = _MOUND_REACH
    below = (heights[:, 2 * reach :] + heights[:, : -2 * reach]) / 2 - heights[:, reach:-reach]
    return float(np.nan_to_num(below[1:-2]).max())


def _step(height_map: HeightMap) -> float:
    """Third differences see neither slope nor curvature, but twice the height of a step."""
    heights = np.where(height_map.known, height_map.heights, np.nan)
    steps = np.fmax(np.abs(np.diff(heights, 3, axis=0))[:, 3:], np.abs(np.diff(heights, 3, axis=1))[3:])
    return float(np.partition(np.nan_to_num(steps).ravel(), -_EDGE_CELLS)[-_EDGE_CELLS])
