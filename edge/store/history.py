"""The old and new values of each change to a person. They are encrypted, and erased with the person."""

from datetime import UTC, datetime

import msgspec

from edge.store.cipher import Cipher
from edge.store.database import Database


class PastChange(msgspec.Struct, frozen=True):
    time: datetime
    by: str
    values: dict[str, tuple[str, str]]  # by field, the old text and the new


class History:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def add(self, person: str, by: str, values: dict[str, tuple[str, str]], event: str | None) -> None:
        """`event` is the id of its entry in a hub's record of changes."""
        change = PastChange(datetime.now(UTC), by, values)
        record = self._cipher.seal(msgspec.msgpack.encode(change), ("history", person))
        self._database.run("INSERT INTO history VALUES (?, ?, ?, ?)", person, event, change.time.timestamp(), record)

    def of(self, person: str, event: str | None = None) -> list[PastChange]:
        """Oldest first: all, or the one of that event."""
        select = "SELECT record FROM history WHERE person = ?1 AND (?2 IS NULL OR event = ?2) ORDER BY rowid"
        return [
            msgspec.msgpack.decode(self._cipher.unseal(record, ("history", person)), type=PastChange)
            for (record,) in self._database.run(select, person, event)
        ]

    def delete_before(self, time: datetime) -> None:
        self._database.run("DELETE FROM history WHERE time < ?", time.timestamp())
