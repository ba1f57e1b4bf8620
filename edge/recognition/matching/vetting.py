"""What a palm must pass before it joins the gallery."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

from edge.core.errors import Refusal
from edge.core.reasons import Advice, Fault, Matching
from edge.recognition.capture import Capture
from edge.recognition.hand_check.check import check_hand, depth_palm
from edge.recognition.matching.cascade import UNMISTAKABLE, compare, decide
from edge.recognition.matching.finalists import Palms
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.probe import Comparison, Probe
from edge.recognition.matching.template import Template
from edge.recognition.matching.threshold import gallery_threshold, threshold

_Pair = tuple[int, int]  # of samples, by index
_Patterns = Callable[[str], FixedPattern | None]  # by camera


@dataclass(frozen=True, slots=True)
class Vetted:
    templates: list[Template]
    refused: dict[int, Refusal]  # by the capture's index
    depth_templates: list[Template]  # of the same palm, where its paired depth resolves creases

    @property
    def palms(self) -> list[list[Template]]:
        """What is stored: a palm for each modality."""
        return [templates for templates in (self.templates, self.depth_templates) if templates]


def vet_palm(person: str, captures: Sequence[Capture], palms: Palms, false_accept_rate: float) -> Vetted:
    """Templates of the good samples of one palm. Raises `Refusal` if the palm as a whole must stay out."""
    vetted, probes = vet_samples(captures, palms.pattern, false_accept_rate)
    for probe in probes:
        refuse_if_taken(person, probe, palms, false_accept_rate)
    return vetted


def vet_samples(
    captures: Sequence[Capture], pattern: _Patterns, false_accept_rate: float
) -> tuple[Vetted, list[Probe]]:
    """The part of `vet_palm` that needs no other palm. Each probe must still pass `refuse_if_taken`.

    Samples that agree only at the same place on the sensor show either a hand that kept still, or two hands behind
    one dirty window. They are not refused, but only one of them is kept: the rest add little, or add a stranger.
    """
    refused = {index: refusal for index, capture in enumerate(captures) if (refusal := unfit_to_enrol(capture))}
    probes = {
        index: Probe(capture, pattern(capture.camera)) for index, capture in enumerate(captures) if index not in refused
    }
    if not probes:
        raise refused.get(0, Refusal(Advice.NO_PALM))
    templates = {index: probe.template() for index, probe in probes.items()}
    needed = threshold(false_accept_rate, 1)
    pairs = _compare_samples(probes, templates, needed)
    agreeing = max(_groups(probes, [pair for pair, found in pairs if found.apparent >= needed]), key=len)
    if 2 * len(agreeing) <= len(probes):
        raise Refusal(Matching.SAMPLES_DISAGREE)
    refused |= {index: Refusal(Matching.SAMPLES_DISAGREE) for index in probes.keys() - agreeing}

    def merit(group: set[int]) -> tuple[int, float]:
        return len(group), max((found.apparent for pair, found in pairs if group.intersection(pair)), default=0)

    proven = _groups(probes, [pair for pair, found in pairs if found.score >= needed])
    kept = sorted(max((group for group in proven if group <= agreeing), key=merit))
    in_depth, depth_probes = _vet_depth([captures[index] for index in sorted(agreeing)], pattern, false_accept_rate)
    vetted = Vetted([templates[index] for index in kept], refused, in_depth)
    return vetted, [*(probes[index] for index in kept), *depth_probes]


def _vet_depth(
    captures: Sequence[Capture], pattern: _Patterns, false_accept_rate: float
) -> tuple[list[Template], list[Probe]]:
    """Of the paired depth. If that disagrees where the pictures agree, its detail is noise and not creases."""
    in_depth = [palm for capture in captures if (palm := depth_palm(capture)) and not palm.advice]
    if not in_depth:
        return [], []
    try:
        vetted, probes = vet_samples(in_depth, pattern, false_accept_rate)
    except Refusal as refusal:
        if refusal.reason is Matching.SAMPLES_DISAGREE:
            return [], []
        raise
    return vetted.templates, probes


def unfit_to_enrol(capture: Capture) -> Refusal | None:
    """What is wrong with one sample, taken alone."""
    if capture.advice:
        return Refusal(capture.advice)
    check = check_hand(capture)
    return Refusal(Matching.NOT_A_HAND, check.flaw) if check and check.flaw else None


def _compare_samples(
    probes: dict[int, Probe], templates: dict[int, Template], needed: float
) -> list[tuple[_Pair, Comparison]]:
    """Each sample with each other, but for those that matches already link."""
    pairs: list[tuple[_Pair, Comparison]] = []
    for one, other in permutations(probes, 2):
        proven = _groups(probes, [pair for pair, found in pairs if found.score >= needed])
        if not any({one, other} <= group for group in proven):
            pairs.append(((one, other), probes[one].compare([templates[other]], needed)))
    return pairs


def _groups(samples: Iterable[int], links: Iterable[_Pair]) -> list[set[int]]:
    """For each sample in order, all that are linked to it, directly or through each other."""
    groups = {index: {index} for index in samples}
    for one, other in links:
        joined = groups[one] | groups[other]
        groups |= dict.fromkeys(joined, joined)
    return list(groups.values())


def refuse_if_taken(person: str, probe: Probe, palms: Palms, false_accept_rate: float) -> None:
    """A palm that plainly seems to be someone else's stays out even if a fixed pattern could be the cause."""
    count = palms.count(probe.capture.modality)
    needed = gallery_threshold(false_accept_rate, count)
    others = [pair for pair in compare(probe, palms, needed) if pair[0].person != person]
    verdict = decide(probe.capture, others, false_accept_rate, count)
    if verdict.reason in (Matching.MATCH, Matching.AMBIGUOUS):
        raise Refusal(Matching.ALREADY_ENROLLED, verdict.person or "")
    if any(found.apparent >= needed + UNMISTAKABLE for _, found in others):
        raise Refusal(Fault.FIXED_PATTERN, "or this palm belongs to someone else")
