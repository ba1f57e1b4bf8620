"""Guesses at which pixels of a depth frame are the hand: things of a palm's size, nearest first."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import surroundings
from edge.recognition.locator.projection import Projection
from edge.recognition.locator.silhouette import Disc, Silhouette, fill_holes, find_discs, shrink_roughly, sketch_step

# Millimetres.
PALM_RADIUS = (15.0, 65.0)
CLIFF = 12.0  # between neighbours, beyond what a steep slope explains: another object begins
SLABS = (150.0, 300.0)  # behind an object's nearest part: room for a tilted hand, then for one behind its elbow
HAND_DEPTH = 80.0  # before and behind the palm's centre
GROOVE_WIDTH, GROOVE_DEPTH = 10.0, 7.0  # the widest groove, and how deep one is drawn black
GROOVE_PITCH = 1.1  # between readings: fine enough to find a groove
HOLE = 30.0  # the radius of the largest patch without readings that is taken to be on the palm

MAX_SLOPE = 2.0
MAX_OBJECTS = 3
MIN_AREA = 80  # sketch pixels
SCRAPS = np.ones((5, 5), np.uint8)  # sketch pixels across which readings belong together
RIDDLED = (0.25, 0.85)  # the share of a palm with readings
BEHIND = 5.0  # misfit for anything but the nearest object


def candidates(depth: Array, camera: Projection) -> Iterator[tuple[Silhouette, Disc]]:
    """`depth` is the surface in millimetres, with 0 for no reading."""
    sparse, step = _sparse(depth)
    sketch = cv2.medianBlur(sparse, 3)
    for rank, inside in _slabs(sketch, camera, step):
        values = sketch[inside]
        filled = fill_holes(inside.view(np.uint8) * np.uint8(255), HOLE / step / camera.pitch(float(values.mean())))
        for disc in find_discs(filled, step):
            under = sketch[surroundings(disc, 1, step)][inside[surroundings(disc, 1, step)]]
            palm = float(np.sort(under)[under.size // 2]) if under.size else 0
            if palm and PALM_RADIUS[0] < disc.radius * camera.pitch(palm) < PALM_RADIUS[1]:
                far = min(float(values.max()) + CLIFF / 2, palm + HAND_DEPTH)
                picture = _draw(depth, disc, far, camera.pitch(palm))
                mask = cv2.threshold(picture, 0, 255, cv2.THRESH_BINARY)[1]
                # The size is known to be a palm's, so a wider disc on the forearm is no likelier.
                yield Silhouette(picture, mask, BEHIND * min(rank, 1), is_drawn=True), replace(disc, doubt=0)


def is_riddled(depth: Array, camera: Projection) -> bool:
    """Whether the nearest readings are scraps of something the size of a palm."""
    sparse, step = _sparse(depth)
    if np.count_nonzero(sparse) < MIN_AREA:
        return False
    near = _nearest(sparse[sparse > 0])
    read = cv2.inRange(sparse, np.array(1e-6), np.array(near + HAND_DEPTH))
    disc = next(find_discs(cv2.morphologyEx(read, cv2.MORPH_CLOSE, SCRAPS), step), None)
    if disc is None or not PALM_RADIUS[0] < disc.radius * camera.pitch(near) < PALM_RADIUS[1]:
        return False
    return bool(RIDDLED[0] < read[surroundings(disc, 0.7, step)].mean() / 255 < RIDDLED[1])


def _sparse(depth: Array) -> tuple[Array, int]:
    """One pixel of each sketch block, since a mean would blend a hand with the wall; and the blocks' size."""
    step = sketch_step(depth.shape)
    return np.ascontiguousarray(depth[step // 2 :: step, step // 2 :: step]), step


def _nearest(values: Array) -> float:
    """The least depth, stray readings aside."""
    return float(np.partition(values, MIN_AREA // 4)[MIN_AREA // 4])


def _slabs(sketch: Array, camera: Projection, step: int) -> Iterator[tuple[int, Array]]:
    """The front parts of each connected surface, with its rank by distance."""
    if np.count_nonzero(sketch) < MIN_AREA:
        return
    is_read = sketch > 0
    front = cv2.erode(np.where(is_read, sketch, np.float32(np.inf)), np.ones((3, 3), np.uint8))
    cliff = CLIFF + MAX_SLOPE * step * camera.pitch(float(front.min()))
    smooth = is_read & (sketch < front + cliff)
    _, labels = cv2.connectedComponents(smooth.view(np.uint8), connectivity=4)
    objects = [labels == label for label in (np.bincount(labels[smooth]) >= MIN_AREA).nonzero()[0].tolist()]
    nearest = [_nearest(sketch[inside]) for inside in objects]
    for rank, index in enumerate(np.argsort(nearest)[:MAX_OBJECTS]):
        area = 0
        for thickness in SLABS:
            slab = objects[index] & (sketch < nearest[index] + thickness)
            if np.count_nonzero(slab) > area:
                area = int(np.count_nonzero(slab))
                yield rank, slab


def _draw(depth: Array, disc: Disc, far: float, pitch: float) -> Array:
    """What lies around the disc and nearer than `far`, in white, with grooves dark as they are in a photograph."""
    around, levels = surroundings(disc), 255 / (2 * HAND_DEPTH)
    crop = depth[around]
    nearness = cv2.addWeighted(crop, -levels, crop, 0, far * levels + 1, dtype=cv2.CV_8U)  # 0 beyond `far`
    height = cv2.medianBlur(nearness * (crop > 0), 3)
    step = max(1, int(GROOVE_PITCH / pitch))
    width = 2 * round(GROOVE_WIDTH / pitch / step / 2) + 1
    groove = cv2.morphologyEx(shrink_roughly(height, step), cv2.MORPH_BLACKHAT, np.ones((width, width), np.uint8))
    shade = cv2.bitwise_not(cv2.convertScaleAbs(groove, alpha=255 / GROOVE_DEPTH / levels))
    picture = np.zeros(depth.shape, np.uint8)
    cv2.copyTo(cv2.resize(shade, crop.shape[::-1]), cv2.min(height, nearness), picture[around])
    return picture
