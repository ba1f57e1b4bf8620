"""The geometry of a depth surface: from pixels to millimetres and back."""

import math
from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from firmware_bridge.frame import Geometry


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """`projection` is 3×4 and takes (X, Y, Z, 1) in millimetres to homogeneous surface pixels."""

    projection: Array

    @classmethod
    def of(cls, geometry: Geometry, shape: tuple[int, ...], step: int) -> "Projection":
        """For a frame of that shape, shrunk by `step`."""
        x, y = (np.array(geometry.centre or ((shape[1] - 1) / 2, (shape[0] - 1) / 2)) + 0.5) / step - 0.5
        if geometry.focal_length is not None:
            focal = geometry.focal_length / step
            return cls(np.array([[focal, 0, x, 0], [0, focal, y, 0], [0, 0, 1, 0]]))
        assert geometry.pixel_pitch is not None
        density = 1 / (geometry.pixel_pitch * step)
        return cls(np.array([[density, 0, 0, x], [0, density, 0, y], [0, 0, 0, 1]]))

    def pitch(self, depth: float) -> float:
        """Millimetres between surface pixels at that distance."""
        return float((self.projection[2, 2] * depth + self.projection[2, 3]) / self.projection[0, 0])

    def points(self, pixels: Array, depth: Array) -> Array:
        """(n, 3) millimetres for (n, 2) surface x, y and their (n,) depths."""
        (density, _, *x), (_, _, *y), (_, _, growth, base) = self.projection.tolist()
        pitch = depth * (growth / density) + base / density
        return np.array([(pixels[:, 0] - sum(x)) * pitch, (pixels[:, 1] - sum(y)) * pitch, depth]).T

    def on_plane(self, pixels: Array, plane: Array) -> Array:
        """(n, 3) points where the pixels' rays meet the plane Z = plane · (X, Y, 1)."""
        start, ray = self._rays(pixels)
        depth = (start[:, :2] @ plane[:2] + plane[2]) / (1 - ray[:, :2] @ plane[:2])
        return np.asarray(start + depth[:, None] * ray)

    def tilt(self, pixels: Array, plane: Array) -> float:
        """The widest angle, in radians, between the plane's normal and the pixels' rays."""
        normal, ray = np.array([-plane[0], -plane[1], 1]), self._rays(pixels)[1]
        cosine = min(float(each @ normal) / math.hypot(*each) for each in ray) / math.hypot(*normal)
        return math.acos(min(max(cosine, -1), 1))

    def _rays(self, pixels: Array) -> tuple[Array, Array]:
        """Each pixel's point at depth 0, and its step for one millimetre of depth."""
        start = self.points(pixels, np.zeros(len(pixels)))
        return start, self.points(pixels, np.ones(len(pixels))) - start
