"""A lock with its exit button, door contact and tamper switch. Times are monotonic seconds, passed in.

Invariant: of the switches, only a press of the exit button releases the lock, for one pulse. A button that is down
from the start, or stays down, does nothing more.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from edge.core.hardware import DoorSettings
from edge.core.reasons import Alarm
from edge.door.lock import Lock
from edge.door.switch import Switch

LATCH_SECONDS = 1.0  # a door that was already moving, or bounces, when it locked is not forced


@dataclass(frozen=True, slots=True)
class DoorState:
    is_released: bool = False
    is_open: bool | None = None  # None without a contact
    alarms: frozenset[Alarm] = frozenset()
    is_exit: bool = False  # the exit button was pressed at this very reading


class Door:
    def __init__(self, settings: DoorSettings) -> None:
        self.lock = Lock(settings.pulse_seconds)
        self._settings = settings
        self._button, self._contact, self._case = Switch(), Switch(), Switch()
        self._opened_in_pulse = False
        self._last_released = -math.inf
        self._held_open_at: float | None = None
        self._alarms: set[Alarm] = set()  # those that last until the door is shut

    def admit(self, now: float) -> None:
        """If the door is still open from the last person, its closing does not take this pulse away."""
        self.lock.pulse(now)
        self._opened_in_pulse = False

    def sense(self, now: float, closed: Mapping[str, bool]) -> DoorState:
        """`closed` has each wired switch: a pressed `exit_button`, a shut door's `contact`, a shut case's `tamper`."""
        is_exit = self._button.has_changed(now, closed.get("exit_button")) and bool(self._button.is_closed)
        if is_exit:
            self.admit(now)
        if self.lock.is_released(now):
            self._last_released = now
        if self._contact.has_changed(now, closed.get("contact")):
            self._move(now)
        is_open = None if self._contact.is_closed is None else not self._contact.is_closed
        self._time_opening(now, bool(is_open))
        self._case.has_changed(now, closed.get("tamper"))
        alarms = self._alarms | ({Alarm.TAMPER} if self._case.is_closed is False else set())
        return DoorState(self.lock.is_released(now), is_open, frozenset(alarms), is_exit)

    def _move(self, now: float) -> None:
        if self._contact.is_closed:
            self._alarms.clear()
            if self._opened_in_pulse and self._settings.relock_on_close:
                self.lock.end_pulse()
            return
        self._opened_in_pulse = self.lock.is_released(now)
        if self._settings.relay is not None and now - self._last_released > LATCH_SECONDS:  # else another locks it
            self._alarms.add(Alarm.FORCED_OPEN)

    def _time_opening(self, now: float, is_open: bool) -> None:
        if not is_open or self.lock.is_held(now):
            self._held_open_at = None
        elif self._held_open_at is None:
            self._held_open_at = now + self._settings.held_open_seconds
        elif now >= self._held_open_at:
            self._alarms.add(Alarm.HELD_OPEN)
