"""People whom this terminal keeps out. A block outlives its person's record, so no later record undoes it."""

from edge.store.database import Database


class Blocklist:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, person: str) -> None:
        with self._database.taking_access():
            self._database.run("INSERT OR IGNORE INTO blocked VALUES (?)", person)

    def remove(self, person: str) -> None:
        self._database.run("DELETE FROM blocked WHERE person = ?", person)

    def __contains__(self, person: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM blocked WHERE person = ?", person))

    def all(self) -> list[str]:
        return [person for (person,) in self._database.run("SELECT person FROM blocked ORDER BY person")]
