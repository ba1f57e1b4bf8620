"""Finds the hand in a photograph by its brightness against a plain backdrop. Colour plays no part."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.hand import Hand
from edge.recognition.locator.backdrop import silhouettes
from edge.recognition.locator.placement import place_on_image
from edge.recognition.locator.search import search
from edge.recognition.locator.silhouette import Disc, Silhouette, binary, find_discs, shrink, sketch_step


def find_in_image(pixels: Array, step: int) -> Hand:
    grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, step)
    gain = 255 / np.iinfo(grey.dtype).max
    picture = cv2.convertScaleAbs(grey, alpha=gain)
    sightings = search(_candidates(picture))
    best = sightings[0]
    return Hand(
        surface=np.multiply(grey, gain, dtype=np.float32),
        skin=best.closeup.skin(),
        placements=tuple(place_on_image(sighting.valleys) for sighting in sightings),
        outline=best.closeup.outline(),
        key_points=best.valleys,
    )


def _candidates(picture: Array) -> Iterator[tuple[Silhouette, Disc]]:
    step = sketch_step(picture.shape)
    for silhouette in silhouettes(picture):
        for disc in find_discs(binary(shrink(silhouette.mask, step)), step):
            yield silhouette, disc
