"""A height map from a paired depth frame."""

from dataclasses import replace

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.hand import Hand
from edge.recognition.hand_check.height_map import (
    ROI_MM,
    SIDE,
    Flaw,
    HeightMap,
    NoShape,
    averaged,
    in_one_piece,
    inner_skin,
    onto,
    sampled,
    tilt,
)
from edge.recognition.locator.holes import readings
from edge.recognition.roi import magnification
from firmware_bridge.frame import Frame, Geometry

ROI_WIDTHS_MM = (30.0, 130.0)  # from a small child's to beyond the largest
_MOST_SUPERSAMPLING = 4
_REACH_MM = 50.0  # from the palm's median distance: a reading further off is of something else
_LEAST_SUPPORT = 0.5  # the share of a cell's samples that must be readings


def heights_from_depth(depth: Frame, hand: Hand, placement: Array) -> HeightMap:
    """Raises `NoShape`."""
    assert depth.geometry is not None
    on_depth = onto(depth.pixels.shape, hand, placement)
    pixels_across = ROI_SIZE * magnification(on_depth)
    samples = _millimetres(depth, on_depth, SIDE * min(max(round(pixels_across / SIDE), 2), _MOST_SUPERSAMPLING))
    distance = _distance(samples)
    width = pixels_across * _pitch(depth.geometry, distance)
    if not ROI_WIDTHS_MM[0] <= width <= ROI_WIDTHS_MM[1]:
        raise NoShape(Flaw.WRONG_SIZE)
    is_read = (samples > 0) & (np.abs(samples - distance) < _REACH_MM)
    nearer = (distance - samples) * is_read
    if depth.geometry.focal_length:  # through a pinhole it is 1/Z that is linear over a plane
        nearer *= distance / np.maximum(samples, 1)
    support = averaged(is_read)
    skin = inner_skin(hand, placement)
    known = in_one_piece(skin & (support >= _LEAST_SUPPORT), skin)
    heights = averaged(nearer) / np.maximum(support, _LEAST_SUPPORT) * (ROI_MM / width)
    return HeightMap(heights / np.hypot(1, np.hypot(*tilt(heights, known)[1:])), known)  # along the normal


def pitch_under(depth: Frame, hand: Hand, placement: Array) -> float:
    """Millimetres between the depth frame's readings of the palm. Raises `NoShape`."""
    assert depth.geometry is not None
    return _pitch(depth.geometry, _distance(_millimetres(depth, onto(depth.pixels.shape, hand, placement), SIDE)))


def without_others(depth: Frame, hand: Hand) -> Frame:
    """With no readings of a thing that is about as near as this hand, or nearer, and lies apart from it."""
    assert depth.geometry is not None
    distance = _distance(_millimetres(depth, onto(depth.pixels.shape, hand, hand.placements[0]), SIDE))
    is_near = (depth.pixels > 0) & (depth.pixels < (distance + _REACH_MM) / depth.geometry.depth_unit)
    count, things = cv2.connectedComponents(is_near.view(np.uint8))
    skin = cv2.resize(hand.skin.view(np.uint8), things.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    is_other = np.bincount(things[skin], minlength=count) == 0
    return replace(depth, pixels=np.where(is_near & is_other[things], 0, depth.pixels))


def _millimetres(depth: Frame, placement: Array, side: int) -> Array:
    """No sample is interpolated, since a hole would drag its neighbours towards the camera."""
    assert depth.geometry is not None
    return readings(sampled(depth.pixels, placement, side, nearest=True), depth.geometry.depth_unit, 1)


def _distance(samples: Array) -> float:
    if not samples.any():
        raise NoShape(Flaw.NO_READINGS)
    return float(np.median(samples[samples > 0]))


def _pitch(geometry: Geometry, distance: float) -> float:
    return geometry.pixel_pitch or distance / (geometry.focal_length or 1)
