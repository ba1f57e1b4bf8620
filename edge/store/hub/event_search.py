"""Searching a hub's log. Whatever the filter, a page reads only a few short runs of an index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest

from edge.core.event import Event, EventType
from edge.core.reasons import REASONS, Reason
from edge.store.database import PAGE_ROWS, Database
from edge.store.event_log import EventFilter, microseconds
from edge.store.store import Store

LAST = 2**63 - 1

Decision = tuple[str, int, str, str, str | None]  # door, microseconds, type, reason and person


@dataclass(frozen=True, slots=True)
class EventPage:
    events: list[Event]
    older: int | None  # the `before` of the next page


def newest(store: Store, wanted: EventFilter, count: int, before: int | None = None) -> EventPage:
    """With no filter the order is that of arrival, so a wrong clock hides nothing. With one it is that of time."""
    if wanted == EventFilter():
        latest = "SELECT seq FROM events WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        places = [place for (place,) in store.database.run(latest, before or LAST, count + 1)]
    else:
        places = [place for _, place in nlargest(count + 1, _candidates(store.database, wanted, count + 1, before))]
    events = store.events.at(places[:count])
    return EventPage([events[place] for place in places if place in events], places[-2] if places[count:] else None)


def every(store: Store, wanted: EventFilter) -> Iterator[Event]:
    """As `EventLog.read` gives them, but on a hub through an index. For a filter that few events pass."""
    if not store.is_hub():
        yield from store.events.read(wanted)
        return
    places = sorted(place for _, place in _candidates(store.database, wanted, LAST, None))
    for start in range(0, len(places), PAGE_ROWS):
        yield from (event for _, event in sorted(store.events.at(places[start : start + PAGE_ROWS]).items()))


def decisions(store: Store, after: int, last: int, since: datetime, until: datetime) -> Sequence[Decision]:
    """The accepts and denials between two places in the log, less replays and those with no trusted time."""
    return store.database.run(
        """SELECT terminal, microseconds, event_type, reason, person FROM events NOT INDEXED
           WHERE seq > ? AND seq <= ? AND microseconds BETWEEN ? AND ? AND clock_trusted AND NOT replay
           AND event_type IN ('accept', 'deny') ORDER BY seq""",
        *(after, last, microseconds(since), microseconds(until)),
    )


def count_accepts(store: Store, person: str, since: datetime) -> int:
    theirs = "FROM events INDEXED BY events_by_person WHERE person = ? AND microseconds >= ?"
    return int(store.database.value(f"SELECT count(*) {theirs} AND event_type = 'accept'", person, microseconds(since)))


def count_gaps(store: Store, terminal: str) -> int:
    return int(store.database.value("SELECT count(*) FROM events WHERE event_type = 'gap' AND terminal = ?", terminal))


def _candidates(database: Database, wanted: EventFilter, count: int, before: int | None) -> Iterator[tuple[int, int]]:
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


def _kinds(database: Database, wanted: EventFilter) -> list[tuple[EventType | None, Reason | None]]:
    """The pairs of type and reason that are in the log and pass the filter."""
    reasons = [wanted.reason] if wanted.reason else list(REASONS.values())
    marks = ",".join(["(?)"] * len(reasons))
    present = f"""SELECT column1 FROM (VALUES {marks})
                  WHERE EXISTS (SELECT 1 FROM events WHERE event_type = ? AND reason = column1)"""
    return [
        (event_type, REASONS[reason])
        for event_type in ([wanted.event_type] if wanted.event_type else EventType)
        for (reason,) in database.run(present, *reasons, event_type)
    ]


def count_since(store: Store, terminal: str, event_type: EventType, since: datetime) -> int:
    """Every reason is listed, so that the index leads straight to the time."""
    select = f"""SELECT count(*) FROM events INDEXED BY events_by_door WHERE terminal = ? AND event_type = ?
        AND reason IN ({",".join("?" * len(REASONS))}) AND microseconds >= ?"""
    return int(store.database.value(select, terminal, event_type, *REASONS, microseconds(since)))
