"""Goes through silhouettes and their discs until one has the valleys of a hand."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.arrays import Array
from edge.recognition.locator.advice import advise
from edge.recognition.locator.closeup import Closeup
from edge.recognition.locator.islands import rejoin_fingers
from edge.recognition.locator.knuckles import rank_knuckles
from edge.recognition.locator.pose import steady
from edge.recognition.locator.seams import part_fingers, restore_rim
from edge.recognition.locator.silhouette import Disc, Silhouette

# Misfits.
SURE = 6.0  # look no further
WORST = 17.0  # not a hand
RIVAL = 7.0  # a reading this much worse than the best is still worth a try
AGREEMENT = 1.5  # taken off when two close-ups give the same reading

# Masks in which to look for valleys, each with a misfit. Without its seams, a gap may end short of its valley.
READINGS: tuple[tuple[Callable[[Closeup], Array | None], float], ...] = (
    (part_fingers, 0.0),
    (attrgetter("mask"), 2.0),
    (rejoin_fingers, 3.0),
)
SAME = 0.12  # spans: readings whose valleys are closer give the same RoI
MAX_PLACEMENTS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """One reading of the hand."""

    closeup: Closeup
    valleys: Array  # (2, 2) surface x, y: left then right, with the fingers up
    misfit: float

    def agrees_with(self, other: "Detection") -> bool:
        own, others = self.valleys.tolist(), other.valleys.tolist()
        return max(map(math.dist, own, others)) < SAME * math.dist(*own)


def search(candidates: Iterable[tuple[Silhouette, Disc]]) -> list[Detection]:
    """The distinct readings of the hand, best first. Raises `Refusal`, with advice, if there is none.

    Silhouettes come in order of doubt. One is skipped when even a sure hand in it would not be the best.
    """
    detections: list[Detection] = []
    likeliest, best = None, WORST
    for silhouette, disc in candidates:
        doubt = silhouette.doubt + disc.doubt
        if best < SURE + silhouette.doubt:
            break
        if best < SURE + doubt:
            continue
        closeup = Closeup.of(silhouette, disc)
        likeliest = likeliest or closeup
        detections = _pooled(detections, list(_detections(closeup, doubt)))
        best = min((detection.misfit for detection in detections), default=WORST)
        if best < SURE:
            break
    if not detections:
        raise Refusal(advise(likeliest) if likeliest else Advice.NO_HAND)
    return [detection for detection in detections[:MAX_PLACEMENTS] if detection.misfit < best + RIVAL]


def _detections(closeup: Closeup, doubt: float) -> Iterator[Detection]:
    best = WORST
    for read, extra in READINGS:
        if best < SURE + extra or (mask := read(closeup)) is None:
            continue
        for knuckles in rank_knuckles(mask, closeup.centre, min(WORST - doubt, best + RIVAL) - extra):
            if knuckles.misfit + extra < best + RIVAL:
                pose = steady(restore_rim(mask, closeup), knuckles)
                best = min(best, pose.misfit + extra)
                points = np.array([[pose.left.real, pose.left.imag], [pose.right.real, pose.right.imag]])
                yield Detection(closeup, closeup.to_surface(points), pose.misfit + extra + doubt)


def _pooled(earlier: list[Detection], new: list[Detection]) -> list[Detection]:
    """The distinct readings, best first. One that two close-ups agree on is averaged, and believed the more."""
    pooled = _distinct(new)
    for one in earlier:
        for other in pooled:
            if one.agrees_with(other):
                better = min(one, other, key=attrgetter("misfit"))
                one = Detection(better.closeup, (one.valleys + other.valleys) / 2, better.misfit - AGREEMENT)
                break
        new = [*new, one]
    return _distinct(new)


def _distinct(detections: list[Detection]) -> list[Detection]:
    kept: list[Detection] = []
    for detection in sorted(detections, key=attrgetter("misfit")):
        if detection.misfit < WORST and not any(one.agrees_with(detection) for one in kept):
            kept.append(detection)
    return kept
