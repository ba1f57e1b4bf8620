"""The wall clock, and whether it can be believed. No timeout uses it."""

import ctypes
from datetime import UTC, datetime

from edge.core.event import Stamp

_TIMEX_BYTES = 512  # more than any `struct timex`. All zeros asks the kernel to change nothing
_SYNCHRONISED = range(5)  # TIME_OK to TIME_WAIT; 5 is TIME_ERROR, and -1 a call that was not allowed

_libc = ctypes.CDLL(None)


def kernel_clock_state() -> int:
    return int(_libc.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)))


class Clock:
    """Once the kernel has reported NTP sync the clock stays trusted, since it runs on through an outage."""

    def __init__(self, terminal: str, *, replay: bool = False) -> None:
        self._terminal = terminal
        self._replay = replay
        self._trusted = False

    def stamp(self) -> Stamp:
        self._trusted = self._trusted or kernel_clock_state() in _SYNCHRONISED
        return Stamp(self._terminal, datetime.now(UTC), self._trusted, self._replay)
