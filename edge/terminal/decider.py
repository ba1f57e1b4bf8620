"""From a stream of frames and cards to one decision for each hand, and one for each card.

Invariants: a card serves one decision, within `CARD_PALM_SECONDS`. Once a presentation has shown a picture in place of
a hand it cannot open the door, and it is denied no sooner than a stranger's, so that a forger learns nothing.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType
from edge.core.limits import CARD_PALM_SECONDS
from edge.core.reasons import Advice, Denial, Fault, Matching, Reason
from edge.door.forgery_alarm import ForgeryAlarm
from edge.door.presence import Change, Presence
from edge.door.presentation import FRESH_SECONDS, CapturedSample, Presentation
from edge.door.slowdown import Slowdown
from edge.recognition.capture import Capture
from edge.recognition.matching.cascade import Verdict
from edge.terminal.recognition import Acquisition, advice, is_next_hand
from edge.terminal.scene import Progress
from edge.terminal.terminal import Terminal
from firmware_bridge.door_io.card_reader import CardRead

# Trying again after these could turn a doubt into an accept.
FINAL = {Matching.MATCH, Matching.AMBIGUOUS, Fault.ERROR, Fault.STORE_DAMAGED, Fault.STORE_UNUSABLE}
COMBINED_FRAMES = 6  # the latest grainy ones, besides the frame that is tried
LOOK_SECONDS = 0.2  # between looks at whether another hand has taken a decided one's place
SEARCH_SECONDS = 0.1  # between searches for a palm that holds still while it waits for its next attempt


class Claim(NamedTuple):
    """A card that waits for its holder's palm."""

    person: str
    card: str
    ends: float


class Decided(NamedTuple):
    """A hand that has had its decision, and may still be in view."""

    capture: Capture | None  # as it was last seen, if it ever showed a palm
    person: str | None  # whom it matched
    next_look: float


