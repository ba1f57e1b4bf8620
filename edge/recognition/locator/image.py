"""Finds the hand in a photograph by its brightness against a plain backdrop. Colour plays no part."""

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.hand import Hand
from edge.recognition.locator.backdrop import candidates
from edge.recognition.locator.placement import place_on_image
from edge.recognition.locator.search import search
from edge.recognition.locator.silhouette import shrink


def find_in_image(pixels: Array, step: int) -> Hand:
    grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, step)
    # A camera of 10 or 12 bits uses little of a 16-bit range.
    picture = cv2.convertScaleAbs(grey, alpha=255 / max(255, int(grey.max())))
    sightings = search(candidates(picture))
    best = sightings[0]
    return Hand(
        surface=np.multiply(grey, 255 / np.iinfo(grey.dtype).max, dtype=np.float32),
        skin=best.closeup.skin(),
        placements=tuple(place_on_image(sighting.valleys) for sighting in sightings),
        outline=best.closeup.outline(),
        key_points=best.valleys,
    )
