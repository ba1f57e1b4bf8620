"""The alerts that have had no all-clear yet, and the notices that wait for each place."""

from collections.abc import Collection

import msgspec

from edge.core import limits
from edge.store.database import PAGE_ROWS, Database


class Notice(msgspec.Struct, frozen=True):
    title: str
    body: str
    is_all_clear: bool


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self) -> dict[tuple[str, str], float]:
        """By terminal and reason, when each was last raised."""
        return {(terminal, reason): raised for terminal, reason, raised in self._database.run("SELECT * FROM alerts")}

    def set_raised(self, terminal: str, reason: str, raised: float | None) -> None:
        self._database.run("DELETE FROM alerts WHERE terminal = ? AND reason = ?", terminal, reason)
        if raised is not None:
            self._database.run("INSERT INTO alerts VALUES (?, ?, ?)", terminal, reason, raised)

    def events_for(self, reasons: Collection[str], after: int, last: int) -> list[int]:
        """The places in the log of the first few events with these reasons."""
        select = f"""SELECT seq FROM events NOT INDEXED WHERE seq > ? AND seq <= ? AND NOT replay
            AND reason IN ({",".join("?" * len(reasons))}) ORDER BY seq LIMIT ?"""
        return [seq for (seq,) in self._database.run(select, after, last, *reasons, PAGE_ROWS)]

    def queue(self, place: str, notice: Notice) -> None:
        self._database.run("INSERT INTO notices VALUES (NULL, ?, ?, 0)", place, msgspec.json.encode(notice))
        oldest = "SELECT id FROM notices WHERE place = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        self._database.run(f"DELETE FROM notices WHERE id IN ({oldest})", place, limits.WAITING_NOTICES)

    def next_notice(self, place: str) -> tuple[int, Notice] | None:
        rows = self._database.run("SELECT id, notice FROM notices WHERE place = ? ORDER BY id LIMIT 1", place)
        return (rows[0][0], msgspec.json.decode(rows[0][1], type=Notice)) if rows else None

    def note_try(self, notice: int) -> None:
        """It fails on a store that could not mark the notice as sent, which would then go again and again."""
        self._database.run("UPDATE notices SET tries = tries + 1 WHERE id = ?", notice)

    def mark_sent(self, notice: int) -> None:
        self._database.run("DELETE FROM notices WHERE id = ?", notice)
