"""Finds the hand in a photograph by its brightness against a plain backdrop. Colour plays no part."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.hand import Hand
from edge.recognition.locator.placement import place_on_image
from edge.recognition.locator.search import search
from edge.recognition.locator.silhouette import Disc, Silhouette, shrink, sketch_step
from edge.recognition.locator.skin import skin_of

MIN_CONTRAST = 6  # grey levels between the backdrop and the split
# Cuts to try, from the backdrop's level (0) to Otsu's split (1).
ON_DARK = (0.75, 1.1, 0.4)
ON_BRIGHT = (0.6, 1.0, 0.25)


def find_in_image(pixels: Array, step: int) -> Hand:
    grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, step)
    gain = 255 / np.iinfo(grey.dtype).max
    picture = cv2.convertScaleAbs(grey, alpha=gain)
    sightings = search(_candidates(picture))
    best = sightings[0]
    return Hand(
        surface=np.multiply(grey, gain, dtype=np.float32),
        skin=skin_of(best),
        placements=tuple(place_on_image(sighting.valleys) for sighting in sightings),
        outline=best.closeup.outline(),
        key_points=best.valleys,
    )


def _candidates(picture: Array) -> Iterator[tuple[Silhouette, Disc]]:
    sketch = shrink(picture, sketch_step(picture.shape))
    split, bright = cv2.threshold(sketch, 0, 1, cv2.THRESH_OTSU)
    below = np.cumsum(np.bincount(sketch.ravel(), minlength=256)) / sketch.size
    share = below[int(split)]
    dark_level, bright_level = np.searchsorted(below, [0.25 * share, 1 - 0.25 * (1 - share)])
    if bright_level - dark_level < 2 * MIN_CONTRAST:
        return
    on_dark = [Silhouette(picture, sketch, dark_level + cut * (split - dark_level), 255) for cut in ON_DARK]
    on_bright = [Silhouette(picture, sketch, 0, bright_level + cut * (split - bright_level)) for cut in ON_BRIGHT]
    rim = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]])
    for silhouette in on_bright + on_dark if rim.mean() > 1 - share else on_dark + on_bright:
        for disc in silhouette.discs():
            yield silhouette, disc
