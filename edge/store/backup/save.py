"""Making a backup, while the daemon or the hub runs."""

import logging
import stat
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

from edge.core import limits
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import Stamp
from edge.store.backup import archive
from edge.store.backup.archive import PIECE_BYTES, File, Label, Piece
from edge.store.backup.contents import CONFIG_FILES, portable_config, state_files
from edge.store.hub.audit_log import HUB_NAME
from edge.store.leftovers import erase_drafts
from edge.store.store import Store
from edge.system.files import folder_lock, new_file, sync_folder
from edge.system.owner import as_owner
from edge.system.state_folder import StateFolder

log = logging.getLogger(__name__)


def check_target(target: Path) -> None:
    if not target.parent.is_dir():
        raise PalmgateError(f"there is no folder {target.parent}")
    if target.exists() and not (target.is_file() and (target.stat().st_size == 0 or archive.is_backup(target))):
        raise PalmgateError(f"{target} exists and is not a backup, so it is left alone; give another name")


def save(folder: StateFolder, config: Path | None, target: Path, passphrase: str, stamp: Stamp) -> int:
    """Returns how many people it holds. An earlier backup at `target` is replaced only by a whole new one."""
    if len(passphrase) < limits.SHORTEST_PASSPHRASE:
        raise PalmgateError(
            f"a passphrase has at least {limits.SHORTEST_PASSPHRASE} characters; several words are best"
        )
    check_target(target)
    target = target.resolve()
    draft = target.with_name(f".{target.name}.new")
    with folder_lock(folder.path), Store(folder) as store:  # opened under the lock, which a restore takes too
        terminal = HUB_NAME if store.is_hub() else stamp.terminal
        label = Label(stamp.time, stamp.clock_trusted, terminal, str(folder.path.absolute()))
        draft.unlink(missing_ok=True)
        settings, files = (None, {}) if config is None else portable_config(config, folder)
        files = state_files(folder) | files
        try:
            with _snapshot(store, folder) as database, new_file(draft) as out:
                archive.write(out, passphrase, label, _contents(folder, database, settings, files))
            draft.replace(target)
        except OSError as error:
            raise PalmgateError(f"no backup was written to {target}: {error}") from error
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(target.parent)
        try:
            store.meta.put("last_backup", stamp.time.timestamp())
        except StoreFault as fault:
            log.warning("The backup is whole, but `health` will not know of it: %s", fault)
        store.database.empty_write_ahead_log()  # the snapshot may have held up another process's erasure
        return store.people.count()


def _snapshot(store: Store, folder: StateFolder) -> BinaryIO:
    """The database at one instant, in a file with no name. Writers do not wait for it."""
    erase_drafts(folder)
    try:
        StateFolder(folder.draft).make()
        store.database.copy_to(path := folder.draft / folder.database.name)
        return path.open("rb")
    finally:
        erase_drafts(folder)


def _contents(
    folder: StateFolder, database: BinaryIO, settings: str | None, files: dict[str, Path]
) -> Iterator[File | Piece]:
    yield File(folder.database.name)
    yield from _pieces(database)
    if settings is not None:
        yield from (File(folder.config.name), Piece(settings.encode()))
    for name, path in files.items():
        rights = as_owner if name.startswith(CONFIG_FILES) else nullcontext
        with rights():
            status = path.stat()
        if status.st_size > limits.BACKUP_FILE_BYTES:
            log.warning("Left %s out of the backup: it is larger than %s bytes.", path, f"{limits.BACKUP_FILE_BYTES:,}")
        elif name != folder.config.name or settings is None:
            is_secret = name == folder.key.name or name.startswith(CONFIG_FILES)
            yield File(name) if is_secret else File(name, stat.S_IMODE(status.st_mode) & 0o755)
            with rights():
                file = path.open("rb")
            with file:
                yield from _pieces(file)


def _pieces(file: BinaryIO) -> Iterator[Piece]:
    return map(Piece, iter(partial(file.read, PIECE_BYTES), b""))
