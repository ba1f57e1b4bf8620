"""Goes through silhouettes and their discs until one has the valleys of a hand."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Reason
from edge.recognition.arrays import Array
from edge.recognition.locator.advice import advise
from edge.recognition.locator.closeup import Closeup
from edge.recognition.locator.knuckles import rank_knuckles
from edge.recognition.locator.pose import steady
from edge.recognition.locator.seams import part_fingers, restore_rim
from edge.recognition.locator.silhouette import Disc, Silhouette

# Misfits.
SURE = 7.0  # look no further
WORST = 20.0  # not a hand
RIVAL = 7.0  # a reading this much worse than the best is still worth a try
UNPARTED = 2.0  # for ignoring the seams: a gap that closes early ends short of its valley

SAME = 0.12  # spans: readings whose valleys are closer give the same RoI
MAX_PLACEMENTS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """One reading of the hand."""

    closeup: Closeup
    valleys: Array  # (2, 2) surface x, y: left then right, with the fingers up
    misfit: float

    @property
    def span(self) -> float:
        return float(np.linalg.norm(self.valleys[1] - self.valleys[0]))


def search(candidates: Iterable[tuple[Silhouette, Disc]]) -> list[Sighting]:
    """The distinct readings of the hand, best first. Raises `Refusal`, with advice, if there is none.

    Silhouettes come in order of doubt. One is skipped when even a sure hand in it would not be the best.
    """
    sightings: list[Sighting] = []
    likeliest, best = None, WORST
    for silhouette, disc in candidates:
        doubt = silhouette.doubt + disc.doubt
        if best < SURE + silhouette.doubt:
            break
        if best < SURE + doubt:
            continue
        closeup = Closeup.of(silhouette, disc)
        likeliest = likeliest or closeup
        sightings += [sighting for sighting in _sightings(closeup, doubt) if sighting.misfit < WORST]
        best = min((sighting.misfit for sighting in sightings), default=WORST)
        if best < SURE:
            break
    if not sightings:
        raise Refusal(advise(likeliest) if likeliest else Reason.NO_HAND)
    return _distinct(sightings)


def _sightings(closeup: Closeup, doubt: float) -> Iterator[Sighting]:
    worst = WORST
    for mask, extra in ((part_fingers(closeup), doubt), (closeup.mask, doubt + UNPARTED)):
        whole = restore_rim(mask, closeup)
        for knuckles in rank_knuckles(mask, closeup.centre):
            if knuckles.misfit + extra < worst:
                pose = steady(whole, knuckles)
                worst = min(worst, pose.misfit + extra + RIVAL)
                points = np.array([[point.real, point.imag] for point in (pose.left, pose.right)])
                yield Sighting(closeup, closeup.to_surface(points), pose.misfit + extra)


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    best, *others = sorted(sightings, key=lambda sighting: sighting.misfit)
    kept = [best]
    for other in others:
        apart = min(np.linalg.norm(other.valleys - one.valleys, axis=1).max() for one in kept)
        if other.misfit < best.misfit + RIVAL and apart > SAME * best.span:
            kept.append(other)
    return kept[:MAX_PLACEMENTS]
