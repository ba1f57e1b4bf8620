"""The surroundings of a disc at one fixed scale, so that nothing later depends on the hand's size."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.silhouette import Disc, Silhouette, binary, fill_holes, shrink

RADIUS = 36  # pixels that the disc's radius becomes: about one for each millimetre
REACH = 2.9  # radii from the centre that are kept
SPECK = 0.07 * RADIUS


@dataclass(frozen=True, slots=True, eq=False)
class Closeup:
    picture: Array  # uint8
    mask: Array  # uint8, 255 on the piece of the silhouette that holds the disc
    centre: Array  # x, y of the disc
    scale: float  # surface pixels for each pixel here
    origin: Array  # surface x, y of pixel (0, 0)

    @classmethod
    def of(cls, silhouette: Silhouette, disc: Disc) -> "Closeup":
        scale = disc.radius / RADIUS
        step = max(1, round(scale))
        left, top = np.maximum(disc.centre - REACH * disc.radius, 0).astype(int)
        right, bottom = (disc.centre + REACH * disc.radius).astype(int)
        picture, mask = (
            cv2.resize(shrink(pixels[top:bottom, left:right], step), None, fx=step / scale, fy=step / scale)
            for pixels in (silhouette.picture, silhouette.mask)
        )
        origin = np.array([left, top]) + (scale - 1) / 2
        centre = (disc.centre - origin) / scale
        mask = fill_holes(binary(mask), SPECK)
        seed = (round(centre[0]), round(centre[1]))
        cv2.circle(mask, seed, round(0.8 * RADIUS), 255, cv2.FILLED)
        cv2.floodFill(mask, None, seed, 1)
        return cls(picture, cv2.inRange(mask, np.array(1), np.array(1)), centre, scale, origin)

    def to_surface(self, points: Array) -> Array:
        return np.asarray(points * self.scale + self.origin)

    def outline(self) -> Array:
        """(n, 2) surface x, y."""
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return self.to_surface(contours[0][:, 0])
