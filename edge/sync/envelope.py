"""Keys, and the envelope around every message between a hub and a terminal: sealed with HPKE, then signed.

Invariant: the signature covers every byte, and the header, which names the direction and the terminal, is also
HPKE's `info`. So a message cannot be reflected, passed to another terminal, or signed afresh under another name.
"""

import hashlib
import os
import struct
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Self, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from edge.core import limits
from edge.core.errors import Refusal
from edge.core.reasons import BadMessage

T = TypeVar("T")

KEY_BYTES = 32
KEY_ID_BYTES = 8
SIGNATURE_BYTES = 64
MAGIC = b"PGS1"

Key = Annotated[bytes, msgspec.Meta(min_length=KEY_BYTES, max_length=KEY_BYTES)]

_HEADER = struct.Struct(f">4sB{KEY_ID_BYTES}sH")  # magic, sender, the hub key's id, length of the terminal's name
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_STATEMENT = b"palmgate statement 1\0"  # no envelope starts so


class Sender(IntEnum):
    HUB = 0
    TERMINAL = 1


class Statement(msgspec.Struct, frozen=True):
    """JSON that the hub has signed, for a terminal to keep and show again."""

    body: bytes
    signature: bytes


class PublicKeys(msgspec.Struct, frozen=True):
    signing: Key
    sealing: Key

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        return msgspec.json.decode(data, type=cls)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def id(self) -> bytes:
        return hashlib.sha256(self.signing + self.sealing).digest()[:KEY_ID_BYTES]

    def check(self) -> None:
        """Raises ValueError if nothing can be sealed for these keys, as with a point of low order."""
        X25519PrivateKey.generate().exchange(X25519PublicKey.from_public_bytes(self.sealing))

    def made(self, signature: bytes, data: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.signing).verify(signature, data)
        except InvalidSignature:
            return False
        return True

    def stated(self, statement: Statement) -> bool:
        return self.made(statement.signature, _STATEMENT + statement.body)


class Keys(msgspec.Struct, frozen=True, dict=True):
    """An Ed25519 seed and an X25519 private key."""

    signing: Key
    sealing: Key

    @classmethod
    def new(cls) -> Self:
        return cls(os.urandom(KEY_BYTES), os.urandom(KEY_BYTES))

    def __repr__(self) -> str:
        return f"Keys({self.public.id.hex()})"

    @cached_property
    def signer(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.signing)

    @cached_property
    def opener(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(self.sealing)

    @cached_property
    def public(self) -> PublicKeys:
        return PublicKeys(self.signer.public_key().public_bytes_raw(), self.opener.public_key().public_bytes_raw())

    def state(self, fact: msgspec.Struct) -> Statement:
        body = msgspec.json.encode(fact)
        return Statement(body, self.signer.sign(_STATEMENT + body))


def seal(message: msgspec.Struct, sender: Sender, terminal: str, own: Keys, other: PublicKeys) -> bytes:
    name = terminal.encode()
    hub = own.public if sender is Sender.HUB else other
    header = _HEADER.pack(MAGIC, sender, hub.id, len(name)) + name
    recipient = X25519PublicKey.from_public_bytes(other.sealing)
    signed = header + _SUITE.encrypt(msgspec.json.encode(message), recipient, info=header)
    return signed + own.signer.sign(signed)


def decode(data: bytes | msgspec.Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    """The refusal does not quote the data, which may hold a name."""
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise Refusal(BadMessage.MALFORMED_MESSAGE) from error


@dataclass(frozen=True, slots=True)
class Envelope:
    """A payload of the right shape and address. Nothing in it is believed until `is_from` has passed."""

    hub_key: bytes
    _header: bytes
    _payload: bytes

    @classmethod
    def parse(cls, payload: bytes, sender: Sender, terminal: str, *, retained: bool) -> Self:
        if len(payload) > limits.SYNC_MESSAGE_BYTES:
            raise Refusal(BadMessage.OVERSIZED_MESSAGE)
        if retained:
            raise Refusal(BadMessage.RETAINED_MESSAGE)
        if len(payload) < _HEADER.size + SIGNATURE_BYTES or not payload.startswith(MAGIC):
            raise Refusal(BadMessage.BAD_SIGNATURE)
        _, claimed, hub_key, length = _HEADER.unpack_from(payload)
        header = payload[: _HEADER.size + length]
        if claimed != sender or header[_HEADER.size :] != terminal.encode():
            raise Refusal(BadMessage.MISDIRECTED_MESSAGE)
        return cls(hub_key, header, payload)

    def is_from(self, sender: PublicKeys) -> bool:
        return sender.made(self._payload[-SIGNATURE_BYTES:], self._payload[:-SIGNATURE_BYTES])

    def open(self, own: Keys) -> bytes:
        try:
            return _SUITE.decrypt(self._payload[len(self._header) : -SIGNATURE_BYTES], own.opener, info=self._header)
        except (InvalidTag, ValueError) as error:
            raise Refusal(BadMessage.BAD_SIGNATURE) from error
