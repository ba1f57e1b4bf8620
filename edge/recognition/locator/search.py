"""Goes through silhouettes and their discs until one has the valleys of a hand."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Reason
from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS, Closeup
from edge.recognition.locator.knuckles import rank_knuckles
from edge.recognition.locator.pose import steady
from edge.recognition.locator.seams import part_fingers
from edge.recognition.locator.silhouette import Disc, Silhouette

UNPARTED = 2.0  # misfit added when seams are ignored: a gap that closes early ends short of its valley
SURE, WORST = 9.0, 22.0  # misfits: stop looking, and no hand
RIVAL = 6.0  # a pair this much worse than the best is still worth a try
SAME = 0.1  # spans: pairs whose valleys are closer give the same RoI
MAX_PLACEMENTS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    silhouette: Silhouette
    disc: Disc
    closeup: Closeup
    valleys: Array  # (2, 2) surface x, y: left then right, with the fingers up
    misfit: float

    @property
    def span(self) -> float:
        return float(np.linalg.norm(self.valleys[1] - self.valleys[0]))


def search(candidates: Iterable[tuple[Silhouette, Disc]]) -> list[Sighting]:
    """The distinct readings of the hand, best first. Raises `Refusal` if there is none."""
    sightings: list[Sighting] = []
    for silhouette, disc in candidates:
        closeup = Closeup.of(silhouette, disc)
        for mask, doubt in ((part_fingers(closeup), 0.0), (closeup.mask, UNPARTED)):
            for knuckles in rank_knuckles(mask, closeup.centre, WORST):
                centre = complex(*closeup.centre)
                points = steady(mask, centre + RADIUS * knuckles.left, centre + RADIUS * knuckles.right)
                valleys = closeup.to_surface(np.array([[point.real, point.imag] for point in points]))
                sightings.append(
                    Sighting(
                        silhouette, disc, closeup, valleys, knuckles.misfit + doubt + disc.doubt + silhouette.doubt
                    )
                )
        if any(sighting.misfit < SURE for sighting in sightings):
            break
    if not sightings:
        raise Refusal(Reason.NO_HAND)
    return _distinct(sightings)


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    best, *others = sorted(sightings, key=lambda sighting: sighting.misfit)
    kept = [best]
    for other in others:
        apart = min(np.linalg.norm(other.valleys - one.valleys, axis=1).max() for one in kept)
        if other.misfit < best.misfit + RIVAL and apart > SAME * best.span:
            kept.append(other)
    return kept[:MAX_PLACEMENTS]
