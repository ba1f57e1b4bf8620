"""Who may use the console: operators with passwords, and API tokens. Only hashes are stored."""

import hashlib
import hmac
import re
import secrets
import threading
import time
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.reasons import Reason
from edge.gallery.store import Store
from edge.hub.roll import audit

SALT_BYTES = 16

_NAME = re.compile(rf"[\w.@-]{{1,{limits.ACCOUNT_NAME_CHARACTERS}}}")
_CURRENT = "epoch = (SELECT value FROM meta WHERE key = 'epoch')"
_hashing = threading.Lock()  # one at a time, since each takes 32 MiB


class Operators:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def names(self) -> list[str]:
        return [name for (name,) in self._database.run("SELECT name FROM operators ORDER BY name")]

    def stored_hash(self, name: str) -> bytes | None:
        """A session lasts only while this stays the same."""
        stored: bytes | None = self._database.value("SELECT password FROM operators WHERE name = ?", name)
        return stored

    def add(self, name: str, password: str, by: str) -> None:
        statement = "INSERT OR IGNORE INTO operators VALUES (?, ?) RETURNING 1"
        if not self._change(f"added the operator {name}", by, statement, _checked(name), _new_hash(password)):
            raise PalmgateError(f"there is an operator named {name} already")

    def set_password(self, name: str, password: str, by: str) -> None:
        statement = "UPDATE operators SET password = ?2 WHERE name = ?1 RETURNING 1"
        if not self._change(f"set the password of {name}", by, statement, _checked(name), _new_hash(password)):
            raise PalmgateError(f"no operator is named {name}")

    def remove(self, name: str, by: str) -> None:
        """The tokens that they made go too."""
        statement = "DELETE FROM operators WHERE name = ? RETURNING 1"
        if not self._change(f"removed the operator {name}", by, statement, _checked(name)):
            raise PalmgateError(f"no operator is named {name}")

    def _change(self, what: str, by: str, statement: str, *values: object) -> bool:
        return _audited(self._store, what, by, statement, *values)


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    made: datetime
    operator: str | None  # who made it in the console


class Tokens:
    """A token belongs to the log's epoch. A restore starts another, so it cannot bring back a revoked token."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def all(self) -> list[Token]:
        rows = self._database.run(f"SELECT name, made, operator FROM tokens WHERE {_CURRENT} ORDER BY name")
        return [Token(name, datetime.fromtimestamp(made, UTC), operator) for name, made, operator in rows]

    def add(self, name: str, by: str, operator: str | None = None) -> str:
        """Returns the secret, which cannot be had again."""
        secret = f"palmgate_{secrets.token_urlsafe(32)}"
        self._database.run(f"DELETE FROM tokens WHERE NOT {_CURRENT}")
        statement = "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?) RETURNING 1"
        values = (_checked(name), _digest(secret), self._store.meta.get("epoch"), time.time(), operator)
        if not _audited(self._store, f"made the token {name}", by, statement, *values):
            raise PalmgateError(f"there is a token named {name} already")
        return secret

    def revoke(self, name: str, by: str) -> None:
        statement = "DELETE FROM tokens WHERE name = ? RETURNING 1"
        if not _audited(self._store, f"revoked the token {name}", by, statement, _checked(name)):
            raise PalmgateError(f"no token is named {name}")

    def name_of(self, secret: str) -> str | None:
        name: str | None = self._database.value(
            f"SELECT name FROM tokens WHERE digest = ? AND {_CURRENT}", _digest(secret)
        )
        return name


def has_accounts(store: Store) -> bool:
    return bool(Operators(store).names() or Tokens(store).all())


def is_password(password: str, stored: bytes | None) -> bool:
    """It takes as long for an operator who does not exist."""
    return hmac.compare_digest(_hash(password, (stored or bytes(SALT_BYTES))[:SALT_BYTES]), stored or b"")


def _new_hash(password: str) -> bytes:
    if len(password) < limits.SHORTEST_PASSWORD:
        raise PalmgateError(f"a password has at least {limits.SHORTEST_PASSWORD} characters; several words are best")
    return _hash(password, secrets.token_bytes(SALT_BYTES))


def _hash(password: str, salt: bytes) -> bytes:
    text = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    with _hashing:
        return salt + hashlib.scrypt(text, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise PalmgateError(f"a name is 1 to {limits.ACCOUNT_NAME_CHARACTERS} letters, digits, . @ - or _")
    return name


def _audited(store: Store, what: str, by: str, statement: str, *values: object) -> bool:
    """False, with nothing logged, if the statement returns no row."""
    with store.database.transaction():
        if is_done := bool(store.database.run(statement, *values)):
            audit(store, Reason.ACCOUNT_CHANGED, by, what=what)
    return is_done
