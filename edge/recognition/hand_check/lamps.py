"""A height map from three lamps, by photometric stereo, of frames that are proven to show the picture's palm.

A matte surface of height h at a point p, D from the lens, gains from a lamp at L

    albedo · power · (D − ∇h · (L − p)) / (D² + |L − p|²)^(3/2)

The ratios of three gains leave out the albedo, and with it all that is printed on a sheet. Lamps of unequal power
only tilt the result. An error in D bends it into a bowl, which the shape test allows for.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats, Mask
from edge.recognition.hand import Hand
from edge.recognition.hand_check.height_map import (
    ALONG_MM,
    CELL_MM,
    SIDE,
    Flaw,
    HeightMap,
    NoShape,
    averaged,
    in_one_piece,
    inner_skin,
    onto,
    sampled,
)
from edge.recognition.relief import gaussian, local_mean
from firmware_bridge.frame import LampFrames, LampLayout

LEAST_LIKENESS = 0.3  # the correlation of a lamp frame's creases with the picture's
LEAST_GAIN = 0.04  # of a lamp, as a share of the dark frame's light
LEAST_GAIN_GREY = 3.0
LEAST_BALANCE = 0.3  # the weakest lamp's gain over the strongest's
LEAST_CREASES_IN_GAIN = 0.35  # their contrast in the lamps' own light, over that in the picture
MOST_CURL = 0.18

_FINE = 2 * SIDE  # cells across, at which frames are compared
_REACH = 8  # of those cells: how far the hand may be from its place in the picture, 7 mm
_INSIDE = np.s_[_REACH:-_REACH, _REACH:-_REACH]
_CREASE_SIGMAS = (0.6, 1.2)  # finer than the shading that a lamp gives to a mound
_LINE_SIGMAS = (1.2, 2.4)  # coarser than the error with which two frames are laid on each other
_NEIGHBOURHOOD = (5, 5)  # cells over which the strength of the creases is evened out
_FAINTEST = 0.002  # contrast that is not worth evening out
_DIM = 0.3  # of the faintest lit frame: a dark frame with less light than this need not show the palm
_CURL_BLOCKS = 4  # a side
_X, _Y = (each.ravel() for each in np.meshgrid(ALONG_MM, ALONG_MM))
_QUADRIC = np.array([np.ones(SIDE**2), _X, _Y, _X**2 + _Y**2])
_CUBIC = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
_GRADIENT = np.array(np.gradient(np.eye(SIDE), CELL_MM, axis=0))
_THIN = np.ones((3, 3), np.uint8)
_SHADOW_CELLS = 20  # a shorter line is a speck
_NOISE_PEAKS = 4.0  # noise's deepest dips, over its median one
_CLIPPED_GREY = 250
_LEAST_CELL_GAIN = 0.2  # of that lamp's mean: a cell with less is in shadow


class _Sighting(NamedTuple):
    likeness: float
    shift: Array  # x and y, in cells from the corner of the search


def heights_from_lamps(lamps: LampFrames, hand: Hand, placement: Array) -> HeightMap:
    """Raises `NoShape`."""
    skin = inner_skin(hand, placement)
    if not skin.any():
        raise NoShape(Flaw.NO_READINGS)
    fine_skin = skin.repeat(2, axis=0).repeat(2, axis=1)
    picture = _grey(hand.surface, placement)
    creases = _creases(picture)[_INSIDE] * fine_skin
    on_lamps = onto(lamps.dark.shape, hand, placement)
    frames = [_grey(each, on_lamps) for each in (*lamps.lit, lamps.dark)]
    *lit, dark, picture = (
        _linear(each, lamps.layout.gamma) for each in (*_aligned(frames, creases, fine_skin), picture[_INSIDE])
    )
    gains = np.array([averaged(each - dark) for each in lit])
    levels = [_mean(gain, skin) for gain in gains]
    if min(levels) < max(LEAST_GAIN * _mean(dark, fine_skin), LEAST_GAIN_GREY, LEAST_BALANCE * max(levels)):
        raise NoShape(Flaw.NO_ANSWER)
    # A picture that is projected on a hand, or shines through it, is in every frame but not in what the lamps add.
    added = (lit[0] + lit[1] + lit[2]) / 3 - dark
    lines = _contrast(picture, _LINE_SIGMAS)
    weights = _evened(lines) * fine_skin
    if np.vdot(_contrast(added, _LINE_SIGMAS), weights) < LEAST_CREASES_IN_GAIN * np.vdot(lines, weights):
        raise NoShape(Flaw.OTHER_PALM)
    gains /= np.array(levels, np.float32)[:, None, None]
    is_clipped = averaged(cv2.max(cv2.max(*lit[:2]), lit[2])) >= 255 * (_CLIPPED_GREY / 255) ** lamps.layout.gamma
    known = in_one_piece(skin & ~is_clipped & (gains.min(axis=0) > _LEAST_CELL_GAIN), skin)
    places = _in_roi_axes(lamps.layout, placement)
    slopes = _slopes(np.where(known, gains, 1), places, lamps.layout.distance)
    heights = _integrated(slopes, known)
    if _curl(slopes, heights, known) > MOST_CURL:
        raise NoShape(Flaw.NO_SURFACE)
    return HeightMap(heights, known, places, _shadow(added, dark, picture, fine_skin))


def _grey(pixels: Array, placement: Array) -> Floats:
    """From 0 to 255, over the RoI and as far around it as the hand may have moved."""
    samples = sampled(pixels, placement, 2 * _FINE, 2 * _REACH)
    grey = averaged(cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY) if samples.ndim == 3 else samples, _FINE + 2 * _REACH)
    return grey / np.float32(257) if pixels.dtype == np.uint16 else grey


def _mean(values: Array, known: Mask) -> float:
    return float(cv2.mean(values, known.view(np.uint8))[0])


def _linear(grey: Array, gamma: float) -> Array:
    return grey if gamma == 1 else 255 * cv2.pow(np.maximum(grey, 0) / 255, gamma)


def _creases(grey: Array) -> Floats:
    return _evened(_contrast(grey, _CREASE_SIGMAS))


def _contrast(grey: Array, band: tuple[float, float]) -> Floats:
    sharp, soft = (cv2.sepFilter2D(grey, -1, kernel, kernel) for kernel in map(gaussian, band))
    return np.asarray((sharp - soft) / (cv2.max(soft, 0.0) + 1))


def _evened(contrast: Floats) -> Floats:
    """Every part of the palm counts alike, so that no outline or main line outweighs the rest."""
    return np.asarray(contrast / (cv2.blur(np.abs(contrast), _NEIGHBOURHOOD) + _FAINTEST))


def _aligned(frames: list[Floats], creases: Floats, skin: Mask) -> list[Array]:
    """Three lit frames and the dark one, each moved to where the picture has the palm."""
    spectrum = cv2.dft(cv2.copyMakeBorder(creases, 0, 2 * _REACH, 0, 2 * _REACH, cv2.BORDER_CONSTANT))
    sightings = [_sighting(_creases(frame), creases, spectrum, skin) for frame in frames]
    *lit_levels, dark_level = (_mean(frame[_INSIDE], skin) for frame in frames)
    if sightings[-1].likeness < LEAST_LIKENESS and dark_level < _DIM * min(lit_levels):
        sightings[-1] = _Sighting(1, np.mean([each.shift for each in sightings[:-1]], axis=0))
    if min(each.likeness for each in sightings) < LEAST_LIKENESS:
        raise NoShape(Flaw.NO_ANSWER if min(lit_levels) < dark_level + LEAST_GAIN_GREY else Flaw.OTHER_PALM)
    return [_shifted(frame, each.shift) for frame, each in zip(frames, sightings, strict=True)]


def _shifted(frame: Floats, shift: Array) -> Array:
    """The RoI that starts there, by Catmull-Rom's cubic, which blurs every fraction of a cell about alike."""
    (x, across), (y, down) = (divmod(each, 1) for each in shift.tolist())
    across_kernel, down_kernel = np.array([[1, t, t * t, t**3] for t in (across, down)]) @ _CUBIC
    moved = cv2.sepFilter2D(frame, -1, across_kernel, down_kernel, anchor=(1, 1))
    return moved[int(y) : int(y) + _FINE, int(x) : int(x) + _FINE]


