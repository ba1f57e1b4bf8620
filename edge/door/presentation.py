"""One visit of one hand: which of its frames are matched, and when it is denied.

Invariants: at most `ATTEMPTS_A_PRESENTATION` frames are handed out, each once; none is handed out stale; and a denial
falls due no later than `PATIENCE_SECONDS` after the arrival. Times are monotonic seconds, passed in.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Generic, TypeVar

from edge.core.limits import ATTEMPTS_A_PRESENTATION
from edge.core.reasons import Advice, Reason

ATTEMPT_GAP_SECONDS = 0.5  # spreads the attempts out, so that a hand still moving in does not use them up
PATIENCE_SECONDS = 5.0
FRESH_SECONDS = 2.0  # a frame older than this opens nothing

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class CapturedSample(Generic[T]):
    """A usable frame."""

    capture: T
    quality: float
    taken: float

    def is_fresh(self, now: float) -> bool:
        return 0 <= now - self.taken <= FRESH_SECONDS


class Presentation(Generic[T]):
    """The first usable frame is tried at once. After that, the best frame of each gap is tried."""

    def __init__(self, arrived: float) -> None:
        self.attempts = 0
        self._deadline = arrived + PATIENCE_SECONDS
        self._next_attempt = arrived
        self._last: CapturedSample[T] | None = None
        self._best: CapturedSample[T] | None = None
        self._advice: Counter[Reason] = Counter()
        self._failures: Counter[Reason] = Counter()

    def see(self, acquired: CapturedSample[T] | Reason) -> None:
        """Take in a usable frame, or the reason why a frame was not usable. The same frame again counts for nothing."""
        if acquired is self._last:
            return
        if isinstance(acquired, CapturedSample):
            self._last = acquired
            if self._best is None or acquired.quality >= self._best.quality or not self._best.is_fresh(acquired.taken):
                self._best = acquired
        elif acquired is not Advice.NO_HAND:
            self._advice[acquired] += 1

    def end(self, now: float) -> None:
        """No more frames will come. The best one not yet tried still gets its turn."""
        self._deadline = min(self._deadline, now)

    def attempt(self, now: float) -> CapturedSample[T] | None:
        """The frame to match now, if one is due. Report a mismatch with `failed`."""
        if self.attempts == ATTEMPTS_A_PRESENTATION or now < min(self._next_attempt, self._deadline):
            return None
        sample, self._best = self._best, None
        if sample is None or not sample.is_fresh(now):
            return None
        self.attempts += 1
        self._next_attempt = now + ATTEMPT_GAP_SECONDS
        return sample

    def failed(self, reason: Reason) -> None:
        self._failures[reason] += 1

    def denial(self, now: float) -> Reason | None:
        """The reason to deny, once attempts or time have run out: what the matcher said, else the usual advice."""
        if self.attempts < ATTEMPTS_A_PRESENTATION and now < self._deadline:
            return None
        reasons = self._failures or self._advice
        return reasons.most_common(1)[0][0] if reasons else Advice.NO_PALM
