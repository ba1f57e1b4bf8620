"""Commands on their way to a door, and the responses. Any process queues one in the store, and the server sends it.

Invariant: a command is sent at most once, and only within SEND_SECONDS of being queued. Nothing opens a door later.
"""

import secrets
import time

import msgspec

from edge.core import limits
from edge.core.commands import Command, Order, Response
from edge.store.cipher import Cipher
from edge.store.database import Database

SEND_SECONDS = 5.0
KEEP_SECONDS = 600.0


class CommandQueue:
    """Times are the system's monotonic clock, which every process shares."""

    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def add(self, door: str, order: Order, by: str) -> str:
        """Returns the command's id."""
        command = Command(secrets.token_hex(16), by[: limits.SYNC_TEXT_CHARACTERS], order)
        values = (command.id, door, type(order).__name__, msgspec.json.encode(command), time.monotonic())
        self._database.run("INSERT INTO commands VALUES (?, ?, ?, ?, ?, 0)", *values)
        return command.id

    def responses(self, command: str, start: int = 0) -> list[Response]:
        """Those that have come, from index `start`. It does not wait."""
        rows = self._database.run(
            "SELECT number, response FROM responses WHERE command = ? AND number >= ? ORDER BY number", command, start
        )
        return [
            msgspec.json.decode(self._cipher.unseal(sealed, ("response", command, index)), type=Response)
            for index, sealed in rows
        ]

    def find(self, command: str) -> tuple[str, Command] | None:
        """With its door."""
        rows = self._database.run("SELECT terminal, command FROM commands WHERE id = ?", command)
        return (rows[0][0], msgspec.json.decode(rows[0][1], type=Command)) if rows else None

    def queued(self, command: str) -> float | None:
        queued: float | None = self._database.value("SELECT queued FROM commands WHERE id = ?", command)
        return queued

    def is_unsent(self, command: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM commands WHERE id = ? AND sent < 1", command))

    def forget(self, command: str) -> None:
        self._database.erase("DELETE FROM commands WHERE id = ? RETURNING id", command)

    def withdraw(self, door: str, kind: type[Order]) -> None:
        self._database.run(
            "UPDATE commands SET sent = -1 WHERE terminal = ? AND kind = ? AND NOT sent", door, kind.__name__
        )

    def take(self, door: str) -> Command | None:
        now = time.monotonic()
        command = self._database.value(
            """UPDATE commands SET sent = 1 WHERE id = (SELECT id FROM commands
               WHERE terminal = ? AND NOT sent AND queued BETWEEN ? AND ? ORDER BY queued LIMIT 1) RETURNING command""",
            *(door, now - SEND_SECONDS, now),
        )
        return None if command is None else msgspec.json.decode(command, type=Command)

    def asked(self, door: str, response: Response) -> Order | None:
        """The order that it answers, if the hub sent one to that very door."""
        command = self._database.value(
            "SELECT command FROM commands WHERE id = ? AND terminal = ? AND sent = 1", response.command, door
        )
        return None if command is None else msgspec.json.decode(command, type=Command).order

    def keep(self, response: Response) -> None:
        sealed = self._cipher.seal(msgspec.json.encode(response), ("response", response.command, response.index))
        self._database.run("INSERT OR IGNORE INTO responses VALUES (?, ?, ?)", response.command, response.index, sealed)

    def tidy(self, keep_seconds: float = KEEP_SECONDS) -> None:
        """Forget commands that nobody followed to their end, and those of an earlier boot."""
        now = time.monotonic()
        with self._database.transaction():
            self._database.run("UPDATE commands SET sent = -1 WHERE NOT sent AND queued < ?", now - SEND_SECONDS)
            self._database.erase(
                "DELETE FROM commands WHERE queued NOT BETWEEN ? AND ? RETURNING id",
                now - keep_seconds,
                time.monotonic(),
            )
            self._database.run("DELETE FROM newcomers WHERE palm IS NULL AND command NOT IN (SELECT id FROM commands)")
