"""What happened at a door, as it is logged and published."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import msgspec

from edge.core.reasons import REASONS, Reason

if TYPE_CHECKING:
    AnyReason = Reason
else:  # msgspec takes no union of enums
    AnyReason = Annotated[str, msgspec.Meta(extra_json_schema={"enum": sorted(REASONS)})]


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
    reason: AnyReason
    person: str | None
    replay: bool
    detail: str | None = None  # who or what; for a `gap`, the numbers lost, as `3-7,9`. It is public

    def __post_init__(self) -> None:
        if self.reason not in REASONS:
            raise ValueError("no such reason")
        msgspec.structs.force_setattr(self, "reason", REASONS[self.reason])
