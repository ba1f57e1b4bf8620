"""The hours in which the door stays unlocked. Lockdown, an untrusted clock or any doubt keeps it locked."""

import logging
import math

from edge.core.event import EventType
from edge.core.reasons import Denial, Fault, Reason, Unlocking
from edge.door.access import in_hours
from edge.terminal.terminal import Terminal

CHECK_SECONDS = 0.5

log = logging.getLogger(__name__)


class UnlockedHours:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._schedule = terminal.config.door.schedule
        self._are_on = False
        self._checked = -math.inf

    def are_on(self, now: float) -> bool:
        """They begin only once their event is logged, and end whether or not that can be."""
        if self._schedule and now - self._checked >= CHECK_SECONDS:
            self._checked = now
            if reason := self._reason_to_lock():
                self.end(reason)
            elif not self._are_on:
                is_logged = self._terminal.recorder.record(EventType.UNLOCK, Unlocking.UNLOCKED_HOURS) is not None
                self._are_on = is_logged
                if is_logged and (reason := self._reason_to_lock()):  # the wait for the store can be long
                    self.end(reason)
        return self._are_on

    def end(self, reason: Reason = Unlocking.UNLOCKED_HOURS) -> None:
        if self._are_on:
            self._are_on = False
            self._terminal.recorder.record(EventType.RELOCK, reason)

    def _reason_to_lock(self) -> Reason | None:
        store, stamp = self._terminal.store, self._terminal.clock.stamp()
        try:
            reasons = {
                Denial.LOCKDOWN: store.is_locked_down(),
                Fault.SYNC_STALE: self._terminal.has_lost_hub(),
                Denial.CLOCK_UNTRUSTED: not stamp.clock_trusted,
                Unlocking.UNLOCKED_HOURS: not in_hours(self._schedule, store.site.get(), stamp.time),
            }
        except Exception as error:
            if self._are_on:
                log.error("The unlocked hours cannot be checked, so the door locks: %s", error)
            return Fault.ERROR
        return next((reason for reason, applies in reasons.items() if applies), None)
