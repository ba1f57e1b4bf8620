"""Keeping the event log within bounds: old delivered events go, and so does the excess of a full outbox."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby

from edge.core.event import EventType, Stamp
from edge.core.reasons import Gap
from edge.store.database import PAGE_ROWS
from edge.store.event_log import DELIVERED, microseconds
from edge.store.store import Store

CATCH_UP = 4  # how many times faster than real time the steady time may run
HEADROOM = 0.01  # of the cap, freed beyond the excess so that gap events stay few


def steady_time(store: Store, now: datetime, elapsed: float) -> datetime:
    """A trusted `now`, held back if it has leapt ahead. `elapsed` is monotonic seconds since the last call."""
    before = store.meta.get("steady_time")
    steady = now.timestamp() if before is None else max(before, min(now.timestamp(), before + CATCH_UP * elapsed))
    store.meta.put("steady_time", steady)
    return min(now, datetime.fromtimestamp(steady, UTC))


def delete_old(store: Store, now: datetime, elapsed: float, retention: timedelta) -> None:
    """Delete delivered events from the start of the log. One with no trusted time goes with the next that has one."""
    database = store.database
    oldest = steady_time(store, now, elapsed) - retention
    store.history.delete_before(oldest)
    cutoff = microseconds(oldest)
    last_old = database.value(
        f"""SELECT max(seq) FROM events WHERE clock_trusted AND microseconds < ?1 AND seq <= min({DELIVERED}, ifnull(
                (SELECT min(seq) FROM events WHERE clock_trusted AND microseconds BETWEEN ?1 AND ?2), {DELIVERED}))""",
        cutoff,
        microseconds(now),
    )
    page = "SELECT seq FROM events WHERE seq <= ? ORDER BY seq LIMIT ?"
    while database.run(f"DELETE FROM events WHERE seq IN ({page}) RETURNING seq", last_old, PAGE_ROWS):
        pass


def cap_outbox(store: Store, stamp: Stamp, cap: int) -> None:
    """Drop the oldest denials, and only then the oldest other events. Each `gap` commits with the loss it lists."""
    excess = store.events.backlog() - cap
    if excess <= 0:
        return
    excess += int(HEADROOM * cap)
    for kind in (f"= '{EventType.DENY}'", f"!= '{EventType.GAP}'"):
        oldest = f"SELECT seq FROM events WHERE seq > {DELIVERED} AND event_type {kind} ORDER BY seq LIMIT ?"
        while excess > 0:
            with store.database.transaction():
                dropped = store.database.run(
                    f"DELETE FROM events WHERE seq IN ({oldest}) RETURNING seq", min(excess + 1, PAGE_ROWS)
                )
                if not dropped:
                    break
                runs = _runs(sorted(seq for (seq,) in dropped))
                store.events.append(stamp, EventType.GAP, Gap.OUTBOX_FULL, detail=runs)
            excess -= len(dropped) - 1


def _runs(numbers: Sequence[int]) -> str:
    """Such as `3-7,9`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
