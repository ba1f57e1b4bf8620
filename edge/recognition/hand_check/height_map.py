"""The coarse shape of the skin under an RoI, and why there may be none."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats, Mask
from edge.recognition.hand import Hand
from edge.recognition.roi import scaling

SIDE = 32  # cells
ROI_MM = 60.0  # the width of an adult's RoI. Every hand is scaled to it
CELL_MM = ROI_MM / SIDE
ALONG_MM = (np.arange(SIDE) - (SIDE - 1) / 2) * CELL_MM  # each cell's place from the centre
MOST_UNMEASURED = 0.1  # of the RoI: skin that has no height

_PLANE = np.dstack([np.ones((SIDE, SIDE)), *np.meshgrid(ALONG_MM, ALONG_MM)])
_RIM = np.ones((5, 5), np.uint8)  # a hand's edge falls away steeply, and so does the edge of anything else


class Flaw(StrEnum):
    """Why the hand check failed. It is for an installer: a person at the door is told nothing."""

    NO_READINGS = "too much of the palm shows no shape"
    WRONG_SIZE = "it is not the size of a hand"
    NO_ANSWER = "it does not brighten under every lamp"
    OTHER_PALM = "the lamp frames do not show the same palm in the same place"
    NO_SURFACE = "its shading fits no surface under these lamps"
    SHEET = "it is flat, or bent as a sheet bends"
    EDGE = "it has an edge, as a card on a hand has"
    FOLDED = "it is flat between straight folds, as crumpled paper is"
    NO_HOLLOW = "it has no hollow with mounds around it"


class NoShape(Exception):
    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw)
        self.flaw = flaw


@dataclass(frozen=True, slots=True, eq=False)
class HeightMap:
    """Upright as the RoI is: the fingers are above the first row."""

    heights: Array  # (32, 32) millimetres towards the camera, above any plane
    known: Mask
    lamps: Array | None = None  # if they gave it: their places as x + iy, turned as the RoI is
    shadow: float = 0.0  # the share of the lamps' light that is lost along a thin line, as at the edge of a card

    def level(self) -> Array:
        """The heights above their own plane, and 0 where unknown."""
        return np.asarray((self.heights - _PLANE @ tilt(self.heights, self.known)) * self.known)


def in_one_piece(measured: Mask, skin: Mask) -> Mask:
    """The largest stretch of measured cells, since a gap may hide an edge. Raises `NoShape` if much skin is left out.

    A quarter of a picture is enough to match, so it must not lie unmeasured on somebody else's hand.
    """
    _, labels = cv2.connectedComponents(measured.view(np.uint8), connectivity=4)
    known = measured & (labels == np.bincount(labels[measured], minlength=1).argmax())
    if np.count_nonzero(skin & ~known) > MOST_UNMEASURED * skin.size:
        raise NoShape(Flaw.NO_READINGS)
    return np.asarray(known)


def tilt(heights: Array, known: Mask) -> Array:
    """The height of the nearest plane at the centre, and its slopes in x and y."""
    return np.asarray(np.linalg.lstsq(_PLANE[known], heights[known])[0])


def onto(shape: tuple[int, ...], hand: Hand, placement: Array) -> Array:
    """A placement on the hand's surface, as one on a frame of that shape with the same field of view."""
    height, width = hand.surface.shape
    return np.asarray(scaling(shape[1] / width, shape[0] / height) @ placement)


def sampled(pixels: Array, placement: Array, side: int, margin: int = 0, *, nearest: bool = False) -> Array:
    """The RoI as `side` samples across, and `margin` more on every side. Beyond the frame they are 0."""
    step = ROI_SIZE / side
    start = (step - 1) / 2 - margin * step
    mapping = placement[:2] @ ((step, 0, start), (0, step, start), (0, 0, 1))  # a picture's placements are affine
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR)
    return cv2.warpAffine(pixels, mapping, (side + 2 * margin,) * 2, flags=flags)


def averaged(samples: Array, side: int = SIDE) -> Floats:
    return np.asarray(cv2.resize(samples.astype(np.float32, copy=False), (side, side), interpolation=cv2.INTER_AREA))


def inner_skin(hand: Hand, placement: Array) -> Mask:
    """The cells that lie on the hand, and clear of its outline."""
    margin = len(_RIM) // 2
    skin = sampled(hand.skin.view(np.uint8), placement, SIDE, margin, nearest=True)
    return np.asarray(cv2.erode(skin, _RIM)[margin:-margin, margin:-margin] > 0)
