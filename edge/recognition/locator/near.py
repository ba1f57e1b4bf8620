"""A hand so near that its valleys may be out of view. A network places it by its outline and its creases."""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.seams import LOG
from edge.recognition.locator.silhouette import enclosed, shrink_roughly, sketch_step
from edge.recognition.locator.tracing import Pose, skin_outline, trace
from palmgate_models.locator import NEAR_CENTRE, NEAR_SCOUT, NEAR_SHAPE, PALM_BELOW, UPRIGHT_SPAN, NetworkOutput

POOLED_CELLS = 12  # a quarter of the view

# Logits.
HOPELESS = -0.5  # at first sight
POSSIBLE, LIKELY = 0.0, 2.7  # enough if the whole frame has the grain of skin, and if what is taken for skin has

AGREED = 0.5  # spans, between the flips' poses and their mean
PLACEABLE = (0.15, 0.98)  # shares of the view that are skin: with more there is no outline by which to place it
EVEN_GRAIN = 5.5  # the 97th percentile of fine detail over its median. Skin has about 4, and a crack or an edge more
RIM = np.ones((11, 11), np.uint8)  # sketch pixels around the outline
LOOKS = 2  # upright, after the first
FLIPS = ((1, 1), (-1, 1), (1, -1), (-1, -1))  # the signs of x and y. A network errs differently in each


@dataclass(frozen=True, slots=True, eq=False)
class NearHand:
    poses: list[Pose]  # best first, and none if it cannot be placed
    outline: Array  # (n, 2) x, y


@dataclass(frozen=True, slots=True)
class _Palm:
    """Points are complex, from the centre of a view."""

    centre: complex
    down: complex  # towards the wrist, and a span long

    def flipped(self, flip: tuple[int, int]) -> "_Palm":
        return _Palm(*(complex(flip[0] * each.real, flip[1] * each.imag) for each in (self.centre, self.down)))


def find_near_hand(picture: Array) -> NearHand | None:
    """In a uint8 picture, and in its pixels."""
    height, width = picture.shape
    scale = (picture.size / np.prod(NEAR_SHAPE)) ** 0.5 * (1 if width >= height else 1j)
    centre = complex(width - 1, height - 1) / 2
    view = _whole(picture, centre, scale)
    if _odds(NEAR_SCOUT.read(view[None]).odds) < HOPELESS:
        return None
    reading = NEAR_SCOUT.read(np.stack([view[::y, ::x] for x, y in FLIPS]))
    if (odds := _odds(reading.odds)) < POSSIBLE:
        return None
    skin = np.mean([mask[::y, ::x] for mask, (x, y) in zip(reading.skin, FLIPS, strict=True)], axis=0)
    outline = (centre + scale * (skin_outline(skin) - NEAR_CENTRE)).view(float).reshape(-1, 2)
    palms = [palm.flipped(flip) for palm, flip in zip(_votes(reading), FLIPS, strict=True)]
    for _ in range(LOOKS):
        palms = _look_again(view, palms)
    usual, *each = (
        Pose(centre + scale * (palm.centre - PALM_BELOW * palm.down), -1j * scale * palm.down)
        for palm in (_mean(palms), *palms)
    )
    tracing = trace(picture, usual, both_ways=True, border=cv2.BORDER_REPLICATE)
    is_traced = odds + tracing.odds > LIKELY  # whatever the grain
    if not (is_traced or _has_even_grain(picture, outline if odds > LIKELY else None)):
        return None
    dissenting = max(each, key=usual.distance)
    is_sure = is_traced or (odds > LIKELY and usual.distance(dissenting) < AGREED)
    is_placeable = is_sure and PLACEABLE[0] < np.mean(skin > 0) < PLACEABLE[1]
    return NearHand([tracing.pose, usual, dissenting] if is_placeable else [], outline)


def _has_even_grain(picture: Array, outline: Array | None) -> bool:
    """Inside an outline, or else in the whole picture."""
    step = sketch_step(picture.shape)
    light = cv2.LUT(shrink_roughly(picture, step), LOG)
    detail = cv2.absdiff(cv2.GaussianBlur(light, (0, 0), 0.8), cv2.GaussianBlur(light, (0, 0), 2))
    if outline is not None:
        detail = detail[cv2.erode(enclosed(outline / step, light.shape).view(np.uint8), RIM) > 0]
    return detail.size > 0 and bool(np.quantile(detail, 0.97) < EVEN_GRAIN * np.median(detail))


def _mean(palms: list[_Palm]) -> _Palm:
    size, heading = sum(abs(palm.down) for palm in palms) / len(palms), cmath.phase(sum(palm.down for palm in palms))
    return _Palm(sum(palm.centre for palm in palms) / len(palms), cmath.rect(size, heading))


def _look_again(view: Array, palms: list[_Palm]) -> list[_Palm]:
    """Each palm as it is read when turned upright, every second one in a mirror."""
    steps = [-1j * palm.down / UPRIGHT_SPAN for palm in palms]
    flips = [FLIPS[index % 2] for index in range(len(palms))]
    views = [
        _resampled(view, NEAR_CENTRE + palm.centre, step)[:, :: flip[0]]
        for palm, step, flip in zip(palms, steps, flips, strict=True)
    ]
    seen = map(_Palm.flipped, _votes(NEAR_SCOUT.read(np.stack(views))), flips)
    return [
        _Palm(palm.centre + step * upright.centre, step * upright.down)
        for palm, step, upright in zip(palms, steps, seen, strict=True)
    ]


def _votes(reading: NetworkOutput) -> list[_Palm]:
    """For each view, the mean opinion of the cells that lie on the hand."""
    weights = np.exp(-2 * np.logaddexp(0, -reading.odds.astype(float)))
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    spans = reading.spans
    centres, headings, sizes = ((weights * each).sum(axis=(1, 2)) for each in (reading.middles, spans, np.abs(spans)))
    return [
        _Palm(centre - NEAR_CENTRE, cmath.rect(size.real, cmath.phase(1j * heading)))
        for centre, heading, size in zip(centres.tolist(), headings.tolist(), sizes.tolist(), strict=True)
    ]


def _odds(cells: Array) -> float:
    return float(np.sort(cells.reshape(len(cells), -1))[:, -POOLED_CELLS:].mean())


def _whole(picture: Array, centre: complex, scale: complex) -> Array:
    """The frame in the network's shape. It is float, since creases in infrared are a few grey levels deep."""
    step = max(1, int(abs(scale) / 2))
    small, half = shrink_roughly(picture, step).astype(np.float32), 0.5 + 0.5j
    return shrink_roughly(_resampled(small, (centre + half) / step - half, scale / step / 2, times=2), 2)


def _resampled(picture: Array, centre: complex, step: complex, times: int = 1) -> Array:
    """So many `times` the network's shape, around that centre, with the picture's border drawn outwards."""
    size = (times * NEAR_SHAPE[1], times * NEAR_SHAPE[0])
    corner = centre - step * complex(size[0] - 1, size[1] - 1) / 2
    warp = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    return cv2.warpAffine(picture, warp, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
