"""Makes guessing slow. Times are monotonic seconds, passed in.

Invariant: no wait is longer than its limit, and a hand shown during one does not lengthen it. So nobody can
keep the members out without staying at the camera.
"""

import math

from edge.core import limits


class Slowdown:
    """From the `after`-th denial in a row, each one is followed by a wait twice as long as the last."""

    def __init__(self, after: int) -> None:
        self._after = after
        self._denials = 0
        self._wait = 0.0
        self._last_denial = -math.inf

    def denied(self, now: float) -> None:
        if now - self._last_denial >= limits.SLOWDOWN_QUIET_SECONDS:
            self.accepted()
        self._denials, self._last_denial = self._denials + 1, now
        if self._denials >= self._after:
            self._wait = min(2 * self._wait or limits.SLOWDOWN_FIRST_SECONDS, limits.SLOWDOWN_LONGEST_SECONDS)

    def accepted(self) -> None:
        self._denials, self._wait = 0, 0.0

    def must_wait(self, now: float) -> bool:
        return now < self._last_denial + self._wait

    def is_alarmed(self, now: float) -> bool:
        return self._wait > 0 and now - self._last_denial < limits.SLOWDOWN_QUIET_SECONDS
