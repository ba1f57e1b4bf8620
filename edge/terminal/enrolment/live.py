"""Enrolling one palm at the camera. It knows no socket, and time is passed in.

Invariants: a hand in view at the start does not count; each sample comes from its own presentation, and all
must agree; and nothing is stored until one more presentation has matched them, in time and uncancelled.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge.core.config import Config
from edge.core.errors import PalmgateError, Refusal
from edge.core.reasons import Advice, Fault, Matching, Reason
from edge.door.presence import Change, Presence
from edge.door.presentation import CapturedSample, Presentation
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.enrolment_batch import EnrolmentBatch
from edge.gallery.gallery import Gallery
from edge.gallery.people_service import NoSuchPerson, PeopleService
from edge.gallery.person_change import PersonChange
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.finalists import Palm
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.template import Template
from edge.recognition.matching.vetting import Vetted, vet_palm
from edge.terminal.recognition import Acquisition, advice
from edge.terminal.requests import EnrolRequest, Requester, RequestProgress, Step
from firmware_bridge.frame import Modality

SAMPLES = 3
SETTLE_SECONDS = 0.5  # a sample is the best frame of this long, from the first that is good enough
TIME_LIMIT_SECONDS = 60.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _NewPalm:
    """The new palm alone, at the threshold that it will face. The person's other palms must not vouch for it."""

    gallery: Gallery
    palms: Sequence[Palm]  # one for each modality

    def count(self, modality: Modality) -> int:
        return self.gallery.count(modality) + len(self._own(modality))

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        return self._own(modality)

    def _own(self, modality: Modality) -> list[Palm]:
        return [palm for palm in self.palms if palm.templates[0].modality is modality]

    def pattern(self, camera: str) -> FixedPattern | None:
        return self.gallery.pattern(camera)


