"""The console's operators and API tokens. Only hashes are stored. A change returns whether it found its row."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from edge.store.database import Database

_EPOCH = "(SELECT value FROM meta WHERE key = 'epoch')"  # a restore starts another, and so voids every token


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    made: datetime
    operator: str | None  # who made it in the console


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def are_any(self) -> bool:
        return bool(self.operators() or self.tokens())

    def operators(self) -> list[str]:
        return [
            name for (name,) in self._database.run("SELECT name FROM operators WHERE password != x'' ORDER BY name")
        ]

    def password_hash(self, name: str) -> bytes | None:
        stored: bytes | None = self._database.value("SELECT password FROM operators WHERE name = ?", name)
        return stored or None

    def add_operator(self, name: str, hashed: bytes) -> bool:
        insert = "INSERT INTO operators VALUES (?1, ?2) ON CONFLICT DO UPDATE SET password = ?2 WHERE password = x''"
        return bool(self._database.run(f"{insert} RETURNING 1", name, hashed))

    def void_passwords(self) -> list[str]:
        """Returns whose they were. Each is no operator until given a new one."""
        operators = self.operators()
        self._database.run("UPDATE operators SET password = x''")
        return operators

    def set_password(self, name: str, hashed: bytes) -> bool:
        """The tokens that they made go, since whoever knew the old password could have made them."""
        self._database.run("DELETE FROM tokens WHERE operator = ?", name)
        return bool(self._database.run("UPDATE operators SET password = ? WHERE name = ? RETURNING 1", hashed, name))

    def remove_operator(self, name: str) -> bool:
        """The tokens that they made go too."""
        return bool(self._database.run("DELETE FROM operators WHERE name = ? RETURNING 1", name))

    def tokens(self) -> list[Token]:
        rows = self._database.run(f"SELECT name, made, operator FROM tokens WHERE epoch = {_EPOCH} ORDER BY name")
        return [Token(name, datetime.fromtimestamp(made, UTC), operator) for name, made, operator in rows]

    def token_name(self, digest: bytes) -> str | None:
        name: str | None = self._database.value(
            f"SELECT name FROM tokens WHERE digest = ? AND epoch = {_EPOCH}", digest
        )
        return name

    def add_token(self, name: str, digest: bytes, operator: str | None) -> bool:
        self._database.run(f"DELETE FROM tokens WHERE epoch != {_EPOCH}")
        insert = f"INSERT OR IGNORE INTO tokens VALUES (?, ?, {_EPOCH}, ?, ?) RETURNING 1"
        return bool(self._database.run(insert, name, digest, time.time(), operator))

    def revoke_token(self, name: str) -> bool:
        return bool(self._database.run("DELETE FROM tokens WHERE name = ? RETURNING 1", name))
