"""The cascade as the door runs it, with a real gallery that lasts for one trial."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Matching, Reason
from edge.evaluation.frames import Frames
from edge.evaluation.protocols import Split, by_palm
from edge.evaluation.sets import LabelledSample
from edge.evaluation.trial import UNSCORED, ProgressBar, Trial
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.threshold import gallery_threshold
from edge.store.store import Store
from edge.system.state_folder import StateFolder


class DoorMethod:
    """Each palm is a person, and each probe a presentation of one frame. Only the finalists get a score."""

    def __init__(self, false_accept_rate: float, frames: Frames, progress: ProgressBar) -> None:
        self._false_accept_rate = false_accept_rate
        self._frames = frames
        self._progress = progress

    def run(self, split: Split, description: str) -> Trial:
        with tempfile.TemporaryDirectory(prefix="palmgate-") as folder, Store.open(StateFolder(Path(folder))) as store:
            gallery = Gallery(store)
            trial = self._enrol(gallery, split, description)
            with self._progress(split.probes, len(split.probes), f"Searching: {description}") as probes:
                for probe in probes:
                    self._present(gallery, trial, probe)
        return trial

    def _enrol(self, gallery: Gallery, split: Split, description: str) -> Trial:
        palms = by_palm(split.enrolled)
        enrolled: list[str] = []
        refusals: dict[str, Reason] = {}
        with self._progress(palms.items(), len(palms), f"Enrolling: {description}") as each_palm:
            for outcome in Enroller(gallery, self._false_accept_rate).enrol_all(self._candidates(each_palm, refusals)):
                if outcome.refusal:
                    refusals[outcome.person] = outcome.refusal.reason
                else:
                    enrolled.append(outcome.person)
        return Trial(split, enrolled, refusals)

    def _candidates(
        self, palms: Iterable[tuple[str, list[LabelledSample]]], refusals: dict[str, Reason]
    ) -> Iterator[Candidate]:
        for palm, samples in palms:
            if captures := dict(self._captures(samples, refusals)):
                yield Candidate(palm, captures)

    def _captures(self, samples: list[LabelledSample], refusals: dict[str, Reason]) -> Iterator[tuple[str, Capture]]:
        for sample in samples:
            try:
                yield str(sample.path), acquire(self._frames.frame(sample.path))
            except Refusal as refusal:
                refusals[sample.palm] = refusal.reason

    def _present(self, gallery: Gallery, trial: Trial, probe: LabelledSample) -> None:
        trial.threshold = gallery_threshold(self._false_accept_rate, len(trial.gallery))
        try:
            verdict = identify(acquire(self._frames.frame(probe.path)), gallery, self._false_accept_rate)
        except Refusal as refusal:
            trial.add_failure(probe, refusal.reason)
            return
        if verdict.reason is Matching.NOT_A_HAND:  # no threshold would admit it, so it must not keep its score
            trial.add_failure(probe, verdict.reason)
            return
        scores = np.full(len(trial.gallery), UNSCORED)
        for palm, comparison in reversed(verdict.compared):  # a palm can appear once for each placement: its best stays
            scores[trial.columns[palm.person]] = comparison.score
        search = trial.add(probe, scores)
        search.reason, search.admitted_as = verdict.reason, verdict.person
