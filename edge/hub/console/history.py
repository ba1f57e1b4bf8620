"""Pages of a hub's log, newest first. Whatever the filter, a page reads only a few short runs of an index."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest

from edge.core.event import Event, EventType
from edge.core.reasons import Reason
from edge.gallery.database import Database
from edge.gallery.event_log import microseconds
from edge.gallery.store import Store

LAST = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Filter:
    """As `EventLog.read` takes it."""

    person: str | None = None
    terminal: str | None = None
    event_type: EventType | None = None
    reason: Reason | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class History:
    events: list[Event]
    older: int | None  # the `before` of the next page


def newest(store: Store, wanted: Filter, count: int, before: int | None = None) -> History:
    """With no filter the order is that of arrival, so a wrong clock hides nothing. With one it is that of time."""
    if wanted == Filter():
        latest = "SELECT seq FROM events WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        places = [place for (place,) in store.database.run(latest, before or LAST, count + 1)]
    else:
        places = [place for _, place in nlargest(count + 1, _candidates(store.database, wanted, count + 1, before))]
    events = store.events.at(places[:count])
    return History([events[place] for place in places if place in events], places[-2] if places[count:] else None)


def _candidates(database: Database, wanted: Filter, count: int, before: int | None) -> Iterator[tuple[int, int]]:
    """Times and places: the newest `count` of one person, or else of each kind of event."""
    edge = LAST if before is None else database.value("SELECT microseconds FROM events WHERE seq = ?", before)
    if edge is None:  # retention has taken it
        return
    first = microseconds(wanted.since) if wanted.since else -LAST
    last = min(edge, microseconds(wanted.until) - 1 if wanted.until else LAST)
    index = "events_by_person" if wanted.person else "events_by_door" if wanted.terminal else "events_by_kind"
    kinds = [(wanted.event_type, wanted.reason)] if wanted.person else _kinds(database, wanted)
    for event_type, reason in kinds:
        fields = {"person": wanted.person, "terminal": wanted.terminal, "event_type": event_type, "reason": reason}
        given = {f"{field} = ?": value for field, value in fields.items() if value}
        yield from database.run(
            f"""SELECT microseconds, seq FROM events INDEXED BY {index} WHERE {" AND ".join(given)}
                AND microseconds BETWEEN ? AND ? AND (microseconds < ? OR seq < ?)
                ORDER BY microseconds DESC, seq DESC LIMIT ?""",
            *(*given.values(), first, last, edge, before or LAST, count),
        )


def _kinds(database: Database, wanted: Filter) -> list[tuple[EventType | None, Reason | None]]:
    """The pairs of type and reason that are in the log and pass the filter."""
    reasons = [wanted.reason] if wanted.reason else list(Reason)
    marks = ",".join(["(?)"] * len(reasons))
    present = f"""SELECT column1 FROM (VALUES {marks})
                  WHERE EXISTS (SELECT 1 FROM events WHERE event_type = ? AND reason = column1)"""
    return [
        (event_type, Reason(reason))
        for event_type in ([wanted.event_type] if wanted.event_type else EventType)
        for (reason,) in database.run(present, *reasons, event_type)
    ]
