"""Guesses at which pixels of a photograph are not backdrop. Only brightness counts, so no skin tone is preferred."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.silhouette import (
    Backdrop,
    Disc,
    Silhouette,
    binary,
    find_discs,
    rim,
    shrink_roughly,
    sketch_step,
)

MIN_CONTRAST = 5  # grey levels between the backdrop and a cut
PLAIN = 0.1  # the quantile of the backdrop's side of the histogram that is taken for its level
CUT = 0.7  # of the way from the backdrop's level to Otsu's split: the rim of a finger is dim
PALE = 14  # grey levels under a white backdrop at which pale skin begins
LATER, OTHER_POLARITY = 0.5, 8.0  # misfit added to each guess but the first, and to the unlikely backdrop

MOST_RIM = 0.8  # of the frame's border that a hand may cover
MOST_FRAME = 0.7  # of the frame that a hand may cover and still be told from a dark backdrop
BLACK = 20  # grey: darker than any lit skin before a bright backdrop
SHARPNESS = 0.2  # of the contrast with the backdrop, within three sketch pixels of the outline
NEIGHBOURS = np.ones((3, 3), np.uint8)

STRONG = 0.25  # of the contrast with the backdrop: an edge that could mislead
BUSY = 250  # sketch pixels of strong edge to one of the disc's radius. A hand alone has about 100
STRAY = 12  # the same, away from the hand
SWALLOWED = (0.2, 0.3)  # shares of strong edge on the frame's border and in a mask that has taken clutter in
ALL_EDGES = 0.6  # of the frame: with so much strong edge there is no need to look for a disc
MAX_CLUTTERED = 2  # guesses in clutter, where the networks do better

EDGE_SIDE = 400  # pixels: the most that the search for edges looks at
EDGE = 0.85  # grey levels of band-passed contrast that stop the backdrop
EDGE_OVER_NOISE = 2.5
EDGE_BAND = np.ones((7, 7), np.uint8)  # how far short of an edge the smooth part stops


def candidates(picture: Array) -> Iterator[tuple[Silhouette, Disc]]:
    """Likeliest first, and none for a picture without edges. It gives up on one that is full of them."""
    step = sketch_step(picture.shape)
    sketch = shrink_roughly(picture, step)
    if (edges := find_edges(sketch)) is None:
        return
    likely = _quantile(rim(sketch), 0.5) > cv2.mean(sketch)[0]
    cluttered = 0
    for bright, doubt in ((likely, 0.0), (not likely, OTHER_POLARITY)):
        for rank, mask in enumerate(_masks(picture, sketch, bright)):
            small = binary(shrink_roughly(mask, step))
            contrast = abs(cv2.mean(sketch, small)[0] - cv2.mean(sketch, ~small)[0])
            if not _stands_out(sketch, edges, small, bright, contrast):
                continue
            strong = edges > int(STRONG * contrast)
            busy = np.count_nonzero(strong)
            if busy > ALL_EDGES * strong.size:
                return
            for order, disc in enumerate(find_discs(small, step)):
                if not order and busy > BUSY * disc.radius / step:
                    return
                backdrop = _backdrop(strong, small, disc, step, bright)
                yield Silhouette(picture, mask, doubt + LATER * min(rank, 1), backdrop), disc
                cluttered += backdrop is Backdrop.CLUTTERED
                if cluttered == MAX_CLUTTERED:
                    return


def find_edges(sketch: Array) -> Array | None:
    """The range of grey around each pixel, or None for a picture too bland to hold a hand."""
    edges = cv2.morphologyEx(sketch, cv2.MORPH_GRADIENT, NEIGHBOURS)
    return edges if edges.max() >= 2 * MIN_CONTRAST else None


def _backdrop(strong: Array, mask: Array, disc: Disc, step: int, bright: bool) -> Backdrop:
    centre = ((disc.centre + 0.5) // step).astype(int).tolist()
    pieces = cv2.circle(mask.copy(), centre, int(disc.radius / step / 2), 255, cv2.FILLED)
    cv2.floodFill(pieces, None, centre, 1)
    near = cv2.dilate((pieces == 1).view(np.uint8), EDGE_BAND)
    if np.count_nonzero(strong & (near == 0)) > STRAY * disc.radius / step:
        return Backdrop.CLUTTERED
    if rim(strong).mean() > SWALLOWED[0] and strong[mask > 0].mean() > SWALLOWED[1]:
        return Backdrop.CLUTTERED
    return Backdrop.BRIGHT if bright else Backdrop.CLEAR


def _stands_out(sketch: Array, edges: Array, mask: Array, bright: bool, contrast: float) -> bool:
    """Whether the mask is a thing before a backdrop, and not the backdrop itself, a glow or noise."""
    if np.count_nonzero(rim(mask)) > MOST_RIM * 2 * sum(mask.shape):
        return False
    if bright and (cv2.mean(sketch, mask)[0] < BLACK or cv2.countNonZero(mask) > MOST_FRAME * mask.size):
        return False
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, NEIGHBOURS)
    return cv2.mean(edges, outline)[0] > SHARPNESS * contrast


def _masks(picture: Array, sketch: Array, bright: bool) -> Iterator[Array]:
    """Otsu's split suits a scene of two tones. A sleeve can pull it past the skin, and a guide short of it."""
    lifted, sketch = (cv2.bitwise_not(picture), 255 - sketch) if bright else (picture, sketch)
    split = _otsu(sketch)
    lower = sketch[sketch <= int(split)]
    backdrop = _quantile(lower, PLAIN)
    usual, dim = (backdrop + CUT * (level - backdrop) for level in (split, _otsu(lower)))
    cuts = [cut for cut in (usual, dim, 1.1 * split) if cut - backdrop > MIN_CONTRAST]
    if bright:  # it shows the hand's shadow, which may be darker than the skin
        exposure = 1 - backdrop / 255
        pale = backdrop + max(MIN_CONTRAST, PALE * exposure)
        inside = _within_edges(lifted, pale, EDGE * exposure)
        yield from (_above(lifted, cut) & inside for cut in (*cuts[:1], pale, *cuts[1:]))
        yield _above(lifted, max(pale, min(usual, 2 * pale - backdrop)))  # a blurred hand has no edge
    else:
        yield from (_above(lifted, cut) for cut in cuts)
        yield _above(lifted, backdrop + MIN_CONTRAST) & _within_edges(lifted, split, EDGE)  # for uneven light