def _sighting(seen: Floats, creases: Floats, spectrum: Array, skin: Mask) -> _Sighting:
    """Where the creases fit best. A best fit at the limit of the search is none."""
    product = cv2.mulSpectrums(cv2.dft(seen), spectrum, 0, conjB=True)
    fits = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[: 2 * _REACH + 1, : 2 * _REACH + 1]
    x, y = cv2.minMaxLoc(fits)[3]
    if not (0 < x < 2 * _REACH and 0 < y < 2 * _REACH):
        return _Sighting(0, np.full(2, _REACH))
    there = seen[y : y + _FINE, x : x + _FINE] * skin
    likeness = float(fits[y, x] / (cv2.norm(there) * cv2.norm(creases) + 1e-9))
    return _Sighting(likeness, np.array([x + _vertex(fits[y, x - 1 : x + 2]), y + _vertex(fits[y - 1 : y + 2, x])]))


def _vertex(three: Array) -> float:
    before, best, after = three.tolist()
    return float((after - before) / (2 * (2 * best - before - after) + 1e-9))


def _shadow(added: Array, dark: Array, picture: Array, skin: Mask) -> float:
    """Lamps measure slopes and so miss a step, but it shows as a thin dark line. Noise alone gives about 0."""
    dips = np.sort(cv2.morphologyEx(added / (picture + 1), cv2.MORPH_BLACKHAT, _THIN)[skin])
    light = _mean(np.maximum(added, dark) / (picture + 1), skin)  # a faint lamp's dips are error
    return float((dips[-_SHADOW_CELLS:][0] - _NOISE_PEAKS * dips[len(dips) // 2]) / light)


def _in_roi_axes(layout: LampLayout, placement: Array) -> Array:
    """The lamps' places as x + iy, turned as the RoI is."""
    left, right = cv2.perspectiveTransform(np.array([[[0, ROI_SIZE / 2], [ROI_SIZE, ROI_SIZE / 2]]]), placement)[0]
    across = complex(*(right - left))
    return np.array([complex(*place) * abs(across) / across for place in layout.places])


def _slopes(gains: Array, lamps: Array, distance: float) -> Array:
    """(2, 32, 32) ∂h/∂x and ∂h/∂y from (3, 32, 32) gains.

    For some c, each lamp gives c·gain·r³ = (D + ∇h · p) − ∇h · L: a plane over the lamps' places, which three fix.
    """
    reach = distance**2 + np.abs(lamps) ** 2
    falloff = (np.column_stack([reach, -2 * lamps.real, -2 * lamps.imag, np.ones(3)]) / reach[:, None]) @ _QUADRIC
    shading = gains.reshape(3, -1) * falloff * np.sqrt(falloff)
    plane = cv2.invert(np.array([(1, each.real, each.imag) for each in lamps]))[1] @ shading
    facing = plane[0] + plane[1] * _X + plane[2] * _Y
    return np.asarray((-distance * plane[1:] / facing).reshape(2, SIDE, SIDE), np.float32)


def _integrated(slopes: Array, known: Mask) -> Array:
    """The heights whose differences are nearest to the slopes. An unknown slope is that of the cells around it."""
    across, down = (np.where(known, part, local_mean(part * known, known, 2.0)) * CELL_MM for part in slopes)
    source, waves, stiffness = _poisson()
    return np.asarray(waves @ (waves.T @ (across @ source.T + source @ down) @ waves / stiffness) @ waves.T)


def _curl(slopes: Array, heights: Array, known: Mask) -> float:
    """The share of the slopes that no surface has. Light that changes by itself, or in another order, gives much."""
    fitted = np.array([heights @ _GRADIENT.T, _GRADIENT @ heights], np.float32)
    misfit = (slopes - fitted) * known
    spread = (fitted - fitted.mean(axis=(1, 2), keepdims=True)) * known
    broad, whole = (cv2.norm(np.array([averaged(part, _CURL_BLOCKS) for part in each])) for each in (misfit, spread))
    noise = cv2.norm(misfit) * (_CURL_BLOCKS / SIDE) ** 2  # what is left of it in the blocks' means
    return math.sqrt(max(broad**2 - noise**2, 0)) / (whole + 1e-6)


@cache
def _poisson() -> tuple[Array, Array, Array]:
    """With D the differences of neighbours and M their means, DᵀD·h + h·DᵀD = across·(DᵀM)ᵀ + DᵀM·down."""
    differences = np.diff(np.eye(SIDE), axis=0)
    values, waves = np.linalg.eigh(differences.T @ differences)
    stiffness = values + values[:, None]
    stiffness[0, 0] = np.inf  # the mean height is free
    return differences.T @ np.abs(differences) / 2, waves, stiffness
