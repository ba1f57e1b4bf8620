"""One guess at which pixels are the hand, and the round places in it that could be a palm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from edge.recognition.arrays import Array, Mask

SKETCH_SIDE = 160  # pixels: the most that the search for a palm looks at
MIN_RADIUS = 4.0  # sketch pixels
MAX_DISCS = 3
LESSER_DISC = 0.4  # of the largest disc's radius: a sleeve can be that much wider than the palm
SMALLER = 5.0  # misfit for any disc but the largest
SOLID = 0.8  # the share of a disc that must be skin, which noise is not
PINHOLE = 0.3  # of the palm's radius: a smaller hole is glare or a lost reading, not a gap between fingers
_SAMPLED = 2.5  # the most that a picture is shrunk by sampling, which reads 2×2 pixels
_PEAK = np.ones((5, 5), np.uint8)


class Backdrop(Enum):
    """What lies behind a silhouette, which says how far its outline can be believed."""

    CLEAR = auto()  # dark and plain, or far behind
    BRIGHT = auto()  # plain, but it takes the hand's shadow
    CLUTTERED = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Disc:
    """A circle inscribed in the silhouette, in surface pixels."""

    centre: Array  # x, y
    radius: float
    doubt: float  # misfit added to a hand found around it


@dataclass(frozen=True, slots=True, eq=False)
class Silhouette:
    """Both arrays are uint8 and the size of the surface."""

    picture: Array  # where two fingers touch there is a dark line
    mask: Array  # 255 on what is taken for skin
    doubt: float  # misfit added to a hand found here
    backdrop: Backdrop = Backdrop.CLEAR
    is_drawn: bool = False  # from depth, so its white is no glare


def find_discs(sketch: Array, step: int) -> Iterator[Disc]:
    """The largest inscribed circles that lie apart, largest first, in a mask shrunk by `step`."""
    filled = fill_holes(sketch, PINHOLE * math.sqrt(cv2.countNonZero(sketch) / 8))
    room = cv2.distanceTransform(framed(filled), cv2.DIST_L2, 5)[1:-1, 1:-1]
    peaks, least = room, MIN_RADIUS
    for rank in range(MAX_DISCS):
        _, radius, _, centre = cv2.minMaxLoc(peaks)
        if radius < least:
            return
        inside = cv2.circle(np.zeros(sketch.shape, np.uint8), centre, round(radius), 1, cv2.FILLED)
        if cv2.mean(sketch, inside)[0] > SOLID * 255:
            yield Disc((np.array(centre) + 0.5) * step - 0.5, radius * step, SMALLER * min(rank, 1))
        if not rank:
            peaks, least = room * (room >= cv2.dilate(room, _PEAK)), max(least, LESSER_DISC * radius)
        cv2.circle(peaks, centre, round(radius), 0, cv2.FILLED)


def binary(mask: Array) -> Array:
    """A resampled mask as 0 and 255 again."""
    return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]


def sketch_step(shape: tuple[int, ...]) -> int:
    return -(-max(shape) // SKETCH_SIDE)


def shrink(pixels: Array, step: int) -> Array:
    """The mean of each `step`×`step` block. Rows and columns that fill no block are dropped."""
    if step == 1:
        return pixels
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    return cv2.resize(pixels[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA)


def shrink_roughly(pixels: Array, step: int) -> Array:
    """Nearly `shrink`, in a fraction of its time: OpenCV is quick only to halve a picture, and to sample one."""
    pixels, factor = pixels[: len(pixels) // step * step, : pixels.shape[1] // step * step], 1 / step
    while factor * _SAMPLED < 1:
        pixels, factor = shrink(pixels, 2), 2 * factor
    return pixels if step == 1 else cv2.resize(pixels, None, fx=factor, fy=factor)


def framed(mask: Array) -> Array:
    """The mask inside one pixel of backdrop."""
    return cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)


def fill_holes(mask: Array, radius: float) -> Array:
    """The mask without the holes and specks whose outline is shorter than a circle of that radius."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    small = [contour for contour in contours if len(contour) < 2 * np.pi * radius]
    return cv2.drawContours(mask.copy(), small, -1, 255, cv2.FILLED) if small else mask.copy()


def largest_outline(mask: Array) -> Array:
    """(n, 2) x, y around the mask's largest piece."""
    return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[:, 0]


def enclosed(outline: Array, shape: tuple[int, ...]) -> Mask:
    """The pixels inside (n, 2) x, y."""
    return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(outline).astype(np.int32)], 1).view(np.bool_))


def rim(pixels: Array) -> Array:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
