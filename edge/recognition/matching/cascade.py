"""Who a palm belongs to: the scan narrows the gallery, the published method ranks, and the verifier decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from edge.core.errors import Refusal
from edge.core.reasons import Fault, Matching, Reason
from edge.recognition.capture import Capture, in_even_light
from edge.recognition.hand_check.check import check_hand, depth_palm
from edge.recognition.marks import LEAST_MARKED, marked_share
from edge.recognition.matching.combining import combined
from edge.recognition.matching.finalists import FINALISTS_BY_SCAN, SHORTLIST, Finalists, Palm, Palms, finalists
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.probe import Comparison, Probe, RoiView
from edge.recognition.matching.threshold import PROMISING, gallery_threshold, threshold
from firmware_bridge.frame import Modality

UNMISTAKABLE = 0.1  # over the threshold: more than the whole spread of strangers' scores
CHANCE_DISCOUNT = 0.04  # the fixed-pattern discount may take this much from a palm behind a clean window
SECOND_SEARCH_SHARE = 0.1  # of the false-accept rate

_LEAD_WEIGHT = 1 / 3  # of the favourite's lead in the scan, which counts towards a promising glance
_DECISIVE = (Matching.MATCH, Matching.AMBIGUOUS)

ProbeMaker = Callable[[Capture, FixedPattern | None], Probe]  # by which several galleries can share one


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    person: str | None = None  # set only with `Matching.MATCH`
    palm: int | None = None
    score: float | None = None  # the best, or None with nobody to compare
    compared: Sequence[tuple[Palm, Comparison]] = ()  # best first
    pictured: str | None = None  # whose picture it was; set only with `Matching.NOT_A_HAND`


def identify(capture: Capture, palms: Palms, false_accept_rate: float, probe_of: ProbeMaker = Probe) -> Verdict:
    """A match stands only if whatever shape the frame brought is that of a hand, and of that person's."""
    capture, verdict = _match(capture, palms, false_accept_rate, probe_of)
    if verdict.reason is Matching.MATCH and not _is_their_hand(capture, verdict, palms, false_accept_rate):
        return replace(verdict, reason=Matching.NOT_A_HAND, person=None, palm=None, pictured=verdict.person)
    return verdict


def _is_their_hand(capture: Capture, verdict: Verdict, palms: Palms, false_accept_rate: float) -> bool:
    if not (capture.depth or capture.lamps):
        return True
    look = next(comparison.look for palm, comparison in verdict.compared if palm.id == verdict.palm)
    check = look and check_hand(capture, look.matched())
    if not check or check.flaw:
        return False
    try:
        in_depth = depth_palm(capture) if palms.count(Modality.DEPTH) else None
    except Refusal:
        return False
    return in_depth is None or _search(in_depth, palms, false_accept_rate).person == verdict.person


def _match(capture: Capture, palms: Palms, false_accept_rate: float, probe_of: ProbeMaker) -> tuple[Capture, Verdict]:
    """The verdict, with the capture that earned it.

    An image that matches nobody is searched once more if its noise, uneven light, glare or marks can be lessened.
    That is another chance for a stranger, so the two searches share the rate.
    """
    if capture.modality is Modality.DEPTH:
        return capture, _search(capture, palms, false_accept_rate, probe_of)
    verdict = _search(capture, palms, (1 - SECOND_SEARCH_SHARE) * false_accept_rate, probe_of)
    if verdict.reason in _DECISIVE or not verdict.compared:
        return capture, verdict
    better = combined(capture) or capture
    better = in_even_light(better) or better
    roi = capture.relief.roi
    if better is not capture or marked_share(roi) + (roi.skin & ~roi.usable).mean() > LEAST_MARKED:
        second = _search(better, palms, SECOND_SEARCH_SHARE * false_accept_rate, partial(Probe, without_marks=True))
        if second.reason in _DECISIVE:
            return better, second
    return capture, verdict


def _search(capture: Capture, palms: Palms, false_accept_rate: float, probe_of: ProbeMaker = Probe) -> Verdict:
    count = palms.count(capture.modality)
    probe = probe_of(capture, palms.pattern(capture.camera))
    compared = compare(probe, palms, gallery_threshold(false_accept_rate, count))
    return decide(capture, compared, false_accept_rate, count)


def decide(
    capture: Capture, compared: Sequence[tuple[Palm, Comparison]], false_accept_rate: float, count: int
) -> Verdict:
    """The verdict on comparisons, best first, with a gallery of `count` palms.

    A member whose hand lies just where it lay at enrolment loses most of the score to the fixed-pattern discount.
    But a pattern strong enough to explain that would make every palm that carries it seem to match. So where one
    person alone seems to, a stranger had one chance and not `count`, and the threshold for one palm applies.
    """
    needed = gallery_threshold(false_accept_rate, count)
    suspects = {palm.person for palm, comparison in compared if comparison.apparent >= needed}
    if len(suspects) == 1 and any(comparison.apparent >= needed + UNMISTAKABLE for _, comparison in compared):
        needed = threshold(false_accept_rate, 1)
    score = compared[0][1].score if compared else None
    matches = [(palm, found.score) for palm, found in compared if palm.person in suspects and found.score >= needed]
    if len({palm.person for palm, _ in matches}) == 1:
        palm, score = matches[0]
        return Verdict(Matching.MATCH, palm.person, palm.id, score, compared)
    if matches:
        return Verdict(Matching.AMBIGUOUS, score=score, compared=compared)
    if any(palm.person in suspects and found.apparent > found.score + CHANCE_DISCOUNT for palm, found in compared):
        return Verdict(Fault.FIXED_PATTERN, score=score, compared=compared)
    return Verdict(capture.advice or Matching.UNKNOWN_PALM, score=score, compared=compared)


def compare(probe: Probe, palms: Palms, needed: float) -> list[tuple[Palm, Comparison]]:
    """The finalists with their scores, best first. Further placements of the RoI are tried until one matches."""
    compared: list[tuple[Palm, Comparison]] = []
    for placement in probe.hand.placements:
        view = probe.at(placement)
        compared += verify(
            view, finalists(view, palms, SHORTLIST if probe.without_marks else FINALISTS_BY_SCAN), needed
        )
        if any(comparison.score >= needed for _, comparison in compared):
            break
    return sorted(compared, key=lambda pair: -pair[1].score)


def verify(view: RoiView, finalists: Finalists, needed: float) -> list[tuple[Palm, Comparison]]:
    """A glance at each palm's likeliest sample. Any palm that comes near gets the full work."""
    compared: list[tuple[Palm, Comparison]] = []
    glances = view.glance([palm.templates[0] for palm in finalists.palms]) if finalists.palms else []
    for palm, first in zip(finalists.palms, glances, strict=True):
        found = Comparison(first.alignment.score, first.alignment.score)
        if first.alignment.peak + (0 if compared else _LEAD_WEIGHT * finalists.lead) >= PROMISING:
            found = view.compare(palm.templates, needed, first)
        compared.append((palm, found))
    return compared
