"""A palm as a few cells of grey, which stay on the same skin while the hand sways."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import Region

CELLS = 8  # across the palm

_SIDE = 64  # samples across the palm, in which it is followed
_REACH = 8  # of those samples, about 7 mm: the hand check allows no more


def cells_of(pixels: NDArray[Any], palm: Region) -> NDArray[np.float64]:
    """(CELLS, CELLS) grey, from 0 to 255."""
    return _cells(_samples(pixels, palm, 0))


class PalmCells:
    """`cells_of` each frame, moved to where its creases fit those of the first."""

    def __init__(self, first: NDArray[Any], palm: Region) -> None:
        self._palm = palm
        self._creases = _creases(_samples(first, palm, _REACH))[_REACH:-_REACH, _REACH:-_REACH]

    def of(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        samples = _samples(pixels, self._palm, _REACH)
        fits = np.pad(cv2.matchTemplate(_creases(samples), self._creases, cv2.TM_CCORR), 1, "reflect")
        x, y = cv2.minMaxLoc(fits[1:-1, 1:-1])[3]
        corner = np.array([x + _vertex(fits[y + 1, x : x + 3]), y + _vertex(fits[y : y + 3, x + 1])])
        return _cells(cv2.getRectSubPix(samples, (_SIDE, _SIDE), (corner + (_SIDE - 1) / 2).tolist()))


def _samples(pixels: NDArray[Any], palm: Region, margin: int) -> NDArray[Any]:
    """With `margin` more samples on every side. Beyond the frame, its edge is repeated."""
    across, down = (round(side * margin / _SIDE) for side in (palm.width, palm.height))
    rows = np.arange(palm.top - down, palm.top + palm.height + down)
    columns = np.arange(palm.left - across, palm.left + palm.width + across)
    part = pixels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip").astype(np.float32)
    samples = cv2.resize(part, (_SIDE + 2 * margin,) * 2, interpolation=cv2.INTER_AREA)
    return np.asarray(np.atleast_3d(samples).mean(axis=2) * (255 / np.iinfo(pixels.dtype).max), np.float32)


def _cells(samples: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(cv2.resize(samples, (CELLS, CELLS), interpolation=cv2.INTER_AREA), np.float64)


def _creases(samples: NDArray[Any]) -> NDArray[Any]:
    """Limited, so that no outline outweighs them."""
    sharp, soft = (cv2.GaussianBlur(samples, (0, 0), sigma) for sigma in (0.7, 1.6))
    return np.asarray(np.clip((sharp - soft) / (soft + 1), -0.03, 0.03))


def _vertex(three: NDArray[Any]) -> float:
    before, best, after = three.tolist()
    return float((after - before) / (2 * (2 * best - before - after) + 1e-9))
