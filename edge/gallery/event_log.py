"""The event log, which is also the outbox: every event past the delivered mark is still to be sent."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Reason
from edge.gallery.database import PAGE_ROWS, Database

_COLUMNS = "seq, epoch, microseconds, clock_trusted, terminal, event_type, reason, person, replay"
_DELIVERED = "(SELECT value FROM meta WHERE key = 'delivered')"
_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, stamp: Stamp, event_type: EventType, reason: Reason, person: str | None = None) -> Event:
        """Durable on return, or with the enclosing transaction. An accept goes through `Store.admit`."""
        with self._database.transaction():
            (row,) = self._database.run(
                f"""INSERT INTO events ({_COLUMNS})
                    VALUES (NULL, (SELECT value FROM meta WHERE key = 'epoch'), ?, ?, ?, ?, ?, ?, ?)
                    RETURNING {_COLUMNS}""",
                _microseconds(stamp.time),
                stamp.clock_trusted,
                stamp.terminal,
                event_type,
                reason,
                person,
                stamp.replay,
            )
        return _event(row)

    def undelivered(self, limit: int, after: int = 0) -> list[Event]:
        """The oldest events of the outbox whose `seq` is above `after`."""
        rows = self._database.run(
            f"SELECT {_COLUMNS} FROM events WHERE seq > max(?, {_DELIVERED}) ORDER BY seq LIMIT ?", after, limit
        )
        return [_event(row) for row in rows]

    def backlog(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM events WHERE seq > {_DELIVERED}"))

    def mark_delivered(self, seq: int) -> None:
        """Every event up to `seq` has arrived. The mark never moves back, nor past the last event."""
        self._database.run(
            """UPDATE meta SET value = max(value, min(?, (SELECT ifnull(max(seq), 0) FROM events)))
               WHERE key = 'delivered'""",
            seq,
        )

    def read(
        self,
        *,
        person: str | None = None,
        event_type: EventType | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        last: int | None = None,
    ) -> Iterator[Event]:
        """Events that pass every filter given, oldest first: from `since`, before `until`, the `last` so many."""
        filters = {
            "person = ?": person,
            "event_type = ?": event_type,
            "microseconds >= ?": since and _microseconds(since),
            "microseconds < ?": until and _microseconds(until),
            "seq <= ?": self._database.value("SELECT ifnull(max(seq), 0) FROM events"),
        }
        given = {test: value for test, value in filters.items() if value is not None}
        matching = f"FROM events WHERE {' AND '.join(given)}"
        after = 0
        if last is not None:
            after = self._database.value(f"SELECT seq {matching} ORDER BY seq DESC LIMIT ?, 1", *given.values(), last)
        while rows := self._database.run(
            f"SELECT {_COLUMNS} {matching} AND seq > ? ORDER BY seq LIMIT ?", *given.values(), after or 0, PAGE_ROWS
        ):
            yield from map(_event, rows)
            after = rows[-1][0]


def _microseconds(time: datetime) -> int:
    return (time - _ORIGIN) // _MICROSECOND


def _event(row: Sequence[Any]) -> Event:
    seq, epoch, microseconds, clock_trusted, terminal, event_type, reason, person, replay = row
    try:
        return Event(
            id=f"{epoch}-{seq}",
            seq=seq,
            time=_ORIGIN + microseconds * _MICROSECOND,
            clock_trusted=bool(clock_trusted),
            terminal=terminal,
            event_type=EventType(event_type),
            reason=Reason(reason),
            person=person,
            replay=bool(replay),
        )
    except (OverflowError, TypeError, ValueError) as error:
        raise StoreFault(Reason.STORE_DAMAGED, f"event {seq} cannot be read: {error}") from error
