"""A token bucket. Times are monotonic seconds, passed in."""

import math


class Allowance:
    """It starts full, and earns `a_second` up to `at_once`."""

    def __init__(self, at_once: float, a_second: float) -> None:
        self._at_once, self._a_second = at_once, a_second
        self._left, self._filled = 0.0, -math.inf

    def take(self, amount: float, now: float) -> bool:
        self._left, self._filled = min(self._left + (now - self._filled) * self._a_second, self._at_once), now
        if is_allowed := amount <= self._left:
            self._left -= amount
        return is_allowed
