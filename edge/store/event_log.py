"""The event log, which is also the outbox: every event past the delivered mark is still to be sent."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from edge.core import limits
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import Fault, Reason
from edge.store.database import PAGE_ROWS, Database

# Text is read as bytes, since one cell that is not UTF-8 would fail the whole page.
_COLUMNS = """seq, ifnull(origin, seq), microseconds, clock_trusted, replay, CAST(epoch AS BLOB),
    CAST(terminal AS BLOB),
    CAST(event_type AS BLOB), CAST(reason AS BLOB), CAST(person AS BLOB), CAST(detail AS BLOB)"""
DELIVERED = "(SELECT value FROM meta WHERE key = 'delivered')"
# The broker's acknowledgement delivers an event, except on a paired terminal, where it moves a mark of its own.
_BROKER_MARK = "(SELECT max(key) FROM meta WHERE key IN ('delivered', 'published'))"
_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class EventFilter:
    """Events pass if they meet every condition given: from `since`, and before `until`."""

    person: str | None = None
    terminal: str | None = None
    event_type: EventType | None = None
    reason: Reason | None = None
    since: datetime | None = None
    until: datetime | None = None


EVERY_EVENT = EventFilter()


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Part of each id, so that a lost write-ahead log or a cloned card repeats numbers, but never ids.
        self._writer = f"-{secrets.token_hex(4)}"

    def append(
        self, stamp: Stamp, event_type: EventType, reason: Reason, person: str | None = None, detail: str | None = None
    ) -> Event:
        """Durable on return, or with the enclosing transaction. An accept goes through `admission.admit`."""
        with self._database.transaction():
            (row,) = self._database.run(
                f"""INSERT INTO events
                    VALUES (NULL, (SELECT value FROM meta WHERE key = 'epoch') || ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)
                    RETURNING {_COLUMNS}""",
                self._writer,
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
        """The oldest events that the broker has not acknowledged, and whose `seq` is above `after`."""
        return self._past(f"max(?, (SELECT value FROM meta WHERE key = {_BROKER_MARK}))", after, limit)

    def after(self, seq: int, limit: int) -> list[Event]:
        return self._past("?", seq, limit)

    def _past(self, mark: str, seq: int, limit: int) -> list[Event]:
        rows = self._database.run(f"SELECT {_COLUMNS} FROM events WHERE seq > {mark} ORDER BY seq LIMIT ?", seq, limit)
        return [_event(row) for row in rows]

    def at(self, positions: Sequence[int]) -> dict[int, Event]:
        """By their places in this log, which at a hub differ from their own `seq`."""
        marks = ",".join("?" * len(positions))
        rows = self._database.run(f"SELECT {_COLUMNS} FROM events WHERE seq IN ({marks})", *positions)
        return {row[0]: _event(row) for row in rows}

    def last_seq(self) -> int:
        return self._database.value("SELECT max(seq) FROM events") or 0

    def backlog(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM events WHERE seq > {DELIVERED}"))

    def mark_delivered(self, seq: int) -> None:
        """Every event up to `seq` has arrived. The mark never moves back, nor past the last event."""
        self._mark("'delivered'", seq)

    def mark_published(self, seq: int) -> None:
        """The broker has acknowledged every event up to `seq`."""
        self._mark(_BROKER_MARK, seq)

    def await_hub(self) -> None:
        """From now on only a hub's word delivers an event, and it has none yet."""
        self._database.run(f"INSERT OR IGNORE INTO meta VALUES ('published', {DELIVERED})")
        self._database.run("UPDATE meta SET value = ? WHERE key = 'delivered'", self.start())

    def start(self) -> int:
        """Events up to this `seq` belong to an earlier site, and are sent to nobody."""
        return int(self._database.value("SELECT value FROM meta WHERE key = 'log_start'"))

    def delivered(self) -> int:
        return int(self._database.value(f"SELECT {DELIVERED}"))

    def begin_epoch(self) -> None:
        """For a terminal that leaves its hub. The broker's word delivers an event again."""
        self._database.run("UPDATE meta SET value = lower(hex(randomblob(8))) WHERE key = 'epoch'")
        self._database.run("UPDATE meta SET value = ? WHERE key IN ('log_start', 'delivered')", self.last_seq())
        self._database.run("DELETE FROM meta WHERE key = 'published'")

    def collect(self, event: Event) -> bool:
        """Keep another machine's event under its own id. False if it is here already."""
        return bool(
            self._database.run(
                "INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
                event.id.rpartition("-")[0],
                microseconds(event.time),
                event.clock_trusted,
                event.terminal,
                event.event_type,
                event.reason,
                event.person,
                event.replay,
                event.detail and event.detail[: limits.EVENT_DETAIL_CHARACTERS],
                event.seq,
            )
        )

    def collected_up_to(self, terminal: str, epoch: str) -> int:
        """The last `seq` of a terminal's log that this hub answers for."""
        return self._database.value("SELECT last FROM logs WHERE terminal = ? AND epoch = ?", terminal, epoch) or 0

    def mark_collected(self, terminal: str, epoch: str, seq: int) -> None:
        self._database.run("INSERT OR REPLACE INTO logs VALUES (?, ?, ?)", terminal, epoch, seq)
        self.mark_delivered(self.last_seq())

    def _mark(self, key: str, seq: int) -> None:
        reached = "min(?, (SELECT ifnull(max(seq), 0) FROM events))"
        self._database.run(f"UPDATE meta SET value = {reached} WHERE key = {key} AND value < {reached}", seq, seq)

    def read(self, wanted: EventFilter = EVERY_EVENT, last: int | None = None) -> Iterator[Event]:
        """Oldest first: all that pass the filter, or the `last` so many."""
        filters = {
            "person = ?": wanted.person,
            "terminal = ?": wanted.terminal,
            "event_type = ?": wanted.event_type,
            "reason = ?": wanted.reason,
            "microseconds >= ?": wanted.since and microseconds(wanted.since),
            "microseconds < ?": wanted.until and microseconds(wanted.until),
            "seq <= ?": self.last_seq(),
        }
        given = {test: value for test, value in filters.items() if value is not None}
        matching = f"FROM events NOT INDEXED WHERE {' AND '.join(given)}"  # an index would be sorted for each page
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
    _, seq, time, clock_trusted, replay, *texts = row
    try:
        epoch, terminal, event_type, reason, person, detail = (None if t is None else t.decode() for t in texts)
        fields = {"id": f"{epoch}-{seq}", "seq": seq, "time": _ORIGIN + time * _MICROSECOND, "terminal": terminal}
        fields |= {"clock_trusted": bool(clock_trusted), "replay": bool(replay), "event_type": event_type}
        return msgspec.convert(fields | {"reason": reason, "person": person, "detail": detail}, Event)
    except (OverflowError, TypeError, ValueError, msgspec.ValidationError) as error:
        log.warning("Event %d is damaged, and a gap takes its place: %s", seq, error)
        epoch, terminal = ((text or b"").decode(errors="replace") for text in texts[:2])
        damaged = Fault.STORE_DAMAGED
        return Event(f"{epoch}-{seq}", seq, _ORIGIN, False, terminal, EventType.GAP, damaged, None, False, str(seq))
