"""The event log, which is also the outbox: every event past the delivered mark is still to be sent."""

import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from edge.core import limits
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Reason
from edge.gallery.database import PAGE_ROWS, Database

# Text is read as bytes, since one cell that is not UTF-8 would fail the whole page.
_COLUMNS = """seq, microseconds, clock_trusted, replay, CAST(epoch AS BLOB), CAST(terminal AS BLOB),
    CAST(event_type AS BLOB), CAST(reason AS BLOB), CAST(person AS BLOB), CAST(detail AS BLOB)"""
DELIVERED = "(SELECT value FROM meta WHERE key = 'delivered')"
_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

log = logging.getLogger(__name__)


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(
        self, stamp: Stamp, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> Event:
        """Durable on return, or with the enclosing transaction. An accept goes through `admission.admit`."""
        with self._database.transaction():
            (row,) = self._database.run(
                f"""INSERT INTO events
                    VALUES (NULL, (SELECT value FROM meta WHERE key = 'epoch'), ?, ?, ?, ?, ?, ?, ?, ?)
                    RETURNING {_COLUMNS}""",
                microseconds(stamp.time),
                stamp.clock_trusted,
                stamp.terminal,
                event_type,
                reason,
                person,
                stamp.replay,
                detail and detail[: limits.EVENT_DETAIL_CHARACTERS],
            )
        return _event(row)

    def undelivered(self, limit: int, after: int = 0) -> list[Event]:
        """The oldest events of the outbox whose `seq` is above `after`."""
        rows = self._database.run(
            f"SELECT {_COLUMNS} FROM events WHERE seq > max(?, {DELIVERED}) ORDER BY seq LIMIT ?", after, limit
        )
        return [_event(row) for row in rows]

    def backlog(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM events WHERE seq > {DELIVERED}"))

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
            "microseconds >= ?": since and microseconds(since),
            "microseconds < ?": until and microseconds(until),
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


def microseconds(time: datetime) -> int:
    return (time - _ORIGIN) // _MICROSECOND


def _event(row: Sequence[Any]) -> Event:
    """A row that cannot be read becomes a `gap` with the same number, so that the events after it still go."""
    seq, time, clock_trusted, replay, *texts = row
    try:
        epoch, terminal, event_type, reason, person, detail = (None if t is None else t.decode() for t in texts)
        fields = {"id": f"{epoch}-{seq}", "seq": seq, "time": _ORIGIN + time * _MICROSECOND, "terminal": terminal}
        fields |= {"clock_trusted": bool(clock_trusted), "replay": bool(replay), "event_type": event_type}
        return msgspec.convert(fields | {"reason": reason, "person": person, "detail": detail}, Event)
    except (OverflowError, TypeError, ValueError, msgspec.ValidationError) as error:
        log.warning("Event %d is damaged, and a gap takes its place: %s", seq, error)
        epoch, terminal = ((text or b"").decode(errors="replace") for text in texts[:2])
        damaged = Reason.STORE_DAMAGED
        return Event(f"{epoch}-{seq}", seq, _ORIGIN, False, terminal, EventType.GAP, damaged, None, False, str(seq))
