"""Recognition as a door needs it: whatever goes wrong comes back as a reason, never as an exception."""

import logging

from edge.core.errors import Refusal, StoreFault
from edge.core.reasons import Advice, Fault, Reason
from edge.door.presentation import CapturedSample
from edge.recognition.background import Background
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching import cascade
from edge.recognition.matching.cascade import Palms, Verdict
from edge.recognition.matching.hand_in_view import is_same_hand
from firmware_bridge.frame import Frame

Acquisition = CapturedSample[Capture] | Reason  # a usable palm, or why the frame has none

log = logging.getLogger(__name__)


def acquire_sample(frame: Frame) -> Acquisition:
    try:
        capture = acquire(frame)
    except Exception as error:
        return _reason(error)
    return CapturedSample(capture, capture.quality, frame.captured_ns / 1e9)


def acquire_live(frame: Frame, background: Background, now: float) -> Acquisition:
    """`acquire_sample`, for the frames of one fixed camera: its empty scene is not searched."""
    try:
        if background.is_all_of(frame, now):
            return Advice.NO_HAND
        acquired = acquire_sample(frame)
        background.learn(frame, now, advice(acquired))
    except Exception as error:
        return _reason(error)
    return Advice.NO_HAND if background.explains(advice(acquired)) else acquired


def match(capture: Capture, palms: Palms, false_accept_rate: float) -> Verdict:
    try:
        return cascade.identify(capture, palms, false_accept_rate)
    except Exception as error:
        return Verdict(_reason(error))


def is_next_hand(earlier: Capture, later: Capture) -> bool:
    try:
        return not is_same_hand(earlier, later)
    except Exception as error:
        _reason(error)
        return False


def advice(acquired: Acquisition) -> Reason | None:
    return acquired if isinstance(acquired, Reason) else None


def _reason(error: Exception) -> Reason:
    if isinstance(error, Refusal):
        return error.reason
    log.error("Recognition failed: %s: %s", type(error).__name__, error)
    return error.reason if isinstance(error, StoreFault) else Fault.ERROR
