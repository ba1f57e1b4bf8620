"""Who a palm belongs to: the scan narrows the gallery, the published method ranks, and the verifier decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edge.core.reasons import Reason
from edge.recognition import published, scan
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.recognition.fixed_pattern import FixedPattern
from edge.recognition.line_field import LineField
from edge.recognition.probe import Comparison, Probe
from edge.recognition.template import Template
from edge.recognition.threshold import PROMISING, threshold
from firmware_bridge.frame import Modality

SHORTLIST = 32
FINALISTS_BY_SCAN = 4
FINALISTS_BY_METHOD = 2
UNMISTAKABLE = 0.1  # over the threshold: more than the whole spread of strangers' scores


@dataclass(frozen=True, slots=True, eq=False)
class Palm:
    id: int
    person: str
    templates: Sequence[Template]


class Palms(Protocol):
    """What recognition asks of a gallery."""

    def count(self, modality: Modality) -> int: ...

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        """The palms with the highest `scan.similarities`, best first."""

    def pattern(self, camera: str) -> FixedPattern | None: ...


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    person: str | None = None  # set only with `Reason.MATCH`
    palm: int | None = None
    score: float | None = None  # the best, or None with nobody to compare
    compared: Sequence[tuple[Palm, Comparison]] = ()  # best first


def identify(capture: Capture, palms: Palms, false_accept_rate: float) -> Verdict:
    count = palms.count(capture.modality)
    compared = compare(Probe(capture, palms.pattern(capture.camera)), palms, threshold(false_accept_rate, count))
    return decide(capture, compared, false_accept_rate, count)


def decide(
    capture: Capture, compared: Sequence[tuple[Palm, Comparison]], false_accept_rate: float, count: int
) -> Verdict:
    """The verdict on comparisons, best first, with a gallery of `count` palms.

    A member whose hand lies just where it lay at enrolment loses most of the score to the fixed-pattern discount.
    But a pattern strong enough to explain that would make every palm that carries it seem to match. So where one
    person alone seems to, a stranger had one chance and not `count`, and the threshold for one palm applies.
    """
    needed = threshold(false_accept_rate, count)
    suspects = {palm.person for palm, comparison in compared if comparison.apparent >= needed}
    if len(suspects) == 1 and any(comparison.apparent >= needed + UNMISTAKABLE for _, comparison in compared):
        needed = threshold(false_accept_rate, 1)
    score = compared[0][1].score if compared else None
    matches = [(palm, found.score) for palm, found in compared if palm.person in suspects and found.score >= needed]
    if len({palm.person for palm, _ in matches}) == 1:
        palm, score = matches[0]
        return Verdict(Reason.MATCH, palm.person, palm.id, score, compared)
    if suspects:
        return Verdict(Reason.AMBIGUOUS if matches else Reason.FIXED_PATTERN, score=score, compared=compared)
    return Verdict(capture.advice or Reason.UNKNOWN_PALM, score=score, compared=compared)


def compare(probe: Probe, palms: Palms, needed: float) -> list[tuple[Palm, Comparison]]:
    """The finalists with their scores, best first. Further placements of the RoI are tried until one matches."""
    compared: list[tuple[Palm, Comparison]] = []
    for index, placement in enumerate(probe.hand.placements):
        field = probe.field_at(placement) if index else probe.field
        compared += _verify(probe, field, _finalists(field, palms), needed)
        if any(comparison.score >= needed for _, comparison in compared):
            break
    return sorted(compared, key=lambda pair: -pair[1].score)


def _finalists(field: LineField, palms: Palms) -> Sequence[Palm]:
    modality = field.roi.modality
    shortlist = palms.shortlist(modality, scan.queries(field), SHORTLIST)
    if len(shortlist) <= FINALISTS_BY_SCAN + FINALISTS_BY_METHOD:
        return shortlist
    samples = np.array([template.counts for palm in shortlist for template in palm.templates])
    labels = np.repeat(np.arange(len(shortlist)), [len(palm.templates) for palm in shortlist])
    scores = published.classifier(modality, samples, labels).scores(published.features(field.roi)[None])[0]
    chosen = {*range(FINALISTS_BY_SCAN), *np.argsort(-scores)[:FINALISTS_BY_METHOD].tolist()}
    return [shortlist[index] for index in sorted(chosen)]


def _verify(
    probe: Probe, field: LineField, finalists: Sequence[Palm], needed: float
) -> Iterator[tuple[Palm, Comparison]]:
    if not finalists:
        return
    alignments = iter(probe.glance(field, [template for palm in finalists for template in palm.templates]))
    for palm in finalists:
        samples = sorted(zip(palm.templates, alignments, strict=False), key=lambda sample: -sample[1].score)
        comparisons = []
        for template, alignment in samples:
            if alignment.score < PROMISING:
                break
            comparisons.append(probe.examine(field, template, alignment))
            if comparisons[-1].score >= needed:
                break
        glanced = samples[0][1].score
        yield palm, max(comparisons, key=lambda comparison: comparison.score, default=Comparison(glanced, glanced))
