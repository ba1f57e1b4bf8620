"""Single values that the store keeps under a name."""

from typing import Any

from edge.store.database import Database


class Meta:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> Any:
        """None if it was never set."""
        return self._database.value("SELECT value FROM meta WHERE key = ?", key)

    def put(self, key: str, value: str | bytes | float) -> None:
        self._database.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
