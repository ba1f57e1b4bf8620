"""Who may use the console: operators with passwords, and API tokens. Only hashes are stored."""

import hashlib
import hmac
import re
import secrets
import threading
from collections.abc import Callable

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.reasons import Audit
from edge.core.role import Role
from edge.core.unicode_text import normalised
from edge.store.store import Store

SALT_BYTES = 16

_NAME = re.compile(rf"[\w.@-]{{1,{limits.ACCOUNT_NAME_CHARACTERS}}}")
_hashing = threading.Lock()  # one at a time, since each takes 32 MiB


class AccountService:
    """Each change is logged, with who made it, in its own commit."""

    def __init__(self, store: Store, by: str) -> None:
        self._store = store
        self._accounts = store.accounts
        self._by = by

    def add_operator(self, name: str, password: str, role: Role = Role.VIEWER) -> None:
        hashed = _new_hash(password)
        if not self._change(f"added the {role}", name, lambda: self._accounts.add_operator(name, hashed, role)):
            raise PalmgateError(f"there is an operator named {name} already")

    def set_password(self, name: str, password: str) -> None:
        hashed = _new_hash(password)
        if not self._change("set the password of", name, lambda: self._accounts.set_password(name, hashed)):
            raise PalmgateError(f"no operator is named {name}")

    def set_role(self, name: str, role: Role) -> None:
        if not self._change(f"gave the role of {role} to", name, lambda: self._accounts.set_role(name, role)):
            raise PalmgateError(f"no operator is named {name}")

    def remove_operator(self, name: str) -> None:
        if not self._change("removed the operator", name, lambda: self._accounts.remove_operator(name)):
            raise PalmgateError(f"no operator is named {name}")

    def add_token(self, name: str, operator: str | None = None, role: Role = Role.VIEWER) -> str:
        """Returns the secret, which cannot be had again."""
        secret = f"palmgate_{secrets.token_urlsafe(32)}"
        if not self._change(
            f"made the {role}'s token",
            name,
            lambda: self._accounts.add_token(name, token_digest(secret), operator, role),
        ):
            raise PalmgateError(f"there is a token named {name} already")
        return secret

    def revoke_token(self, name: str) -> None:
        if not self._change("revoked the token", name, lambda: self._accounts.revoke_token(name)):
            raise PalmgateError(f"no token is named {name}")

    def _change(self, what: str, name: str, write: Callable[[], bool]) -> bool:
        if not _NAME.fullmatch(name):
            raise PalmgateError(f"a name is 1 to {limits.ACCOUNT_NAME_CHARACTERS} letters, digits, . @ - or _")
        with self._store.database.taking_access():
            if is_done := write():
                self._store.audit_log.change(Audit.ACCOUNT_CHANGED, self._by, what=f"{what} {name}")
        return is_done


def is_password(password: str, stored: bytes | None) -> bool:
    """It takes as long for an operator who does not exist."""
    return hmac.compare_digest(_hash(password, (stored or bytes(SALT_BYTES))[:SALT_BYTES]), stored or b"")


def _new_hash(password: str) -> bytes:
    if len(password) < limits.SHORTEST_PASSWORD:
        raise PalmgateError(f"a password has at least {limits.SHORTEST_PASSWORD} characters; several words are best")
    return _hash(password, secrets.token_bytes(SALT_BYTES))


def _hash(password: str, salt: bytes) -> bytes:
    text = normalised(password, "NFKC").encode(errors="surrogatepass")
    with _hashing:
        return salt + hashlib.scrypt(text, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)


def token_digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
