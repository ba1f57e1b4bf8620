"""Finds the hand in a depth frame, in front of a body or a wall, and lays the RoI on the palm's plane."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Reason
from edge.recognition.arrays import DEPTH_PITCH, Array
from edge.recognition.hand import Hand
from edge.recognition.locator.camera import Camera
from edge.recognition.locator.closeup import REACH
from edge.recognition.locator.holes import fill_readings, readings
from edge.recognition.locator.placement import square
from edge.recognition.locator.search import Sighting, search
from edge.recognition.locator.silhouette import Disc, Silhouette, find_discs, sketch_step
from edge.recognition.locator.skin import skin_of
from firmware_bridge.frame import Geometry

# Millimetres.
PALM_RADIUS = (15.0, 65.0)
CLIFF = 12.0  # between neighbours, beyond what a steep slope explains: another object begins
SLAB = 150.0  # behind an object's nearest part: room for a tilted hand, but not for the body
THICKNESS = 35.0  # of a hand, on either side of the palm's plane
GROOVE = 10.0  # a groove this deep is drawn black

BEHIND = 6.0  # misfit for anything but the nearest object
MAX_SLOPE = 2.0
MAX_OBJECTS = 4
MIN_AREA = 100  # sketch pixels
MIN_READINGS = 0.5  # share of the palm
GRID = np.array([(x, y) for x in np.linspace(-1, 1, 15) for y in np.linspace(-1, 1, 15) if x * x + y * y <= 1])


def find_in_depth(pixels: Array, geometry: Geometry, step: int) -> Hand:
    camera = Camera.of(geometry, pixels.shape, step)
    depth = readings(pixels, geometry.depth_unit, step)
    sightings = search(_candidates(depth, camera))
    best = sightings[0]
    plane = _palm_plane(depth, camera, best.disc)
    surface, skin = fill_readings(depth, skin_of(best))
    placements = tuple(_place(camera, plane, sighting) for sighting in sightings)
    return Hand(surface, skin, placements, best.closeup.outline(), best.valleys)


def _candidates(depth: Array, camera: Camera) -> Iterator[tuple[Silhouette, Disc]]:
    step = sketch_step(depth.shape)
    sketch = np.ascontiguousarray(depth[step // 2 :: step, step // 2 :: step])
    for rank, (mask, near, far) in enumerate(_objects(cv2.medianBlur(sketch, 3), camera, step)):
        for disc in find_discs(mask, step):
            pitch = camera.pitch(near)
            if PALM_RADIUS[0] < disc.radius * pitch < PALM_RADIUS[1]:
                picture = _draw(depth, mask, disc, far, pitch)
                yield Silhouette(picture, cv2.compare(picture, 64, cv2.CMP_GT), BEHIND * min(rank, 1)), disc


def _draw(depth: Array, mask: Array, disc: Disc, far: float, pitch: float) -> Array:
    """A picture of what lies near the palm's plane: white, with grooves dark as they are in a photograph."""
    step = sketch_step(depth.shape)
    left, top = np.maximum(disc.centre - REACH * disc.radius, 0).astype(int)
    right, bottom = (disc.centre + REACH * disc.radius).astype(int)
    crop = cv2.medianBlur(depth[top:bottom, left:right], 3)
    hand = (crop > 0) & (crop < far)
    width = 2 * round(GROOVE / pitch / 2) + 1
    groove = cv2.morphologyEx(
        np.where(hand, crop, np.float32(far)), cv2.MORPH_TOPHAT, np.ones((width, width), np.uint8)
    )
    picture = np.zeros(depth.shape, np.uint8)
    picture[top:bottom, left:right] = (255 - cv2.convertScaleAbs(groove, alpha=255 / GROOVE)) * hand
    return picture


def _objects(sketch: Array, camera: Camera, step: int) -> list[tuple[Array, float, float]]:
    """The front part of each connected surface and its distance, nearest first."""
    front = cv2.erode(np.where(sketch > 0, sketch, np.float32(np.inf)), np.ones((3, 3), np.uint8))
    cliff = CLIFF + MAX_SLOPE * step * camera.pitch(float(front.min()))
    smooth = (sketch > 0) & (sketch - front < cliff)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(smooth.view(np.uint8), connectivity=4)
    objects = []
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= MIN_AREA) + 1:
        inside = labels == label
        near = float(np.partition(sketch[inside], MIN_AREA // 5)[MIN_AREA // 5])
        inside &= sketch < near + SLAB
        objects.append((inside.view(np.uint8) * np.uint8(255), near, float(sketch[inside].max()) + CLIFF / 2))
    return sorted(objects, key=lambda found: found[1])[:MAX_OBJECTS]


def _palm_plane(depth: Array, camera: Camera, disc: Disc) -> Array:
    """(a, b, c) of Z = aX + bY + c, by least squares over the middle of the disc."""
    pixels = np.rint(disc.centre + 0.8 * disc.radius * GRID).astype(int).clip(0, np.array(depth.shape[::-1]) - 1)
    values = depth[pixels[:, 1], pixels[:, 0]].astype(float)
    read = values > 0
    if read.mean() < MIN_READINGS:
        raise Refusal(Reason.DEPTH_HOLES)
    points = camera.points(pixels[read], values[read])
    return np.linalg.lstsq(np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2])[0]


def _place(camera: Camera, plane: Array, sighting: Sighting) -> Array:
    valleys = camera.on_plane(sighting.valleys, plane)
    down = np.cross([-plane[0], -plane[1], 1], valleys[1] - valleys[0])
    in_space = square(valleys, down / np.linalg.norm(down), DEPTH_PITCH)
    homography = camera.projection @ np.vstack([in_space, [0, 0, 1]])
    return np.asarray(homography / homography[2, 2])
