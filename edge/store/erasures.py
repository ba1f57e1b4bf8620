"""The ids of people who were erased, so that no older list or slower job brings one back unasked."""

from collections.abc import Collection
from datetime import UTC, datetime

import msgspec

from edge.store.database import Database


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, person: str) -> None:
        self._database.run("INSERT OR REPLACE INTO erasures VALUES (NULL, ?, ?)", person, datetime.now(UTC).timestamp())

    def latest(self) -> int:
        """A number that grows with each."""
        return self._database.value("SELECT max(number) FROM erasures") or 0

    def has(self, person: str, since: int = 0) -> bool:
        """`since` is an earlier value of `latest`."""
        return bool(self._database.run("SELECT 1 FROM erasures WHERE person = ? AND number > ?", person, since))

    def ids(self, since: int = 0) -> list[str]:
        return [person for (person,) in self._database.run("SELECT person FROM erasures WHERE number > ?", since)]

    def note_reuse(self, person: str) -> None:
        self._database.run("UPDATE erasures SET time = ? WHERE person = ?", datetime.now(UTC).timestamp(), person)

    def reused_since(self, person: str) -> datetime | None:
        """Earlier events with this id are of someone who was erased."""
        return dict(self.reused_among([person])).get(person)

    def reused_among(self, people: Collection[str]) -> list[tuple[str, datetime]]:
        select = "SELECT person, time FROM erasures WHERE person IN (SELECT value FROM json_each(?))"
        rows = self._database.run(select, msgspec.json.encode(list(people)).decode())
        return [(person, datetime.fromtimestamp(time, UTC)) for person, time in rows if time is not None]
