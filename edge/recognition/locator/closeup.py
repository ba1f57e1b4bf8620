"""The surroundings of a disc at one fixed scale, so that nothing later depends on the hand's size."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array, Mask
from edge.recognition.locator.silhouette import Disc, Silhouette, binary, fill_holes, largest_outline, shrink

RADIUS = 36  # pixels that the disc's radius becomes: about one for each millimetre
REACH = 2.9  # radii from the centre that are kept
SPECK = 0.07 * RADIUS
CREASE = np.ones((5, 5), np.uint8)
RIM = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True, eq=False)
class Closeup:
    silhouette: Silhouette
    disc: Disc
    picture: Array  # uint8
    mask: Array  # uint8, 255 on the piece of the silhouette that holds the disc
    islands: Array  # uint8, 255 on its other pieces
    centre: Array  # x, y of the disc

    @classmethod
    def of(cls, silhouette: Silhouette, disc: Disc) -> "Closeup":
        scale = disc.radius / RADIUS
        step = max(1, round(scale))
        rows, columns = surroundings(disc)
        picture, mask = (
            cv2.resize(shrink(pixels[rows, columns], step), None, fx=step / scale, fy=step / scale)
            for pixels in (silhouette.picture, silhouette.mask)
        )
        centre = (disc.centre - (columns.start, rows.start) + 0.5) / scale - 0.5
        seed = (round(centre[0]), round(centre[1]))
        mask = cv2.circle(fill_holes(binary(mask), SPECK), seed, round(0.8 * RADIUS), 255, cv2.FILLED)
        cv2.floodFill(mask, None, seed, 1)
        return cls(silhouette, disc, picture, cv2.inRange(mask, np.array(1), np.array(1)), binary(mask), centre)

    def to_surface(self, points: Array) -> Array:
        return np.asarray((points - self.centre) * self.disc.radius / RADIUS + self.disc.centre)

    def outline(self) -> Array:
        """(n, 2) surface x, y."""
        return self.to_surface(largest_outline(self.mask))

    def skin(self) -> Mask:
        """The surface's pixels inside the outline, creases and shadows too, less a rim that may be backdrop."""
        inside = cv2.erode(cv2.morphologyEx(self.mask, cv2.MORPH_CLOSE, CREASE), RIM)
        skin = np.zeros(self.silhouette.mask.shape, np.uint8)
        cv2.fillPoly(skin, [np.rint(self.to_surface(largest_outline(inside))).astype(np.int32)], 1)
        return skin.view(np.bool_)


def surroundings(disc: Disc, reach: float = REACH, step: int = 1) -> tuple[slice, slice]:
    """The rows and columns within `reach` radii of the disc, in the surface shrunk by `step`."""
    left, top = np.maximum(disc.centre - reach * disc.radius, 0).astype(int) // step
    right, bottom = (disc.centre + reach * disc.radius).astype(int) // step
    return slice(top, bottom), slice(left, right)
