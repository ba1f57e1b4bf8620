"""The region of interest (RoI): an upright square of palm, cut from a hand."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats, Mask
from edge.recognition.hand import Hand
from firmware_bridge.frame import Modality

_LOWEST_CLIP = 200  # grey: cameras clip at 255, or a little lower in video range
_CLIP_TOLERANCE = 1.5
_GLARE_CORE = np.ones((5, 5), np.uint8)  # smaller highlights are the tops of ridges
_GLARE_HALO = np.ones((9, 9), np.uint8)
_MOST_SUPERSAMPLING = 4
_FIT_POINTS = 16  # a side
_RIDGE = 1e-6 * np.eye(6)
_UNMOVED = np.eye(3).tolist()


@dataclass(frozen=True, slots=True, eq=False)
class Roi:
    modality: Modality
    values: Floats  # (128, 128) grey from 0 to 255, or depth in millimetres
    skin: Mask
    usable: Mask  # skin that is free of glare
    placement: Array  # 3×3, from RoI (x, y) to the hand's surface


def cut(hand: Hand, modality: Modality, placement: Array) -> Roi:
    """Where a depth RoI has no skin it continues the palm's smooth shape, so that no cliff swamps its curvature."""
    factor = min(max(round(magnification(placement)), 1), _MOST_SUPERSAMPLING)
    values = _warp(hand.surface, placement @ scaling(1 / factor, 1 / factor), ROI_SIZE * factor, cv2.BORDER_REPLICATE)
    if factor > 1:
        values = cv2.resize(values, (ROI_SIZE, ROI_SIZE), interpolation=cv2.INTER_AREA)
    skin = _warp(hand.skin.view(np.uint8) * np.uint8(255), placement, ROI_SIZE, cv2.BORDER_CONSTANT) == 255
    if modality is Modality.DEPTH:
        return Roi(
            modality,
            values if skin.all() else np.where(skin, values, smooth_shape(values, skin)),
            skin,
            skin,
            placement,
        )
    if (brightest := values.max()) < _LOWEST_CLIP:
        return Roi(modality, values, skin, skin, placement)
    clipped = values >= max(brightest - _CLIP_TOLERANCE, _LOWEST_CLIP)
    glare = cv2.dilate(cv2.erode(clipped.view(np.uint8), _GLARE_CORE), _GLARE_HALO)
    return Roi(modality, values, skin, skin & (glare == 0), placement)


def smooth_shape(values: Floats, known: Mask) -> Floats:
    """The quadric surface nearest to a square map's known pixels."""
    step = max(len(values) // _FIT_POINTS, 1)
    sparse = np.s_[step // 2 :: step, step // 2 :: step]
    quadrics = _quadrics(len(values))
    basis = (quadrics[:, *sparse] * known[sparse]).reshape(len(quadrics), -1).astype(np.float64)
    weights = cv2.solve(basis @ basis.T + _RIDGE, basis @ values[sparse].reshape(-1, 1))[1][:, 0]
    return np.asarray(weights.astype(np.float32) @ quadrics.reshape(len(quadrics), -1)).reshape(values.shape)


@cache
def _quadrics(side: int) -> Floats:
    x, y = np.meshgrid(np.linspace(-1, 1, side), np.linspace(-1, 1, side))
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y], np.float32)


def magnification(placement: Array) -> float:
    """Surface pixels to one RoI pixel, at the RoI's centre."""
    depth = placement[2] @ (ROI_SIZE / 2, ROI_SIZE / 2, 1)
    return math.sqrt(abs(cv2.determinant(placement) / depth**3))


def scaling(x: float, y: float) -> Array:
    """The 3×3 map from a picture's pixels to those of a copy `x` times as wide and `y` times as high."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _warp(picture: Array, placement: Array, size: int, border: int) -> Array:
    if picture.shape == (size, size) and placement.tolist() == _UNMOVED:
        return picture
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, placement, (size, size), flags=flags, borderMode=border)
