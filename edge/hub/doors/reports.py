"""How each door is doing, for `hub terminals`, the console and the API."""

from datetime import datetime

import msgspec

from edge.core.terminal_status import Status
from edge.hub.doors.lockdown import lockdown_order
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.store.hub.event_search import count_gaps
from edge.store.hub.terminals import SelfTestResult


class DoorReport(Status, frozen=True, kw_only=True):
    """What the door last said of itself, and what the hub knows of it. `lag` is in revisions."""

    terminal: str
    online: bool
    seen: datetime | None
    lag: int
    removals_signed: bool
    lockdown_ordered: bool
    gaps: int
    old_key: bool
    awaited: bool  # by a restored hub, for the losses of access that it holds
    held_up: bool  # by such a door
    selftest: SelfTestResult | None

    @property
    def release(self) -> str:
        """Of a door that has been seen."""
        return self.version or "0.1.0"

    @property
    def remarks(self) -> list[str]:
        """Whatever else needs attention besides its lag and its lockdown."""
        remarks = {
            "has not signed for a removal or restriction": not self.removals_signed,
            "has not signed for its lockdown": self.lockdown_ordered and not self.lockdown,
            f"to adopt: {self.unadopted:,}": self.unadopted,
            f"blocked there: {', '.join(self.blocked)}": self.blocked,
            f"faults: {', '.join(self.faults)}": self.faults,
            "no hand check: a photograph opens it": self.hand_check == "none",
            f"gaps in its log: {self.gaps}": self.gaps,
            "has the hub's old key": self.old_key,
            "has not been back since the hub was restored": self.awaited,
            "gets no people until every door is back, or `palmgate hub resume-sync`": self.held_up,
        }
        return [remark for remark, holds in remarks.items() if holds]


def door_reports(hub: Hub) -> list[DoorReport]:
    """It only reads, so a change that has no revision yet does not show."""
    key, has_signed = Identity.of(hub.store).keys[0].public.id, hub.revisions.signed_so_far()
    awaited = set(hub.store.revisions.awaited())
    return [
        DoorReport(
            **msgspec.structs.asdict(door.status),
            terminal=door.name,
            online=door.online,
            seen=door.seen,
            lag=hub.revisions.lag(door),
            removals_signed=has_signed(door),
            lockdown_ordered=lockdown_order(hub.store, door) is not None,
            awaited=door.name in awaited,
            held_up=hub.store.revisions.must_wait(door.name),
            gaps=count_gaps(hub.store, door.name),
            old_key=door.hub_key not in (None, key),
            selftest=door.selftest,
        )
        for door in hub.terminals.all()
    ]
