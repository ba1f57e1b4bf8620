"""The console's operators and API tokens. Only hashes are stored. A change returns whether it found its row."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from edge.core.role import Role
from edge.store.database import Database

_EPOCH = "(SELECT value FROM meta WHERE key = 'epoch')"  # a restore starts another, and so voids every token


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    made: datetime
    operator: str | None  # who made it in the console
    role: Role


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

    def add_operator(self, name: str, hashed: bytes, role: Role) -> bool:
        insert = "INSERT INTO operators VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET password = ?2, role = ?3"
        return bool(self._database.run(f"{insert} WHERE password = x'' RETURNING 1", name, hashed, role))

    def role(self, operator: str) -> Role:
        return Role(self._database.value("SELECT role FROM operators WHERE name = ?", operator) or Role.VIEWER)

    def set_role(self, operator: str, role: Role) -> bool:
        """No token that they made keeps a higher one."""
        for token in self.tokens():
            if token.operator == operator and token.role.rank > role.rank:
                self._database.run("UPDATE tokens SET role = ? WHERE name = ?", role, token.name)
        return bool(self._database.run("UPDATE operators SET role = ? WHERE name = ? RETURNING 1", role, operator))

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
        return self._tokens("ORDER BY name")

    def token(self, digest: bytes) -> Token | None:
        return next(iter(self._tokens("AND digest = ?", digest)), None)

    def _tokens(self, condition: str, *values: object) -> list[Token]:
        select = f"SELECT name, made, operator, role FROM tokens WHERE epoch = {_EPOCH} {condition}"
        rows = self._database.run(select, *values)
        return [Token(name, datetime.fromtimestamp(made, UTC), by, Role(role)) for name, made, by, role in rows]

    def add_token(self, name: str, digest: bytes, operator: str | None, role: Role) -> bool:
        self._database.run(f"DELETE FROM tokens WHERE epoch != {_EPOCH}")
        insert = f"INSERT OR IGNORE INTO tokens VALUES (?, ?, {_EPOCH}, ?, ?, ?) RETURNING 1"
        return bool(self._database.run(insert, name, digest, time.time(), operator, role))

    def revoke_token(self, name: str) -> bool:
        return bool(self._database.run("DELETE FROM tokens WHERE name = ? RETURNING 1", name))
