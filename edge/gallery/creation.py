"""Making a new store so that a power cut at any point is never mistaken for a lost file.

The database is built under a draft name, then the key is written, then the draft takes its real name.
So a key with neither a database nor a draft beside it means that a gallery has gone missing.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.core.errors import StoreFault
from edge.core.reasons import Reason
from edge.core.state import StateFolder
from edge.gallery import schema
from edge.gallery.cipher import KEY_BYTES, Cipher
from edge.gallery.database import Database

KEY_CHECK = ("key check",)


def is_made(folder: StateFolder) -> bool:
    """False only where no store was ever finished. A folder that cannot be read raises OSError."""
    if not _exists(folder.path):
        return False
    if _exists(folder.database):
        return True
    with _locked(folder):
        return _is_made(folder)


def create(folder: StateFolder) -> None:
    """Make the store, unless another process just has."""
    folder.make()
    with _locked(folder) as directory:
        if _is_made(folder):
            return
        if not _exists(folder.key):
            key = os.urandom(KEY_BYTES)
            _build(_draft(folder.database), Cipher(key))
            _write_private(_draft(folder.key), key)
            os.fsync(directory)
            _draft(folder.key).rename(folder.key)
            os.fsync(directory)
        _draft(folder.database).rename(folder.database)
        os.fsync(directory)


def _is_made(folder: StateFolder) -> bool:
    if _exists(folder.database):
        return True
    if _exists(folder.key) and not _exists(_draft(folder.database)):
        raise StoreFault(
            Reason.STORE_DAMAGED, f"{folder.database} is missing; put it back, or delete {folder.key} to start afresh"
        )
    return False


def _build(path: Path, cipher: Cipher) -> None:
    _write_private(path, b"")
    with closing(Database(path)) as database:
        schema.lay_out(database)
        database.run("INSERT INTO meta VALUES ('key_check', ?)", cipher.seal(b"", KEY_CHECK))
        database.run("PRAGMA journal_mode=WAL")


def _write_private(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _draft(path: Path) -> Path:
    return path.with_name(f"{path.name}.new")


def _exists(path: Path) -> bool:
    """Unlike Path.exists, it lets every error but absence through, and counts a link that leads nowhere."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True


@contextmanager
def _locked(folder: StateFolder) -> Iterator[int]:
    directory = os.open(folder.path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        yield directory
    finally:
        os.close(directory)
