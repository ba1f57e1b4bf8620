"""A frame with part of it painted over, so that the locator finds the other palm in it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.background import BLACK, DEPTH_GAIN
from firmware_bridge.frame import Frame

WORKING_SIDE = 200  # pixels at least, along the shorter side
LEAST_CHANGE = 0.025  # of a pixel's logarithm
NOISE_FACTOR = 5.0  # times the frame's median change
LEAST_AREA = 0.01  # of the frame
WITHIN = 0.95  # of a hand's skin
SKIN_MARGIN = 0.06  # of the square root of the skin's area

_SPECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # narrower than that between two fingers


def what_came(frame: Frame, before: Frame) -> Mask | None:
    """The pixels of the largest thing that is not in the earlier frame. None if there is none."""
    if frame.pixels.shape != before.pixels.shape or frame.modality is not before.modality:
        return None
    levels = _levels(frame)
    change = levels - _levels(before)
    change = np.abs(change - np.median(change[::4, ::4]))
    changed = change > max(LEAST_CHANGE, NOISE_FACTOR * float(np.median(change[::4, ::4])))
    joined = cv2.morphologyEx(cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, _SPECK), cv2.MORPH_CLOSE, _GAP)
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = max(outlines, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < LEAST_AREA * joined.size:
        return None
    return _resized(cv2.fillPoly(np.zeros_like(joined), [outline], 1), frame) > 0


def lies_in(skin: Mask, thing: Mask) -> bool:
    """Both have one field of view, at any sizes."""
    there = cv2.resize(thing.view(np.uint8), skin.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return bool(np.count_nonzero(there[skin]) >= WITHIN * np.count_nonzero(skin))


def alone(frame: Frame, thing: Mask) -> Frame:
    """On a plain backdrop."""
    return _painted(frame, ~thing, ~thing)


def without_skin(frame: Frame, skins: Sequence[Mask]) -> Frame:
    """Each skin has the frame's field of view, at any size."""
    skin = np.max([_resized(each.view(np.uint8), frame) for each in skins], axis=0)
    margin = np.ones((2 * round(SKIN_MARGIN * math.sqrt(np.count_nonzero(skin))) + 1,) * 2, np.uint8)
    hidden = cv2.dilate(skin, margin)
    return _painted(frame, hidden > 0, cv2.dilate(hidden, margin) > hidden)


def _painted(frame: Frame, hidden: Mask, backdrop: Mask) -> Frame:
    """In the median grey of the `backdrop`, or with no reading of depth."""
    pixels, greys = frame.pixels.copy(), frame.pixels[::4, ::4][backdrop[::4, ::4]]
    pixels[hidden] = np.median(greys, axis=0) if len(greys) and frame.geometry is None else 0
    return replace(frame, pixels=pixels)


def _resized(mask: Array, frame: Frame) -> Array:
    return cv2.resize(mask, frame.pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def _levels(frame: Frame) -> Floats:
    """Logarithms of grey or of distance, as the background has them."""
    scale = 1 / max(min(frame.pixels.shape[:2]) // WORKING_SIDE, 1)
    values = np.nan_to_num(frame.pixels.astype(np.float32), posinf=0).clip(0)
    small = cv2.blur(np.atleast_3d(cv2.resize(values, None, None, scale, scale, cv2.INTER_AREA)).mean(axis=2), (3, 3))
    if frame.geometry:
        return np.asarray(DEPTH_GAIN * np.log1p(small * frame.geometry.depth_unit), np.float32)
    return np.asarray(np.log(small * (255 / np.iinfo(frame.pixels.dtype).max) + BLACK), np.float32)
