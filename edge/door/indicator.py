"""What the two LEDs and the buzzer say. Times are monotonic seconds, passed in."""

import math
from dataclasses import dataclass
from enum import Enum

BEAT_SECONDS = 0.1
VERDICT_SECONDS = 1.5


@dataclass(frozen=True, slots=True)
class Pattern:
    """A character a beat, with `#` for on. The lights repeat, and the sound plays once."""

    green: str
    red: str
    sound: str = ""


class Signal(Enum):
    LOCKED = Pattern(".", "#")
    UNLOCKED = Pattern("#", ".")
    ACCEPTED = Pattern("#", ".", "###")
    DENIED = Pattern(".", "#.", "#.#.#")
    ADJUST = Pattern("##..", "##..", "#")
    ENROLLING = Pattern("#####.....", ".....#####", "##..##")
    OUT_OF_ORDER = Pattern(".", "#.#.................", "##########")


class Indicator:
    def __init__(self) -> None:
        self._signal = Signal.LOCKED
        self._began = 0.0
        self._verdict_ends = -math.inf

    def announce(self, now: float, verdict: Signal) -> None:
        """It interrupts whatever is showing."""
        self._signal, self._began, self._verdict_ends = verdict, now, now + VERDICT_SECONDS

    def outputs(self, now: float, standing: Signal) -> dict[str, bool]:
        """Which are on now. `standing` shows whenever no verdict does."""
        if now >= self._verdict_ends and standing is not self._signal:
            self._signal, self._began = standing, now
        pattern, beat = self._signal.value, int((now - self._began) / BEAT_SECONDS)
        return {
            "green_led": pattern.green[beat % len(pattern.green)] == "#",
            "red_led": pattern.red[beat % len(pattern.red)] == "#",
            "buzzer": pattern.sound[beat : beat + 1] == "#",
        }
