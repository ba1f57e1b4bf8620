"""A published method alone over a whole gallery: plain RoIs, no quality check and no threshold."""

from collections.abc import Mapping, Sequence

import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Reason
from edge.evaluation.choices import Method
from edge.evaluation.frames import Frames
from edge.evaluation.protocols import Split
from edge.evaluation.sets import LabelledSample
from edge.evaluation.trial import ProgressBar, Trial
from edge.recognition.arrays import Array
from edge.recognition.published.collaborative import WEIGHTS, Collaborative
from edge.recognition.published.pnn import PNN

# Weights of SIC, ST and MSMCC. The paper gives none for ST + SIC, so the two keep those they have among three.
ABLATIONS = {"ST": (0, 1, 0), "SIC": (1, 0, 0), "MSMCC": (0, 0, 1), "ST + SIC": (*WEIGHTS[:2], 0)}
_PROBES_AT_ONCE = 256


class PublishedMethod:
    """Each file's features are worked out once, however many draws use it."""

    def __init__(self, method: Method, frames: Frames, progress: ProgressBar) -> None:
        self._classifier = Collaborative if method is Method.FUSION_CR else PNN
        self._frames = frames
        self._progress = progress
        self._features: dict[LabelledSample, Array] = {}
        self._failures: dict[LabelledSample, Reason] = {}

    def run(self, splits: Mapping[str, Split]) -> list[Trial]:
        return list(map(self._run, splits.values(), splits))

    def _run(self, split: Split, description: str) -> Trial:
        enrolled, probes = self._usable(split.enrolled), self._usable(split.probes)
        gallery, labels = np.unique([sample.palm for sample in enrolled], return_inverse=True)
        refusals = {sample.palm: self._failures[sample] for sample in split.enrolled if sample in self._failures}
        trial = Trial(split, gallery.tolist(), refusals)
        for probe in split.probes:
            if probe in self._failures:
                trial.add_failure(probe, self._failures[probe])
        if not enrolled:
            for probe in probes:
                trial.add(probe, np.empty(0))
            return trial
        classifier = self._classifier(self._stacked(enrolled), labels)
        batches = [probes[start : start + _PROBES_AT_ONCE] for start in range(0, len(probes), _PROBES_AT_ONCE)]
        with self._progress(batches, len(batches), f"Searching: {description}") as each_batch:
            for batch in each_batch:
                self._search(trial, classifier, batch)
        return trial

    def _search(self, trial: Trial, classifier: PNN | Collaborative, probes: Sequence[LabelledSample]) -> None:
        if isinstance(classifier, PNN):
            for probe, scores in zip(probes, classifier.scores(self._stacked(probes)), strict=True):
                trial.add(probe, scores)
            return
        variants = classifier.scores(self._stacked(probes), np.transpose([WEIGHTS, *ABLATIONS.values()]))
        for probe, scores, winners in zip(probes, variants[..., 0], variants[..., 1:].argmax(axis=1), strict=True):
            hits = (trial.gallery[winner] == probe.palm for winner in winners)
            trial.add(probe, scores).ablations = dict(zip(ABLATIONS, hits, strict=True))

    def _usable(self, samples: Sequence[LabelledSample]) -> list[LabelledSample]:
        new = [sample for sample in samples if sample not in self._features and sample not in self._failures]
        if new:
            extracted = self._frames.features([sample.path for sample in new])
            with self._progress(extracted, len(new), "Extracting features") as each_sample:
                for sample, features in zip(new, each_sample, strict=True):
                    if isinstance(features, Refusal):
                        self._failures[sample] = features.reason
                    else:
                        self._features[sample] = features
        return [sample for sample in samples if sample in self._features]

    def _stacked(self, samples: Sequence[LabelledSample]) -> Array:
        return np.array([self._features[sample] for sample in samples])
