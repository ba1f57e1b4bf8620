"""Which part of a depth stream shows what the picture shows, from the outline of one hand in both.

The two sensors must look the same way, with their rows parallel. The answer holds at that hand's distance.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.hardware import CameraSettings, StreamSettings
from edge.recognition.arrays import Array
from edge.recognition.capture import hand_in
from edge.terminal.bridge import depth_as_framed
from firmware_bridge.frame import Frame, Region

LEAST_AGREEMENT = 0.8  # the correlation of the two outlines
_HAND_MM = 110.0  # behind the nearest readings
_REACH = 3.0  # palm radii around the palm's centre, over which the outlines are compared
_RIMS = (0, 0.02, 0.04, 0.06)  # of the palm's radius: two sensors do not see the edge of a hand in the same place
_SCALES = np.geomspace(0.85, 1.15, 51)  # around the ratio of the two palms' radii


@dataclass(frozen=True, slots=True)
class StreamCrops:
    """What both streams see, in the pixels of the frames that the bridge serves."""

    picture: Region
    depth: Region

    def crops(self, camera: CameraSettings) -> tuple[Region, Region]:
        """The same as the config's `crop` of each."""
        return _uncropped(self.picture, camera), _uncropped(self.depth, depth_as_framed(camera))


def align(frame: Frame) -> StreamCrops | None:
    """None if the depth does not show the picture's hand. Raises `Refusal` if the picture shows none."""
    assert frame.depth is not None
    assert frame.depth.geometry is not None
    skin = hand_in(frame).skin.astype(np.uint8)
    millimetres = np.nan_to_num(frame.depth.pixels * frame.depth.geometry.depth_unit)
    if not millimetres.any():
        return None
    near = (millimetres > 0) & (millimetres < np.percentile(millimetres[millimetres > 0], 1) + _HAND_MM)
    solid = cv2.morphologyEx(near.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    (centre, radius), depth_radius = _palm_disc(skin), _palm_disc(solid)[1]
    corner = np.maximum(centre - _REACH * radius, 0).astype(int)
    right, bottom = (centre + _REACH * radius).astype(int)
    outside = cv2.distanceTransform(1 - skin[corner[1] : bottom, corner[0] : right], cv2.DIST_L2, 5)
    outlines = [(outside <= rim * radius).astype(np.float32) for rim in _RIMS]
    fits = (_fit(hand, solid, each * depth_radius / radius) for hand in outlines for each in _SCALES)
    agreement, scale, place = max(fits, key=lambda fit: fit[0])
    if agreement < LEAST_AGREEMENT:
        return None
    origin, size = place - scale * corner, np.array(frame.pixels.shape[1::-1])
    scale *= skin.shape[1] / size[0]
    start, end = np.maximum(origin, 0), np.minimum(origin + scale * size, solid.shape[::-1])
    return StreamCrops(_region((start - origin) / scale, (end - origin) / scale), _region(start, end))


def _palm_disc(mask: Array) -> tuple[Array, float]:
    _, radius, _, centre = cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1])
    return np.array(centre), max(radius, 1.0)


def _fit(hand: Array, solid: Array, scale: float) -> tuple[float, float, Array]:
    """How well the outlines agree at this scale, and where the hand's corner then lies in the depth frame."""
    small = cv2.resize(hand, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    margin = max(small.shape) // 2 + 1
    fits = cv2.matchTemplate(np.pad(solid, margin).astype(np.float32), small, cv2.TM_CCOEFF_NORMED)
    _, agreement, _, place = cv2.minMaxLoc(fits)
    return agreement, scale, np.subtract(place, margin)


def _region(start: Array, end: Array) -> Region:
    start, end = np.rint(start).astype(int), np.rint(end).astype(int)
    return Region(*start.tolist(), *(end - start).tolist())


def _uncropped(part: Region, stream: StreamSettings) -> Region:
    left, top, width, _ = stream.crop or (0, 0, stream.width, stream.height)
    across = width - part.left - part.width if stream.mirror else part.left
    return Region(left + across, top + part.top, part.width, part.height)