class LiveEnrolment:
    def __init__(
        self,
        request: EnrolRequest,
        requester: Requester,
        gallery: Gallery,
        config: Config,
        now: float,
        hand_over: Callable[[Sequence[Template], Sequence[Template]], None] | None = None,
    ) -> None:
        """With `hand_over`, the palm goes there in place of the gallery, and the requester is told no more."""
        self._hand_over = hand_over
        self.done = False
        self._request = request
        self._requester = requester
        self._gallery = gallery
        self._config = config
        self._deadline = now + TIME_LIMIT_SECONDS
        self._presence = Presence(occupied=True)
        self._is_wanted = False  # the hand in view arrived after a prompt, and has not given its sample yet
        self._candidates: list[CapturedSample[Capture]] = []
        self._samples: list[Capture] = []
        self._vetted = Vetted([], {}, [])
        self._check: Presentation[Capture] | None = None
        self._last_told: RequestProgress | None = None
        self._planned: list[PersonChange] = []
        try:
            self._planned += [] if hand_over else [self._plan()]
        except (NoSuchPerson, PalmgateError) as error:
            self.fail(str(error))
        self._tell("prompt", "Keep all hands away from the camera.")

    @property
    def wants_a_palm(self) -> bool:
        return self._is_wanted or not self._presence.occupied

    def see(self, now: float, acquired: Acquisition | None) -> None:
        """Take in a frame, or None if there was none."""
        if self._requester.has_cancelled():
            self.fail("it was cancelled")
        elif now >= self._deadline:
            self.fail(f"it was not finished within {TIME_LIMIT_SECONDS:.0f} s")
        elif acquired is not None:
            try:
                self._follow(now, acquired)
            except Refusal as refusal:
                self.fail(f"{refusal.reason}: {refusal}")
            except Exception as error:  # the door must go on
                log.error("An enrolment failed: %s: %s", type(error).__name__, error)
                self.fail(str(error))

    def fail(self, why: str) -> None:
        self._tell("failed", why)

    def _plan(self) -> PersonChange:
        """It is made at the start, so that whatever is done to the person meanwhile is not undone."""
        planned = PeopleService(self._gallery.store, self._request.by).allowed(
            self._request.person, self._request.update
        )
        if self._request.must_exist and planned.before is None:
            raise NoSuchPerson(self._request.person)
        return planned

    def _follow(self, now: float, acquired: Acquisition) -> None:
        change = self._presence.see(now, advice(acquired))
        if change is Change.ARRIVED:
            self._is_wanted = True
            self._check = Presentation(now) if len(self._samples) == SAMPLES else None
        if self._is_wanted:
            flaw = acquired if isinstance(acquired, Reason) else acquired.capture.advice
            if flaw not in (None, Advice.NO_HAND):
                self._tell("advice", flaw.explanation)
            if self._check is None:
                self._sample(now, acquired, has_left=change is Change.LEFT)
            else:
                self._confirm(now, acquired, self._check, has_left=change is Change.LEFT)
        if change is Change.LEFT:
            self._is_wanted = False
            is_sample = len(self._samples) < SAMPLES
            purpose = f"sample {len(self._samples) + 1} of {SAMPLES}" if is_sample else "a last check"
            self._tell("prompt", f"Show your palm and hold it still: {purpose}.")

    def _sample(self, now: float, acquired: Acquisition, *, has_left: bool) -> None:
        if isinstance(acquired, CapturedSample) and acquired.capture.advice is None:
            self._candidates.append(acquired)
        if not self._candidates or not (has_left or now - self._candidates[0].taken >= SETTLE_SECONDS):
            return
        self._samples.append(max(self._candidates, key=lambda sample: sample.quality).capture)
        self._candidates.clear()
        others = EnrolmentBatch(self._gallery)
        vetted = vet_palm(self._request.person, self._samples, others, self._config.false_accept_rate)
        if vetted.refused:
            raise next(iter(vetted.refused.values()))
        self._vetted = vetted
        self._ask_to_leave("Got it.")

    def _confirm(self, now: float, acquired: Acquisition, check: Presentation[Capture], *, has_left: bool) -> None:
        check.see(acquired)
        if has_left:
            check.end(now)
        if sample := check.attempt(now):
            new_palm = _NewPalm(self._gallery, [Palm(0, self._request.person, each) for each in self._vetted.palms])
            verdict = identify(sample.capture, new_palm, self._config.false_accept_rate)
            if verdict.reason is Matching.MATCH:
                self._store()
                return
            if verdict.reason is Matching.NOT_A_HAND:
                raise Refusal(verdict.reason)
            check.failed(verdict.reason)
        reason = check.denial(now)
        if reason is Matching.UNKNOWN_PALM:
            raise Refusal(Matching.SAMPLES_DISAGREE, "the last check did not match them")
        if reason is Fault.FIXED_PATTERN:
            raise Refusal(reason)
        if reason is not None:
            self._ask_to_leave("That could not be used.")

    def _store(self) -> None:
        if self._hand_over is not None:
            self._hand_over(self._vetted.templates, self._vetted.depth_templates)
            self.done = True
            return
        candidate = Candidate(self._request.person, {f"sample {n}": each for n, each in enumerate(self._samples, 1)})
        store, by, rate = self._gallery.store, self._request.by, self._config.false_accept_rate
        enroller = Enroller(self._gallery, rate, replace=self._request.replace, by=by, planned=self._planned)
        with store.database.transaction():
            outcome = enroller.enrol(candidate)
            if outcome.change is None:
                raise outcome.refusal or Refusal(Fault.ERROR)
            if outcome.change.problems:
                raise PalmgateError("; ".join(outcome.change.problems))
            warnings = PeopleService(store, by, self._config).receipt([outcome.change]).warnings
            if self._requester.has_cancelled():  # the wait for the store can be long
                raise InterruptedError("it was cancelled")
        self._tell("enrolled", f"Enrolled {outcome.person} with {outcome.samples} samples.", *warnings)

    def _ask_to_leave(self, remark: str) -> None:
        self._is_wanted = False
        self._tell("prompt", f"{remark} Take your hand away.")

    def _tell(self, step: Step, text: str, *warnings: str) -> None:
        progress = RequestProgress(step, text, len(self._samples), warnings)
        if not self.done and progress != self._last_told:
            self.done, self._last_told = progress.is_last, progress
            self._requester.tell(progress)
