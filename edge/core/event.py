"""What happened at a door, as it is logged and published."""

from datetime import datetime
from enum import StrEnum

import msgspec

from edge.core.reasons import Reason


class EventType(StrEnum):
    ACCEPT = "accept"
    DENY = "deny"
    UNLOCK = "unlock"
    RELOCK = "relock"
    ALARM = "alarm"
    ALARM_CLEARED = "alarm_cleared"
    FAULT = "fault"
    FAULT_CLEARED = "fault_cleared"
    GAP = "gap"
    REFUSED = "refused"
    CHANGE = "change"
    RESTORED = "restored"


class Stamp(msgspec.Struct, frozen=True):
    """Where and when something happened. `time` has a time zone."""

    terminal: str
    time: datetime
    clock_trusted: bool
    replay: bool = False


class Event(msgspec.Struct, frozen=True):
    """One entry of a terminal's log. It carries no score and no nearest person: either would guide a forger."""

    id: str  # the log's epoch and `seq`: unique for ever
    seq: int
    time: datetime
    clock_trusted: bool
    terminal: str
    event_type: EventType
    reason: Reason
    person: str | None
    replay: bool
    detail: str | None = None  # who or what; for a `gap`, the numbers lost, as `3-7,9`. It is public
