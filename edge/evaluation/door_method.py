"""The cascade as the door runs it, with a real gallery that lasts for one trial."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.core.errors import Refusal
from edge.core.person import Person
from edge.core.reasons import Fault, Matching, Reason
from edge.evaluation.frames import Frames, Opened, Reader
from edge.evaluation.protocols import Split, by_palm
from edge.evaluation.sets import LabelledSample
from edge.evaluation.trial import UNSCORED, ProgressBar, Trial
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.gallery.shared_gallery import SharedGallery
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.probe import Glance, Probe, RoiView
from edge.recognition.matching.template import Template
from edge.recognition.matching.threshold import gallery_threshold
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Frame

_BY_OTHERS = {Matching.ALREADY_ENROLLED, Fault.FIXED_PATTERN}  # the refusals that other palms can cause
_Notes = tuple[list[Opened], list[tuple[str, Reason]]]  # on a palm's files, and the palm with each one's refusal


class _Decision(NamedTuple):
    reason: Reason
    person: str | None = None
    scores: dict[str, float] | None = None  # of the finalists. None for a failure to acquire


class _SharedProbe(Probe):
    """A half of a gallery holds the same samples as the whole, so each needs only one glance, and one closer cut."""

    def __init__(self, capture: Capture, pattern: FixedPattern | None) -> None:
        super().__init__(capture, pattern)
        self._glances: dict[bytes, Glance] = {}
        self._views: dict[bytes, RoiView] = {}

    def glance(self, templates: Sequence[Template]) -> list[Glance]:
        if new := [template for template in templates if template.to_bytes() not in self._glances]:
            self._glances.update((glance.template.to_bytes(), glance) for glance in super().glance(new))
        return [self._glances[template.to_bytes()] for template in templates]

    def at(self, placement: Array) -> RoiView:
        view = self._views.get(placement.tobytes()) or super().at(placement)
        return view if view is self else self._views.setdefault(placement.tobytes(), view)


class DoorMethod:
    """Each palm is a person, and each probe a presentation of one frame. Only the finalists get a score."""

    def __init__(self, false_accept_rate: float, frames: Frames, progress: ProgressBar) -> None:
        self._false_accept_rate = false_accept_rate
        self._frames = frames
        self._progress = progress

    def run(self, splits: Mapping[str, Split]) -> list[Trial]:
        """Each probe is read and located once for all the galleries, and filtered once if they have no pattern."""
        with ExitStack() as stack:
            galleries = [_temporary_gallery(stack) for _ in splits]
            (description, whole), *parts = splits.items()
            trials = [self._enrol(galleries[0], whole, description)]
            can_copy = not galleries[0].store.palms.cameras() and _BY_OTHERS.isdisjoint(trials[0].not_enrolled.values())
            for gallery, (name, part) in zip(galleries[1:], parts, strict=True):
                trials.append(
                    _copy(galleries[0], trials[0], gallery, part) if can_copy else self._enrol(gallery, part, name)
                )
            for trial in trials:
                trial.threshold = gallery_threshold(self._false_accept_rate, len(trial.gallery))
            probes = whole.probes
            found = self._frames.map(partial(_present, galleries, self._false_accept_rate), [p.path for p in probes])
            with self._progress(found, len(probes), f"Searching: {description}") as each:
                for probe, result in zip(probes, each, strict=True):
                    decisions = [_Decision(result.reason)] * len(trials) if isinstance(result, Refusal) else result
                    for trial, decision in zip(trials, decisions, strict=True):
                        _record(trial, probe, decision)
        return trials

    def _enrol(self, gallery: Gallery, split: Split, description: str) -> Trial:
        palms = [partial(_read_palm, self._frames.reader, samples) for samples in by_palm(split.enrolled).values()]
        enrolled: list[str] = []
        refusals: dict[str, Reason] = {}

        def note(notes: _Notes) -> None:
            for opened in notes[0]:
                self._frames.check(opened)
            refusals.update(notes[1])

        with self._progress(palms, len(palms), f"Enrolling: {description}") as each_palm:
            enroller = Enroller(gallery, self._false_accept_rate)
            for outcome in enroller.read_and_enrol(each_palm, note, self._frames.workers):
                if outcome.refusal:
                    refusals[outcome.person] = outcome.refusal.reason
                else:
                    enrolled.append(outcome.person)
        return Trial(split, enrolled, refusals)


def _copy(source: Gallery, whole: Trial, gallery: Gallery, part: Split) -> Trial:
    """Where no palm's enrolment depended on the others, enrolling some of them again would give the same templates."""
    enrolled = [palm for palm in by_palm(part.enrolled) if palm in whole.columns]
    with gallery.store.database.transaction():
        for palm in enrolled:
            gallery.store.people.put(Person(palm))
            for stored in source.store.palms.of(palm):
                gallery.store.palms.add(palm, stored)
    return Trial(part, enrolled, whole.not_enrolled)


def _temporary_gallery(stack: ExitStack) -> Gallery:
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="palmgate-"))
    store = stack.enter_context(Store.open(StateFolder(Path(folder))))
    store.database.give_up_durability()
    return SharedGallery(store)


def _read_palm(reader: Reader, samples: Sequence[LabelledSample]) -> tuple[list[Candidate], _Notes]:
    palm, results = samples[0].palm, [reader.attempt(acquire, sample.path) for sample in samples]
    captures = {str(opened.path): each for opened, each in results if not isinstance(each, Refusal)}
    refusals = [(palm, each.reason) for _, each in results if isinstance(each, Refusal)]
    is_usable = len({capture.modality for capture in captures.values()}) == 1  # `Frames.check` refuses a mixture
    return [Candidate(palm, captures)] if is_usable else [], ([opened for opened, _ in results], refusals)


def _present(galleries: Sequence[Gallery], false_accept_rate: float, frame: Frame) -> list[_Decision]:
    capture, probe_of, decisions = acquire(frame), cache(_SharedProbe), []
    for gallery in galleries:
        try:
            verdict = identify(capture, gallery, false_accept_rate, probe_of)
        except Refusal as refusal:
            decisions.append(_Decision(refusal.reason))
            continue
        # A palm can appear once for each placement, and its best stays. What no threshold would admit keeps no score.
        scores = {palm.person: comparison.score for palm, comparison in reversed(verdict.compared)}
        has_scores = verdict.reason is not Matching.NOT_A_HAND
        decisions.append(_Decision(verdict.reason, verdict.person, scores if has_scores else None))
    return decisions


def _record(trial: Trial, probe: LabelledSample, decision: _Decision) -> None:
    if decision.scores is None:
        trial.add_failure(probe, decision.reason)
        return
    scores = np.full(len(trial.gallery), UNSCORED)
    for palm, score in decision.scores.items():
        scores[trial.columns[palm]] = score
    search = trial.add(probe, scores)
    search.reason, search.admitted_as = decision.reason, decision.person
