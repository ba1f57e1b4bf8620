"""From a stream of frames to one decision for each hand."""

import time
from collections.abc import Callable

from edge.core.event import EventType
from edge.core.reasons import Advice, Denial, Fault, Matching, Reason
from edge.door.presence import Change, Presence
from edge.door.presentation import CapturedSample, Presentation
from edge.door.slowdown import Slowdown
from edge.recognition.capture import Capture
from edge.recognition.matching.cascade import Verdict
from edge.terminal.recognition import Acquisition, advice
from edge.terminal.terminal import Terminal

# Trying again after these could turn a doubt into an accept.
FINAL = {
    Matching.MATCH,
    Matching.AMBIGUOUS,
    Matching.NOT_A_HAND,
    Fault.ERROR,
    Fault.STORE_DAMAGED,
    Fault.STORE_UNUSABLE,
}


class PresentationDecider:
    def __init__(self, terminal: Terminal, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.slowdown = Slowdown(terminal.config.door.slow_down_after)
        self.needs_adjusting = False  # the undecided hand has been given advice
        self._terminal = terminal
        self._now = monotonic
        self._presence = Presence()
        self._undecided: Presentation[Capture] | None = None

    def see(self, acquired: Acquisition) -> None:
        change = self._presence.see(self._now(), advice(acquired))
        if change is Change.ARRIVED:
            self._undecided = Presentation(self._now())
        if self._undecided is None:
            return
        if acquired is Fault.ERROR:
            self._decide(Verdict(Fault.ERROR))
            return
        self._undecided.see(acquired)
        self.needs_adjusting = self.needs_adjusting or advice(acquired) not in (None, Advice.NO_HAND)
        if change is Change.LEFT:
            self._undecided.end(self._now())
        self._advance(self._undecided)

    def interrupt(self, reason: Reason) -> None:
        """Deny the hand in view, if it is undecided."""
        if self._undecided is not None:
            self._decide(Verdict(reason))

    def lend_camera(self) -> None:
        """The frames go to an enrolment now. Whatever is in view when they come back must leave first."""
        self.interrupt(Denial.ENROLLING)
        self._presence = Presence(occupied=True)

    def _advance(self, presentation: Presentation[Capture]) -> None:
        is_slowed = self.slowdown.must_wait(self._now())
        if not is_slowed and (sample := presentation.attempt(self._now())):
            verdict = self._terminal.identify(sample)
            if verdict.reason is Matching.MATCH and not sample.is_fresh(self._now()):
                verdict = Verdict(Denial.STALE_FRAME)  # a slow match: a newer frame may still open the door
            if verdict.reason in FINAL:
                self._decide(verdict, sample)
                return
            presentation.failed(verdict.reason)
        if reason := presentation.denial(self._now()):
            self._decide(Verdict(Denial.SLOWED_DOWN if is_slowed else reason))

    def _decide(self, verdict: Verdict, sample: CapturedSample[Capture] | None = None) -> None:
        was_matched = self._undecided is not None and self._undecided.attempts > 0
        self._undecided, self.needs_adjusting = None, False
        event = self._terminal.decide(verdict, lambda: sample is not None and sample.is_fresh(self._now()))
        if event is not None and event.event_type is EventType.ACCEPT:
            self.slowdown.accepted()
        elif was_matched:
            self.slowdown.denied(self._now())
        if verdict.reason in (Fault.FIXED_PATTERN, Matching.MATCH):  # the next match clears the fault
            self._terminal.health.set_condition(Fault.FIXED_PATTERN, verdict.reason is Fault.FIXED_PATTERN)
