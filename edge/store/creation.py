"""Making a new store so that a power cut at any point is never mistaken for a lost file.

The database is built under a draft name, then the key is written, then the draft takes its real name.
So a key with neither a database nor a draft beside it means that a gallery has gone missing.
"""

import os
from contextlib import closing
from pathlib import Path

from edge.core.errors import StoreFault
from edge.core.reasons import Fault
from edge.store import migrations
from edge.store.cipher import KEY_BYTES, Cipher
from edge.store.database import Database
from edge.system.files import folder_lock, sync_folder, write_private
from edge.system.state_folder import StateFolder

KEY_CHECK = ("key check",)


def is_made(folder: StateFolder) -> bool:
    """False only where no store was ever finished. A folder that cannot be read raises OSError."""
    if not _exists(folder.path):
        return False
    if _exists(folder.database):
        return True
    with folder_lock(folder.path):
        return _is_made(folder)


def create(folder: StateFolder) -> None:
    """Make the store, unless another process just has."""
    folder.make()
    with folder_lock(folder.path):
        if _is_made(folder):
            return
        if not _exists(folder.key):
            key = os.urandom(KEY_BYTES)
            _build(_draft(folder.database), Cipher(key))
            write_private(_draft(folder.key), key)
            _draft(folder.key).rename(folder.key)
            sync_folder(folder.path)
        _draft(folder.database).rename(folder.database)
        sync_folder(folder.path)


def _is_made(folder: StateFolder) -> bool:
    if _exists(folder.database):
        return True
    if _exists(folder.key) and not _exists(_draft(folder.database)):
        raise StoreFault(
            Fault.STORE_DAMAGED, f"{folder.database} is missing; put it back, or delete {folder.key} to start afresh"
        )
    return False


def _build(path: Path, cipher: Cipher) -> None:
    write_private(path, b"")
    with closing(Database(path)) as database:
        migrations.lay_out(database, cipher)
        database.run("INSERT INTO meta VALUES ('key_check', ?)", cipher.seal(b"", KEY_CHECK))
        database.run("PRAGMA journal_mode=WAL")


def _draft(path: Path) -> Path:
    return path.with_name(f"{path.name}.new")


def _exists(path: Path) -> bool:
    """Unlike Path.exists, it lets every error but absence through, and counts a link that leads nowhere."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True
