"""Commands on their way to a door, and the responses. Any process queues one in the store, and the server sends it.

Invariant: a command is sent at most once, and only within SEND_SECONDS of being queued. Nothing opens a door later.
"""

import secrets
import time
from collections.abc import Callable, Iterator

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.gallery.store import Store
from edge.link.protocol import Command, Order, Response

SEND_SECONDS = 5.0
ANSWER_SECONDS = SEND_SECONDS + limits.NONCE_SECONDS  # for a first response
SILENCE_SECONDS = 120.0  # after one: longer than an enrolment or a self-test
KEEP_SECONDS = 600.0
POLL_SECONDS = 0.02


class DoorFailed(PalmgateError):
    """A door refused a command, or did not answer."""


class Orders:
    """Times are the system's monotonic clock, which every process shares."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._cipher = store.cipher

    def queue(self, door: str, order: Order, by: str) -> str:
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

    def follow(self, command: str, is_abandoned: Callable[[], bool] = lambda: False) -> Iterator[Response]:
        """Each response up to `done`, as it comes. Raises DoorFailed on `failed` or on silence."""
        start, began = 0, time.monotonic()
        deadline = began + ANSWER_SECONDS
        try:
            while time.monotonic() < deadline and not is_abandoned():
                for response in self.responses(command, start):
                    if response.step == "failed":
                        raise DoorFailed(response.text)
                    yield response
                    if response.step == "done":
                        return
                    start, deadline = response.index + 1, time.monotonic() + SILENCE_SECONDS
                is_overdue = time.monotonic() - began > SEND_SECONDS
                if is_overdue and self._database.run("SELECT 1 FROM commands WHERE id = ? AND sent < 1", command):
                    raise DoorFailed("it is offline, or `palmgate hub serve` is not running; nothing was sent")
                time.sleep(POLL_SECONDS)
            raise DoorFailed(
                "it was cancelled" if is_abandoned() else "it did not answer, and may or may not have obeyed"
            )
        finally:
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
