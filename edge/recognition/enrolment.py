"""What a palm must pass before it joins the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.core.errors import Refusal
from edge.core.reasons import Reason
from edge.recognition.capture import Capture
from edge.recognition.cascade import Palms, compare, decide
from edge.recognition.probe import Probe
from edge.recognition.template import Template
from edge.recognition.threshold import threshold


@dataclass(frozen=True, slots=True)
class Vetted:
    templates: list[Template]
    refused: dict[int, Refusal]  # by the capture's index


def vet_palm(person: str, captures: Sequence[Capture], palms: Palms, false_accept_rate: float) -> Vetted:
    """Templates of the good samples of one palm. Raises `Refusal` if the palm as a whole must stay out."""
    refused = {index: Refusal(capture.advice) for index, capture in enumerate(captures) if capture.advice}
    probes = {
        index: Probe(capture, palms.pattern(capture.camera))
        for index, capture in enumerate(captures)
        if index not in refused
    }
    if not probes:
        raise refused.get(0, Refusal(Reason.NO_PALM))
    templates = {index: probe.template() for index, probe in probes.items()}
    agreeing = _largest_group(probes, templates, threshold(false_accept_rate, 1))
    if 2 * len(agreeing) <= len(probes):
        raise Refusal(Reason.SAMPLES_DISAGREE)
    refused |= {index: Refusal(Reason.SAMPLES_DISAGREE) for index in probes.keys() - agreeing}
    for index in agreeing:
        _refuse_if_taken(person, probes[index], palms, false_accept_rate)
    return Vetted([templates[index] for index in sorted(agreeing)], refused)


def _largest_group(probes: dict[int, Probe], templates: dict[int, Template], needed: float) -> set[int]:
    """The most samples that are linked by matches, directly or through each other."""
    groups = {index: {index} for index in probes}
    for index, probe in probes.items():
        for other, template in templates.items():
            if other not in groups[index] and _agrees(probe, template, needed):
                joined = groups[index] | groups[other]
                groups |= dict.fromkeys(joined, joined)
    return max(groups.values(), key=len)


def _agrees(probe: Probe, template: Template, needed: float) -> bool:
    return probe.compare([template], needed).apparent >= needed


def _refuse_if_taken(person: str, probe: Probe, palms: Palms, false_accept_rate: float) -> None:
    count = palms.count(probe.capture.modality)
    others = [pair for pair in compare(probe, palms, threshold(false_accept_rate, count)) if pair[0].person != person]
    verdict = decide(probe.capture, others, false_accept_rate, count)
    if verdict.reason in (Reason.MATCH, Reason.AMBIGUOUS):
        raise Refusal(Reason.ALREADY_ENROLLED, verdict.person or "")
