"""Guesses at which pixels of a photograph are not backdrop. Only brightness counts, so no skin tone is preferred."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.silhouette import Silhouette, shrink, sketch_step

MIN_CONTRAST = 5  # grey levels between the backdrop and a cut
PLAIN = 0.1  # the quantile of the backdrop's side of the histogram that is taken for its level
CUT = 0.7  # of the way from the backdrop's level to Otsu's split: the rim of a finger is dim
PALE = 14  # grey levels under a white backdrop at which pale skin begins
LATER, OTHER_POLARITY = 0.5, 8.0  # misfit added to each guess but the first, and to the unlikely backdrop

EDGE_SIDE = 400  # pixels: the most that the search for edges looks at
EDGE = 0.75  # grey levels of band-passed contrast that stop the backdrop
EDGE_OVER_NOISE = 2.5


def silhouettes(picture: Array) -> Iterator[Silhouette]:
    """Likeliest first, and none for a blank picture."""
    sketch = shrink(picture, sketch_step(picture.shape))
    likely = bool(np.median(_rim(sketch)) > sketch.mean())
    for bright, doubt in ((likely, 0.0), (not likely, OTHER_POLARITY)):
        for rank, mask in enumerate(_masks(picture, sketch, bright)):
            yield Silhouette(picture, mask, doubt + LATER * min(rank, 1))


def _masks(picture: Array, sketch: Array, bright: bool) -> Iterator[Array]:
    """Otsu's split suits a scene of two tones. A sleeve can pull it past the skin, and a guide short of it."""
    lifted, sketch = (cv2.bitwise_not(picture), 255 - sketch) if bright else (picture, sketch)
    split = _otsu(sketch)
    lower = sketch[sketch <= split]
    backdrop = float(np.quantile(lower, PLAIN)) if lower.size else 255
    if sketch.max() - backdrop < 2 * MIN_CONTRAST:
        return
    usual, dim = (backdrop + CUT * (level - backdrop) for level in (split, _otsu(lower)))
    cuts = [cut for cut in (usual, dim, 1.1 * split) if cut - backdrop > MIN_CONTRAST]
    if bright:  # it shows the hand's shadow, which may be darker than the skin
        exposure = 1 - backdrop / 255
        pale = backdrop + max(MIN_CONTRAST, PALE * exposure)
        inside = _within_edges(lifted, pale, EDGE * exposure)
        yield from (_above(lifted, cut) & inside for cut in (pale, *cuts))
        yield _above(lifted, max(pale, min(usual, 2 * pale - backdrop)))  # a blurred hand has no edge
    else:
        yield from (_above(lifted, cut) for cut in cuts)
        yield _above(lifted, backdrop + MIN_CONTRAST) & _within_edges(lifted, split, EDGE)  # for uneven light


def _within_edges(picture: Array, backdrop: float, edge: float) -> Array:
    """255 where the backdrop cannot reach without crossing an edge. Shadows and uneven light have none."""
    small = shrink(picture, -(-max(picture.shape) // EDGE_SIDE))
    soft = cv2.GaussianBlur(small.astype(np.float32), (5, 5), 1)
    contrast = cv2.blur(cv2.absdiff(soft, cv2.blur(soft, (5, 5))), (3, 3))
    edge = max(edge, EDGE_OVER_NOISE * float(np.quantile(contrast[::4, ::4], 0.25)))
    smooth = cv2.erode((contrast < edge).view(np.uint8), np.ones((3, 3), np.uint8))
    _, labels = cv2.connectedComponents(smooth, connectivity=4)
    outside = np.zeros(labels.max() + 1, np.uint8)
    outside[_rim(labels)[_rim(small) < backdrop]] = 255
    outside[0] = 0
    reached = cv2.dilate(outside.take(labels), np.ones((7, 7), np.uint8))  # back up to the edge itself
    return cv2.resize(cv2.bitwise_not(reached), picture.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _above(picture: Array, level: float) -> Array:
    return cv2.threshold(picture, level, 255, cv2.THRESH_BINARY)[1]


def _otsu(levels: Array) -> float:
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0]


def _rim(pixels: Array) -> Array:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
