"""When the lock is released. Times are monotonic seconds, passed in.

Invariants: a lock is born locked, and every release ends at a deadline unless it is renewed.
"""

import math


class Lock:
    def __init__(self, pulse_seconds: float) -> None:
        self._pulse_seconds = pulse_seconds
        self._pulse_ends = self._hold_ends = -math.inf

    def pulse(self, now: float) -> None:
        self._pulse_ends = now + self._pulse_seconds

    def end_pulse(self) -> None:
        self._pulse_ends = -math.inf

    def hold_until(self, deadline: float) -> None:
        """Stay released for unlocked hours. A deadline in the past ends the hold."""
        self._hold_ends = deadline

    def is_held(self, now: float) -> bool:
        return now < self._hold_ends

    def is_released(self, now: float) -> bool:
        return now < self._pulse_ends or self.is_held(now)