def _within_edges(picture: Array, backdrop: float, edge: float) -> Array:
    """255 where the backdrop cannot reach without crossing an edge. Shadows and uneven light have none."""
    small = shrink_roughly(picture, -(-max(picture.shape) // EDGE_SIDE))
    soft = cv2.GaussianBlur(small.astype(np.float32), (5, 5), 1)
    contrast = cv2.blur(cv2.absdiff(soft, cv2.blur(soft, (5, 5))), (3, 3))
    edge = max(edge, EDGE_OVER_NOISE * _quantile(contrast[::4, ::4], 0.25))
    smooth = cv2.erode((contrast < edge).view(np.uint8), NEIGHBOURS)
    # Two frames go round it. The outer is open, and the inner only beside the backdrop, so one flood reaches all.
    passable = cv2.copyMakeBorder((small < backdrop).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    passable[1:-1, 1:-1] = smooth
    passable = cv2.copyMakeBorder(passable, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    cv2.floodFill(passable, None, (0, 0), 2)
    inside = cv2.erode((passable[2:-2, 2:-2] != 2) * np.uint8(255), EDGE_BAND)
    return cv2.resize(inside, picture.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _above(picture: Array, level: float) -> Array:
    return cv2.threshold(picture, level, 255, cv2.THRESH_BINARY)[1]


def _quantile(values: Array, share: float) -> float:
    ordered = np.sort(values, axis=None, kind="stable" if values.dtype == np.uint8 else None)  # bytes are just counted
    return float(ordered[int(share * len(ordered))])


def _otsu(levels: Array) -> float:
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0]
