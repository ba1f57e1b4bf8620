"""The backup file: a plain header, then numbered records sealed with AES-256-GCM under a key from scrypt.

A record's number is its nonce and the header is its associated data, so none can be changed, moved or dropped.
The last is `End`, so the file cannot be cut short either.
"""

import os
import struct
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.store.cipher import KEY_BYTES

MAGIC = b"palmgate backup\n"
VERSION = 1
SCRYPT_LOG_N = 17  # 128 MiB
PIECE_BYTES = limits.BACKUP_RECORD_BYTES - 1024

_SCRYPT_R, _SCRYPT_P = 8, 1
_SALT_BYTES, _NONCE_BYTES = 32, 12
_HEADER = struct.Struct(f">{len(MAGIC)}sBB{_SALT_BYTES}s")  # magic, version, log2 of scrypt's N, salt
_LENGTH = struct.Struct(">I")


class Label(msgspec.Struct, frozen=True, tag=True):
    """The first record: when and where the backup was made."""

    time: Annotated[datetime, msgspec.Meta(tz=True)]
    clock_trusted: bool
    terminal: str
    folder: str

    def __post_init__(self) -> None:
        if self.time.year not in limits.YEARS:
            raise ValueError("no clock could show its time")


class File(msgspec.Struct, frozen=True, tag=True):
    """The pieces that follow are this file's. `name` is relative to the state folder."""

    name: str
    mode: Annotated[int, msgspec.Meta(ge=0, le=0o777)] = 0o600


class Piece(msgspec.Struct, frozen=True, tag=True):
    data: bytes


class End(msgspec.Struct, frozen=True, tag=True):
    pass


Record = Label | File | Piece | End


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write(out: BinaryIO, passphrase: str, label: Label, contents: Iterable[File | Piece]) -> None:
    salt = os.urandom(_SALT_BYTES)
    header = _HEADER.pack(MAGIC, VERSION, SCRYPT_LOG_N, salt)
    aead = _aead(passphrase, salt, SCRYPT_LOG_N)
    out.write(header)
    for number, record in enumerate(chain([label], contents, [End()])):
        sealed = aead.encrypt(number.to_bytes(_NONCE_BYTES), msgspec.msgpack.encode(record), header)
        out.write(_LENGTH.pack(len(sealed)) + sealed)


class Archive:
    """An open backup. Its header is checked at once, before anyone is asked for a passphrase."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header = file.read(_HEADER.size)
        if len(self._header) < _HEADER.size or not self._header.startswith(MAGIC):
            raise self.refusal("not a palmgate backup")
        _, version, self._log_n, self._salt = _HEADER.unpack(self._header)
        if version != VERSION:
            raise self.refusal(f"it has format {version}, and this release reads {VERSION}")
        if self._log_n not in limits.BACKUP_SCRYPT_LOG_N:
            raise self.refusal(f"damaged: it asks for a key derivation of cost 2^{self._log_n}")

    def unlock(self, passphrase: str) -> tuple[Label, Iterator[File | Piece]]:
        """The contents are known to be whole only once they have been read to their end."""
        aead = _aead(passphrase, self._salt, self._log_n)
        label = self._record(aead, 0)
        if not isinstance(label, Label):
            raise self.refusal("damaged: it has no label")
        return label, self._contents(aead)

    def refusal(self, cause: str) -> PalmgateError:
        return PalmgateError(f"{self._file.name}: {cause}; nothing was restored")

    def _contents(self, aead: AESGCM) -> Iterator[File | Piece]:
        for number in count(1):
            record = self._record(aead, number)
            if not isinstance(record, File | Piece):
                break
            yield record
        if not isinstance(record, End) or self._file.read(1):
            raise self.refusal("damaged or altered at its end")

    def _record(self, aead: AESGCM, number: int) -> Record:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        if length > limits.BACKUP_RECORD_BYTES:
            raise self.refusal("damaged or altered")
        try:
            plain = aead.decrypt(number.to_bytes(_NONCE_BYTES), self._read(length), self._header)
            record: Record = msgspec.msgpack.decode(plain, type=Record)
        except InvalidTag:
            raise self.refusal("damaged or altered" if number else "wrong passphrase, or a damaged start") from None
        except (RecursionError, ValueError, msgspec.DecodeError) as error:
            raise self.refusal(f"damaged: {error}") from error
        return record

    def _read(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise self.refusal("cut short")
        return data


def _aead(passphrase: str, salt: bytes, log_n: int) -> AESGCM:
    """Keyboards differ in how they spell an accent, hence NFC."""
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return AESGCM(Scrypt(salt, KEY_BYTES, 2**log_n, _SCRYPT_R, _SCRYPT_P).derive(secret))
