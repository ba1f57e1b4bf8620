"""Recognition as a door needs it: whatever goes wrong comes back as a reason, never as an exception."""

import logging

from edge.core.errors import Refusal, StoreFault
from edge.core.reasons import Fault, Reason
from edge.door.presentation import CapturedSample
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching import cascade
from edge.recognition.matching.cascade import Verdict
from edge.recognition.matching.finalists import Palms
from edge.recognition.matching.hand_in_view import is_same_hand
from firmware_bridge.frame import Frame

Acquisition = CapturedSample[Capture] | Reason  # a usable palm, or why the frame has none

log = logging.getLogger(__name__)


def acquire_sample(frame: Frame) -> Acquisition:
    try:
        capture = acquire(frame)
    except Exception as error:
        return reason_of(error)
    return CapturedSample(capture, capture.quality, frame.captured_ns / 1e9)


def match(capture: Capture, palms: Palms, false_accept_rate: float) -> Verdict:
    try:
        return cascade.identify(capture, palms, false_accept_rate)
    except Exception as error:
        return Verdict(reason_of(error))


def is_next_hand(earlier: Capture, later: Capture) -> bool:
    try:
        return not is_same_hand(earlier, later)
    except Exception as error:
        reason_of(error)
        return False


def advice(acquired: Acquisition) -> Reason | None:
    return acquired if isinstance(acquired, Reason) else None


def reason_of(error: Exception) -> Reason:
    if isinstance(error, Refusal):
        return error.reason
    log.error("Recognition failed: %s: %s", type(error).__name__, error)
    return error.reason if isinstance(error, StoreFault) else Fault.ERROR
