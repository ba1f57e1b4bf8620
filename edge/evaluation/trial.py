"""What comes of enrolling one gallery and presenting probes to it, whichever method is on trial."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from edge.core.reasons import Reason
from edge.evaluation.protocols import Split
from edge.evaluation.sets import LabelledSample
from edge.recognition.arrays import Array

T = TypeVar("T")

UNSCORED = -np.inf
_NON_MATE_SCORES = 2_000_000  # kept from one trial; past this they are thinned evenly


class ProgressBar(Protocol):
    def __call__(self, items: Iterable[T], total: int, description: str) -> AbstractContextManager[Iterable[T]]: ...


@dataclass(slots=True, eq=False)
class Search:
    """One probe against the gallery. Its mate is its own palm, and its rival the best of the others."""

    probe: LabelledSample
    reason: Reason | None = None  # why it could not be used, or why the door decided as it did
    acquired: bool = False
    rank: int | None = None  # of the mate, behind every palm that ties with it
    mate_score: float = UNSCORED
    rival: str | None = None
    rival_score: float = UNSCORED
    non_mate_scores: Array = field(default_factory=lambda: np.empty(0, np.float32))
    scores: Array | None = None  # of every palm, if its split keeps them
    admitted_as: str | None = None  # by the door
    ablations: dict[str, bool] = field(default_factory=dict)  # whether each variant of the method is right


class Trial:
    def __init__(self, split: Split, gallery: list[str], refusals: dict[str, Reason]) -> None:
        """`gallery` names the palms that went in, in the order of their scores. `refusals` says why others did not."""
        self.split = split
        self.gallery = gallery
        self.members = {sample.palm for sample in split.enrolled}
        self.not_enrolled = {palm: refusals[palm] for palm in sorted(self.members.difference(gallery))}
        self.columns = {palm: column for column, palm in enumerate(gallery)}
        self.searches: list[Search] = []
        self.threshold: float | None = None  # the door's
        self._thinning = 1 + len(split.probes) * len(gallery) // _NON_MATE_SCORES

    def add_failure(self, probe: LabelledSample, reason: Reason) -> None:
        self.searches.append(Search(probe, reason))

    def add(self, probe: LabelledSample, scores: Array) -> Search:
        """Record a probe's (palms,) scores, of which any may be UNSCORED."""
        search = Search(probe, acquired=True, scores=np.array(scores) if self.split.keeps_scores else None)
        others = np.array(scores, np.float32)
        is_other = np.ones(len(others), bool)
        mate = self.columns.get(probe.palm)
        if mate is not None:
            search.mate_score = float(others[mate])
            if search.mate_score > UNSCORED:
                search.rank = int(np.count_nonzero(others >= others[mate]))
            others[mate], is_other[mate] = UNSCORED, False
        if others.max(initial=UNSCORED) > UNSCORED:
            search.rival, search.rival_score = self.gallery[others.argmax()], float(others.max())
        search.non_mate_scores = others[is_other][len(self.searches) % self._thinning :: self._thinning].copy()
        self.searches.append(search)
        return search


class Matcher(Protocol):
    def run(self, splits: Mapping[str, Split]) -> list[Trial]:
        """Each is under its description. Those after the first enrol some of its palms, and have the same probes."""


def mated(trials: Iterable[Trial]) -> list[Search]:
    """The searches of members, including those who could not be enrolled."""
    return [search for trial in trials for search in trial.searches if search.probe.palm in trial.members]


def non_mated(trials: Iterable[Trial]) -> list[Search]:
    """The searches of strangers. A frame that was never compared would flatter the rates, so it is left out."""
    return [
        search
        for trial in trials
        for search in trial.searches
        if search.acquired and trial.gallery and search.probe.palm not in trial.members
    ]
