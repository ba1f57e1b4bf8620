"""Telling a hand that stays in view from the next one. It opens nothing, so a glance is enough."""

from edge.recognition.capture import Capture
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.threshold import PROMISING


def is_same_hand(earlier: Capture, later: Capture) -> bool:
    if earlier.modality is not later.modality:
        return False
    (glance,) = Probe(later, None).glance([Probe(earlier, None).template()])
    return glance.alignment.score >= PROMISING
