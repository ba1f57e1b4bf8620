"""What a fixed camera sees when nobody is there, so that an empty scene needs no search for a hand.

Invariant: a scene is learned only while it is still and, frame after frame, shows no hand for `SETTLING_SECONDS` or no
usable palm for `SCENERY_SECONDS`. So a palm that waits, or is in view from the start, never becomes background.
Times are monotonic seconds, passed in.
"""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.core.reasons import Advice, Fault, Reason
from edge.recognition.arrays import Array, Floats, Mask
from firmware_bridge.frame import Frame, Region

SETTLING_SECONDS = 0.6  # longer than the door takes to decide that a hand has left
SCENERY_SECONDS = 6.0  # for an object that draws advice: longer than the door waits for a usable frame
FOLLOWING_SECONDS = 10.0  # the time constant with which it follows the light
CELLS = (32, 24)
CHANGE = 0.06  # of a cell's logarithm: 6% of its brightness, or 1.5% of its distance
MOST_CHANGED = 0.005  # of the cells: a fifth of what the smallest hand covers
BLACK = 16  # grey levels added before the logarithm, so that noise in the dark is no change
DEPTH_GAIN = 4
LEAST_DISC = 1.5  # cells of radius: a change that holds no such disc is no palm
MOST_COVERED = 0.8  # of the cells, by a hand
MOSTLY = 0.9  # of a region's cells

_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(slots=True)
class _Still:
    """A scene that has not changed, nor shown a usable palm, since some time."""

    cells: Floats
    since: float
    handless_since: float
    advice: set[Reason] = field(default_factory=set)


class Background:
    def __init__(self) -> None:
        self.frame: Frame | None = None  # the latest of the empty scene
        self._empty: Floats | None = None
        self._followed = -math.inf  # when it last matched
        self._advice: set[Reason] = set()  # what the empty scene drew
        self._is_visited = False  # a palm has been seen since it last matched, so advice is about that palm
        self._candidate: _Still | None = None
        self._last: tuple[Frame, Floats] | None = None

    def is_all_of(self, frame: Frame, now: float) -> bool:
        """Whether the frame shows only the empty scene. If not, search it, and tell `learn` what was found."""
        if self._empty is None or (steady := _steady(cells := self._cells(frame), self._empty)) is None:
            return False
        share = min(now - self._followed, SETTLING_SECONDS) / FOLLOWING_SECONDS
        self._empty += share * steady * (cells - self._empty)
        self.frame, self._followed, self._candidate, self._is_visited = frame, now, None, False
        return True

    def learn(self, frame: Frame, now: float, advice: Reason | None) -> None:
        """`advice` is why a searched frame has no usable palm, or None if it has one."""
        if advice is None or advice is Fault.ERROR:
            self._candidate, self._is_visited = None, True
            return
        cells, still = self._cells(frame), self._candidate
        if still is None or _steady(cells, still.cells) is None:
            still = self._candidate = _Still(cells, now, now)
        if advice is not Advice.NO_HAND:
            still.advice.add(advice)
            still.handless_since = now
        if now - still.handless_since >= SETTLING_SECONDS or now - still.since >= SCENERY_SECONDS:
            self.frame, self._empty, self._advice, self._candidate = frame, cells.copy(), still.advice, None

    def explains(self, advice: Reason | None) -> bool:
        """Whether the empty scene draws this advice by itself, as it will again whenever somebody walks past."""
        return advice in self._advice and not self._is_visited

    def shows(self, frame: Frame, region: Region) -> bool:
        """Whether this part of the frame is the empty scene's."""
        if (changed := self._changed(frame)) is None:
            return False
        across, down = np.divide(CELLS, frame.pixels.shape[1::-1])
        rows = slice(int(region.top * down), math.ceil((region.top + region.height) * down))
        there = changed[rows, int(region.left * across) : math.ceil((region.left + region.width) * across)]
        return there.size > 0 and bool(1 - there.mean() >= MOSTLY)

    def largest_change(self, frame: Frame) -> Region | None:
        """The square around the largest disc of change, which in a hand is the palm. With no scene, all is new."""
        changed = self._changed(frame)
        solid = np.ones(CELLS[::-1], np.uint8) if changed is None else _closed(changed)
        distances = cv2.distanceTransform(np.pad(solid, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        if (radius := float(distances.max())) < LEAST_DISC:
            return None
        widest = np.argwhere(distances == radius)[:, ::-1]
        centre = widest[np.abs(widest - widest.mean(axis=0)).sum(axis=1).argmin()]
        cell = np.divide(frame.pixels.shape[1::-1], CELLS)
        reach = min(radius - 0.5, min(CELLS) / 4)
        corner, size = (centre + 0.5 - reach) * cell, np.maximum(2 * reach * cell, 1)
        return Region(*corner.astype(int).tolist(), *size.astype(int).tolist())

    def _changed(self, frame: Frame) -> Mask | None:
        """A near hand fills most cells, so its change must not be taken for a change of exposure."""
        if self._empty is None or (cells := self._cells(frame)).shape != self._empty.shape:
            return None
        plainly: Mask = (np.abs(cells - self._empty) >= CHANGE).any(axis=2)
        return plainly if plainly.mean() <= MOST_COVERED else _differs(cells, self._empty)

    def _cells(self, frame: Frame) -> Floats:
        if self._last is None or self._last[0] is not frame:
            self._last = frame, _cells(frame)
        return self._last[1]


def _cells(frame: Frame) -> Floats:
    """(rows, columns, channels) logarithms: of mean brightness, or of median distance, which ignores stray readings."""
    columns, rows = CELLS
    side = 8 if frame.geometry is None else 3  # samples along a cell
    samples = cv2.resize(frame.pixels, (side * columns, side * rows), interpolation=cv2.INTER_NEAREST)
    if frame.geometry is None:
        grey = cv2.resize(samples.astype(np.float32), CELLS, interpolation=cv2.INTER_AREA) * (
            255 / np.iinfo(frame.pixels.dtype).max
        )
        return np.atleast_3d(np.log(grey + BLACK, dtype=np.float32))
    readings = np.nan_to_num(samples.astype(np.float32), posinf=0).clip(0)
    millimetres = cv2.medianBlur(readings, side)[1::side, 1::side] * frame.geometry.depth_unit
    return np.atleast_3d(DEPTH_GAIN * np.log1p(millimetres, dtype=np.float32))


def _steady(cells: Floats, known: Floats) -> Floats | None:
    """1 for each cell that is as it was, apart from a change of exposure. None if this is another scene."""
    if cells.shape != known.shape:
        return None
    changed = _differs(cells, known)
    return (
        (~changed[..., None]).astype(np.float32) if np.count_nonzero(changed) <= MOST_CHANGED * changed.size else None
    )


def _differs(cells: Floats, known: Floats) -> Mask:
    change = cells - known
    each = change.reshape(-1, change.shape[2])
    usual = np.partition(each, len(each) // 2, axis=0)[len(each) // 2]
    return np.asarray((np.abs(change - usual) >= CHANGE).any(axis=2))


def _closed(changed: Mask) -> Array:
    return cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS)
