"""Finds the hand in a depth frame, and lays the RoI on the palm's plane at a fixed size in millimetres."""

import math

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.arrays import DEPTH_PITCH, ROI_SIZE, Array, Mask
from edge.recognition.hand import Hand
from edge.recognition.locator.closeup import surroundings
from edge.recognition.locator.holes import fill_readings, readings
from edge.recognition.locator.objects import candidates, is_riddled
from edge.recognition.locator.placement import place_on_image, square
from edge.recognition.locator.projection import Projection
from edge.recognition.locator.search import search
from edge.recognition.locator.silhouette import enclosed
from firmware_bridge.frame import Geometry

MIN_READINGS = 0.4  # share of the palm
MAX_TILT = np.radians(70)  # between the palm's normal and the line of sight
_TICKS = np.linspace(0.1, 0.9, 14) * ROI_SIZE
GRID = np.array([(x, y, 1) for x in _TICKS for y in _TICKS])


def find_in_depth(pixels: Array, geometry: Geometry, step: int) -> Hand:
    camera = Projection.of(geometry, pixels.shape, step)
    surface = readings(pixels, geometry.depth_unit, step)
    try:
        sightings = search(candidates(surface, camera))
    except Refusal:
        if is_riddled(surface, camera):
            raise Refusal(Advice.DEPTH_HOLES) from None
        raise
    closeup = sightings[0].closeup
    outline = closeup.outline()
    skin, box = enclosed(outline, surface.shape), surroundings(closeup.disc)
    skin[box] &= (closeup.silhouette.mask[box] > 0) | (surface[box] == 0)
    skin = fill_readings(surface, skin)
    plane = _palm_plane(surface, skin, camera, sightings[0].valleys)
    if max(camera.tilt(sighting.valleys, plane) for sighting in sightings) > MAX_TILT:
        raise Refusal(Advice.NO_PALM, "the palm is seen edge-on")
    placements = tuple(_place(camera, plane, sighting.valleys) for sighting in sightings)
    return Hand(surface, skin, placements, outline, sightings[0].valleys)


def _palm_plane(surface: Array, skin: Mask, camera: Projection, valleys: Array) -> Array:
    """(a, b, c) of Z = aX + bY + c, by least squares over the skin under the valleys."""
    pixels = np.rint(GRID @ place_on_image(valleys)[:2].T).astype(int)
    pixels = np.minimum(np.maximum(pixels, 0), (surface.shape[1] - 1, surface.shape[0] - 1))
    pixels = pixels[skin[pixels[:, 1], pixels[:, 0]]]
    if len(pixels) < MIN_READINGS * len(GRID):
        raise Refusal(Advice.DEPTH_HOLES)
    points = camera.points(pixels, surface[pixels[:, 1], pixels[:, 0]].astype(float))
    return np.asarray(np.linalg.lstsq(np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2])[0])


def _place(camera: Projection, plane: Array, valleys: Array) -> Array:
    """3×3 homography from the RoI, through the plane, to the surface."""
    left, right = points = camera.on_plane(valleys, plane)
    (a, b, _), (x, y, z) = plane.tolist(), (right - left).tolist()
    down = np.array([-b * z - y, x + a * z, b * x - a * y])  # the normal (-a, -b, 1), crossed with the span
    homography = camera.projection[:, :3] @ square(points, down / math.hypot(*down), DEPTH_PITCH)
    homography[:, 2] += camera.projection[:, 3]
    return np.asarray(homography / homography[2, 2])
