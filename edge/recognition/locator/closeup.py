"""The surroundings of a disc at one fixed scale, so that nothing later depends on the hand's size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.silhouette import Disc, Silhouette, binary, fill_holes, largest_outline, shrink_roughly

RADIUS = 36  # pixels that the disc's radius becomes: about one for each millimetre
REACH = 2.9  # radii from the centre that are kept
SPECK = 0.07 * RADIUS
CREASE = np.ones((5, 5), np.uint8)
CREASE_AND_RIM = np.ones((7, 7), np.uint8)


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
        step = 2 ** max(0, int(math.log2(1.1 * scale)))  # halving is quick, and little is enlarged again
        rows, columns = surroundings(disc)
        picture, mask = (
            cv2.resize(shrink_roughly(pixels[rows, columns], step), None, fx=step / scale, fy=step / scale)
            for pixels in (silhouette.picture, silhouette.mask)
        )
        centre = (disc.centre - (columns.start, rows.start) + 0.5) / scale - 0.5
        seed = (round(centre[0]), round(centre[1]))
        mask = cv2.circle(fill_holes(binary(mask), SPECK), seed, round(0.8 * RADIUS), 255, cv2.FILLED)
        cv2.floodFill(mask, None, seed, 1)
        return cls(silhouette, disc, picture, cv2.inRange(mask, np.array(1), np.array(1)), binary(mask), centre)

    def to_surface(self, points: Array) -> Array:
        return np.asarray((points - self.centre) * (self.disc.radius / RADIUS) + self.disc.centre)

    def outline(self) -> Array:
        """(n, 2) surface x, y around the skin, with its creases and shadows, less a rim that may be backdrop."""
        return self.to_surface(largest_outline(cv2.erode(cv2.dilate(self.mask, CREASE), CREASE_AND_RIM)))


def surroundings(disc: Disc, reach: float = REACH, step: int = 1) -> tuple[slice, slice]:
    """The rows and columns within `reach` radii of the disc, in the surface shrunk by `step`."""
    columns, rows = (
        slice(int(max(middle - reach * disc.radius, 0)) // step, int(middle + reach * disc.radius) // step)
        for middle in disc.centre.tolist()
    )
    return rows, columns
