"""A close, upright look at one place where a hand may be. Points are complex, x + iy, in the picture's pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.silhouette import largest_outline, shrink
from palmgate_models.locator import MASK_STEP, TRACER, VIEW_MIDDLE, VIEW_SHAPE

POOLED_CELLS = 3  # that lie around a hand's middle, each with its own opinion
FINER = 4  # the outline is drawn on the mask enlarged by this
SURELY_SKIN = 1.0  # logit: what lies behind the hand is the same for everybody, and must not be matched


@dataclass(frozen=True, slots=True)
class Pose:
    middle: complex
    span: complex

    @classmethod
    def of(cls, valleys: Array) -> "Pose":
        left, right = (complex(*point) for point in valleys.tolist())
        return cls((left + right) / 2, right - left)

    @property
    def valleys(self) -> Array:
        """(2, 2) x, y: left then right."""
        return _xy(np.array([self.middle - self.span / 2, self.middle + self.span / 2]))

    def distance(self, other: "Pose") -> float:
        """In spans: how far the valley that moves the most has to go."""
        shift, stretch = other.middle - self.middle, (other.span - self.span) / 2
        return max(abs(shift - stretch), abs(shift + stretch)) / abs(self.span)

    def from_view(self, points: Array) -> Array:
        """From the pixels of the tracer's view of this pose to those of the picture."""
        return np.asarray(self.middle + (points - VIEW_MIDDLE) * self.span / TRACER.span)


@dataclass(frozen=True, slots=True, eq=False)
class Tracing:
    pose: Pose
    odds: float  # the logit that this is a hand
    lead: Pose  # where the tracer looked
    mask: Array  # logits of skin, in that view

    def outline(self) -> Array:
        """(n, 2) x, y, of the part of the hand that is in the tracer's view."""
        return _xy(self.lead.from_view(skin_outline(self.mask)))

    def spill(self, silhouette: Array) -> float:
        """The share of a uint8 mask of the picture, within the tracer's view, that is surely not this hand."""
        covered = shrink(_view(silhouette, self.lead), MASK_STEP) > 127
        return float(np.mean(self.mask[covered] < -SURELY_SKIN)) if covered.any() else 1.0


def trace(picture: Array, lead: Pose, *, both_ways: bool = False, border: int = cv2.BORDER_CONSTANT) -> Tracing:
    """With `both_ways`, the mean of the view and its mirror image, which err differently."""
    view = _view(picture, lead, border)
    reading = TRACER.read(np.stack([view, view[:, ::-1]]) if both_ways else view[None])
    odds, middles, spans, masks = reading.odds, reading.middles, reading.spans, reading.skin
    middles[1:], spans[1:], masks[1:] = VIEW_SHAPE[1] - 1 - middles[1:].conj(), spans[1:].conj(), masks[1:, :, ::-1]
    best = np.argsort(-odds, axis=None)[: POOLED_CELLS * len(odds)]
    weights = 1 / (1 + np.exp(-odds.flat[best].astype(float)))
    middle, span = (values.take(best) @ weights / weights.sum() for values in (middles, spans))
    pose = Pose(complex(lead.from_view(middle)), complex(span * lead.span / TRACER.span))
    return Tracing(pose, float(odds.max(axis=(1, 2)).mean()), lead, masks.mean(axis=0))


def skin_outline(logits: Array) -> Array:
    """(n,) x + iy around the largest piece of a network's mask, in the pixels of its view."""
    fine = cv2.resize(logits, None, fx=FINER, fy=FINER) > min(SURELY_SKIN, logits.max() - 1)
    points = largest_outline(fine.view(np.uint8)) @ np.array([1, 1j])
    return np.asarray((points + 0.5 + 0.5j) * MASK_STEP / FINER - 0.5 - 0.5j)


def _view(picture: Array, lead: Pose, border: int = cv2.BORDER_CONSTANT) -> Array:
    """Sampled twice as finely and then averaged, so that fine detail does not alias."""
    step, corner = lead.span / TRACER.span / 2, complex(lead.from_view(np.array(-0.25 - 0.25j)))
    warp = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    size = (2 * VIEW_SHAPE[1], 2 * VIEW_SHAPE[0])
    return shrink(cv2.warpAffine(picture, warp, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border), 2)


def _xy(points: Array) -> Array:
    return points.view(float).reshape(-1, 2)
