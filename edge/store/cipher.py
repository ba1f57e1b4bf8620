"""Encryption at rest: AES-256-GCM, with each value bound to the place where it is stored."""

import hmac
import os
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edge.core.errors import StoreFault
from edge.core.reasons import Fault

KEY_BYTES = 32
_NONCE_BYTES = 12
_DIGEST_BYTES = 16

Place = tuple[str | int, ...]  # what a value is, its row and its owner


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aead = AESGCM(key)
        self._digest_key = hmac.digest(key, b"palmgate digest", "sha256")

    @classmethod
    def from_file(cls, path: Path) -> "Cipher":
        if not path.exists() or path.stat().st_size != KEY_BYTES:
            raise StoreFault(Fault.KEY_LOST, f"{path} must hold its {KEY_BYTES} bytes; put the original back")
        return cls(path.read_bytes())

    def digest(self, place: Place) -> bytes:
        """What finds a secret value in an index, and tells nothing of it without the key."""
        return hmac.digest(self._digest_key, msgspec.msgpack.encode(place), "sha256")[:_DIGEST_BYTES]

    def seal(self, plain: bytes, place: Place) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, plain, msgspec.msgpack.encode(place))

    def unseal(self, sealed: bytes, place: Place) -> bytes:
        """Raises StoreFault if the value was changed, moved to another place or sealed with another key."""
        try:
            return self._aead.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], msgspec.msgpack.encode(place))
        except (InvalidTag, TypeError, ValueError) as error:
            raise StoreFault(Fault.STORE_DAMAGED, f"the row {place!r} does not decrypt") from error
