"""What the door would decide for a palm, without opening it or logging anything."""

from dataclasses import dataclass

from edge.core.event import Stamp
from edge.core.reasons import Matching, Reason
from edge.gallery.gallery import Gallery
from edge.recognition.capture import Capture
from edge.recognition.matching import cascade
from edge.terminal.admission import judge

SCORE_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Identification:
    reason: Reason
    person: str | None = None  # only on an accept
    score: float | None = None


def identify(capture: Capture, gallery: Gallery, stamp: Stamp, false_accept_rate: float) -> Identification:
    verdict = cascade.identify(capture, gallery, false_accept_rate)
    reason = verdict.reason
    if reason is Matching.MATCH and verdict.person is not None and verdict.palm is not None:
        reason = judge(gallery.store, stamp, verdict.person, verdict.palm)
    score = None if verdict.score is None else round(float(verdict.score), SCORE_DIGITS)
    return Identification(reason, verdict.person if reason is Matching.MATCH else None, score)