class PresentationDecider:
    def __init__(self, terminal: Terminal, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.slowdown = Slowdown(terminal.config.door.slow_down_after)
        self.forgeries = ForgeryAlarm()
        self.needs_adjusting = False  # the undecided hand has been given advice
        self._terminal = terminal
        self._now = monotonic
        self._needs_card = terminal.config.door.needs == "card+palm"
        self._presence = Presence()
        self._undecided: Presentation[Capture] | None = None
        self._forged: Verdict | None = None  # of the undecided presentation
        self._claim: Claim | None = None
        self._decided: Decided | None = None
        self._decision: Reason | None = None  # the last
        self._seen: Capture | None = None  # the undecided presentation's latest
        self._tried: Capture | None = None  # the same, of those that were matched
        self._grainy: deque[Capture] = deque(maxlen=COMBINED_FRAMES)  # of the undecided presentation

    @property
    def wants_a_palm(self) -> bool:
        """Whether a palm in the next frame could be tried."""
        return (self._undecided is not None or not self._presence.occupied) and self._bar() is None

    @property
    def progress(self) -> Progress:
        """Grainy frames are all wanted, since they are combined."""
        if self._undecided is None:
            return Progress(LOOK_SECONDS, self._decision) if self._presence.occupied else Progress()
        return Progress(SEARCH_SECONDS) if self._undecided.attempts and not self._grainy else Progress()

    @property
    def awaits_palm(self) -> bool:
        return self._claim is not None

    def see(self, acquired: Acquisition, unlit: Capture | None = None) -> None:
        """`unlit` is the frame's palm if the lamps did not light for it."""
        capture = acquired.capture if isinstance(acquired, CapturedSample) else unlit
        change = self._presence.see(self._now(), advice(acquired))
        if change is Change.ARRIVED:
            self._undecided, self._decided = Presentation(self._now()), None
        if self._undecided is None:
            self._look_for_next(capture)
            return
        if isinstance(acquired, Fault):
            self._decide(Verdict(acquired))
            return
        self._undecided.see(acquired)
        self._seen = capture or self._seen
        if isinstance(acquired, CapturedSample) and acquired.capture.is_grainy:
            self._grainy.append(acquired.capture)
        self.needs_adjusting = self.needs_adjusting or advice(acquired) not in (None, Advice.NO_HAND, Advice.HOLD_STILL)
        if change is Change.LEFT:
            self._undecided.end(self._now())
        self._advance(self._undecided)

    def see_card(self, read: CardRead) -> None:
        """It takes the place of any card before it. Guessing at cards is slowed as guessing at palms is."""
        self._claim = None
        if self.slowdown.must_wait(self._now()):
            self._terminal.decide(Verdict(Denial.SLOWED_DOWN))
            return
        people = self._terminal.store.people
        try:
            holders = people.holders(read.number) if read.number else []
            holder = people.get(holders[0]) if len(holders) == 1 else None
        except StoreFault as fault:
            self._terminal.decide(Verdict(fault.reason))
            return
        if holder is None or read.number is None:
            self._count(self._terminal.decide(Verdict(Denial.UNKNOWN_CARD)))
        elif self._needs_card and not holder.card_alone:
            self._claim = Claim(holder.id, read.number, read.time + CARD_PALM_SECONDS)
        else:
            verdict = Verdict(Matching.MATCH, holder.id)
            self._count(self._terminal.decide(verdict, lambda: self._now() - read.time <= FRESH_SECONDS, read.number))

    def forget_old_card(self) -> None:
        if self._claim and self._now() > self._claim.ends:
            claim, self._claim = self._claim, None
            self._terminal.recorder.record(EventType.DENY, Denial.PALM_NEEDED, claim.person)

    def interrupt(self, reason: Reason) -> None:
        """Deny the hand in view, if it is undecided."""
        if self._undecided is not None:
            self._decide(Verdict(reason))

    def lend_camera(self) -> None:
        """The frames go to an enrolment now. Whatever is in view when they come back must leave first."""
        self.interrupt(Denial.ENROLLING)
        self._presence, self._decided, self._decision = Presence(occupied=True), None, Denial.ENROLLING

    def _look_for_next(self, capture: Capture | None) -> None:
        """Someone who follows closely leaves no empty scene between the two hands."""
        decided = self._decided
        if capture and decided and self._now() >= decided.next_look:
            if decided.capture is None or (capture is not decided.capture and is_next_hand(decided.capture, capture)):
                self._undecided = Presentation(self._now())
            self._decided = Decided(capture, decided.person, self._now() + LOOK_SECONDS)

    def _is_decided_already(self, verdict: Verdict) -> bool:
        """What seemed a next hand was the same one, turned or on its way out."""
        if self._decided is None or self._undecided is None or isinstance(verdict.reason, Fault):
            return False
        if verdict.reason is Matching.MATCH:
            return verdict.person == self._decided.person
        excused = 1 if self._decided.person else 0  # attempts: only a member's hand earns one that is not counted
        return self._undecided.attempts <= excused and verdict.reason in (Matching.UNKNOWN_PALM, *Advice)

    def _bar(self) -> Reason | None:
        """Why no palm is compared now."""
        if self.slowdown.must_wait(self._now()):
            return Denial.SLOWED_DOWN
        return Denial.NO_CARD if self._needs_card and (not self._claim or self._now() > self._claim.ends) else None

    def _advance(self, presentation: Presentation[Capture]) -> None:
        bar = self._bar()
        if bar is None and (sample := presentation.attempt(self._now())):
            self._tried = sample.capture
            neighbours = tuple(each for each in self._grainy if each is not self._tried)
            if neighbours:
                sample = replace(sample, capture=replace(sample.capture, neighbours=neighbours))
            verdict = self._forged or self._terminal.identify(sample, self._claim.person if self._claim else None)
            if verdict.reason is Matching.MATCH and not sample.is_fresh(self._now()):
                verdict = Verdict(Denial.STALE_FRAME)  # a slow match: a newer frame may still open the door
            if verdict.reason in FINAL:
                self._decide(verdict, sample)
                return
            self._forged = verdict if verdict.reason is Matching.NOT_A_HAND else None
            presentation.failed(verdict.reason)
        if reason := presentation.denial(self._now()):
            self._decide(Verdict(bar or reason))

    def _decide(self, verdict: Verdict, sample: CapturedSample[Capture] | None = None) -> None:
        was_matched = self._undecided is not None and self._undecided.attempts > 0
        verdict, card = self._forged or verdict, self._claim.card if self._claim else None
        is_repeat = self._is_decided_already(verdict)
        capture = self._tried or self._seen
        is_known = capture or isinstance(verdict.reason, Advice)
        self._decided = Decided(capture, verdict.person, self._now()) if is_known else None
        self._undecided = self._forged = self._tried = self._seen = None
        self._decision, self.needs_adjusting = verdict.reason, False
        self._grainy.clear()
        if is_repeat:
            return
        event = self._terminal.decide(verdict, lambda: sample is not None and sample.is_fresh(self._now()), card)
        if was_matched:
            self._claim = None
            self._count(event)
        if verdict.reason is Matching.NOT_A_HAND:
            self.forgeries.refused(self._now())
        if verdict.reason in (Fault.FIXED_PATTERN, Matching.MATCH):  # the next match clears the fault
            self._terminal.health.set_condition(Fault.FIXED_PATTERN, verdict.reason is Fault.FIXED_PATTERN)

    def _count(self, event: Event | None) -> None:
        if event is not None and event.event_type is EventType.ACCEPT:
            self.slowdown.accepted()
        else:
            self.slowdown.denied(self._now())
