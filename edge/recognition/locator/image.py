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

MIN_CONTRAST = 5  # grey levels between the backdrop and a cut
PLAIN = 0.1  # the share of the frame that is surely backdrop
CUT = 0.7  # of the way from the backdrop's level to Otsu's split: the rim of a finger is dim
OTHER_POLARITY = 6.0  # misfit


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
    rim = np.concatenate([sketch[0], sketch[-1], sketch[:, 0], sketch[:, -1]])
    likely = bool(np.median(rim) > sketch.mean())
    for bright, doubt in ((likely, 0.0), (not likely, OTHER_POLARITY)):
        for cut in _cuts(255 - sketch if bright else sketch):
            low, high = (0, 255 - cut) if bright else (cut, 255)
            silhouette = Silhouette(picture, sketch, low, high, doubt)
            for disc in silhouette.discs():
                yield silhouette, disc


def _cuts(sketch: Array) -> list[float]:
    """Levels that may part a hand from a darker backdrop.

    Otsu's split suits a scene of two tones. A sleeve can pull it above the skin, and a shadow or a guide below
    those, so each side is split again.
    """
    split = _otsu(sketch)
    lower, upper = sketch[sketch <= split], sketch[sketch > split]
    if not lower.size or not upper.size:
        return []
    backdrop = float(np.quantile(lower, PLAIN))
    cuts = [backdrop + CUT * (level - backdrop) for level in (split, _otsu(lower))] + [1.1 * split]
    return [cut for cut in cuts if cut - backdrop > MIN_CONTRAST]


def _otsu(levels: Array) -> float:
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0]
