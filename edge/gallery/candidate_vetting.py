"""The work on a palm's frames at enrolment. It may run in a worker process, so it hands back nothing large."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from edge.core import limits
from edge.core.errors import Refusal
from edge.core.palm import PackedPalm
from edge.core.person_update import PersonUpdate
from edge.gallery.enrolment_batch import EnrolmentBatch, Passed
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.recognition.capture import Capture
from edge.recognition.matching.fixed_pattern import FixedPattern, PalmDetail, palm_details
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.vetting import refuse_if_taken, vet_samples

Notes = TypeVar("Notes")


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One palm of a person, in one modality."""

    person: str
    captures: Mapping[str, Capture]  # at least one, each under a label such as its file's name
    update: PersonUpdate = field(default_factory=PersonUpdate)  # to their record, in the commit that stores the palm


ReadPalm = Callable[[], tuple[Sequence[Candidate], Notes]]  # a candidate for each modality, and what to tell the user


@dataclass(frozen=True, slots=True)
class Summary(Generic[Notes]):
    people: list[tuple[str, PersonUpdate]]  # of each candidate
    nbytes: int  # of their frames
    notes: Notes


class Finding(NamedTuple):
    """What would be stored of one candidate."""

    palms: Sequence[PackedPalm] = ()
    refused: Mapping[str, Refusal] = {}  # the samples left out, by label
    refusal: Refusal | None = None  # why the whole palm must stay out


class _Alone(NamedTuple):
    finding: Finding
    probes: Sequence[Probe]
    patterns: Mapping[str, FixedPattern | None]  # those that were taken out, by camera


def best_captures(captures: Mapping[str, Capture]) -> dict[str, Capture]:
    """As many as a palm may have, in their first order. Those too poor to enrol are dropped first."""
    ranked = sorted(captures, key=lambda label: (captures[label].advice is not None, -captures[label].quality))
    best = set(ranked[: limits.SAMPLES_A_PALM])
    return {label: capture for label, capture in captures.items() if label in best}


class CandidateVetting(Generic[Notes]):
    """Keeps one palm's captures from step to step."""

    def __init__(self, read: ReadPalm[Notes], gallery: Gallery, false_accept_rate: float) -> None:
        self._read, self._gallery, self._false_accept_rate = read, gallery, false_accept_rate
        self._vetted: dict[int, _Alone] = {}

    def summary(self) -> Summary[Notes]:
        candidates, notes = self._as_read
        nbytes = sum(capture.nbytes for each in candidates for capture in each.captures.values())
        return Summary([(each.person, each.update) for each in candidates], nbytes, notes)

    def details(self) -> list[PalmDetail]:
        return [detail for each in self._as_read[0] for detail in palm_details([*each.captures.values()])]

    def alone(self) -> list[Finding]:
        """For each candidate, if it is nobody else's palm."""
        return [self._alone(index).finding for index in range(len(self._as_read[0]))]

    def among(self, index: int, passed: Passed) -> Finding:
        """For one candidate, against the gallery and the palms that are about to join it."""
        alone, others = self._alone(index), EnrolmentBatch(self._gallery, passed)
        try:
            for probe in alone.probes:
                refuse_if_taken(self._as_read[0][index].person, probe, others, self._false_accept_rate)
        except Refusal as refusal:
            return Finding(refusal=refusal.with_traceback(None))
        return alone.finding

    @cached_property
    def _as_read(self) -> tuple[Sequence[Candidate], Notes]:
        return self._read()

    def _alone(self, index: int) -> _Alone:
        """Worked out again only if another process has stored a new fixed pattern."""
        known = self._vetted.get(index)
        if known and all(_is_same(used, self._gallery.pattern(camera)) for camera, used in known.patterns.items()):
            return known
        captures = best_captures(self._as_read[0][index].captures)
        patterns: dict[str, FixedPattern | None] = {}
        try:
            vetted, probes = vet_samples(
                [*captures.values()],
                lambda camera: patterns.setdefault(camera, self._gallery.pattern(camera)),
                self._false_accept_rate,
            )
        except Refusal as refusal:
            self._vetted[index] = _Alone(Finding(refusal=refusal.with_traceback(None)), (), patterns)
        else:
            refused = {[*captures][sample]: why for sample, why in vetted.refused.items()}
            self._vetted[index] = _Alone(Finding([*map(pack, vetted.palms)], refused), probes, patterns)
        return self._vetted[index]


def _is_same(one: FixedPattern | None, other: FixedPattern | None) -> bool:
    return one is other or bool(one and other and np.array_equal(one.detail, other.detail))
