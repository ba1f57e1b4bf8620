"""Putting a backup in place. It is unpacked, checked and given its new epochs before anything else is touched.

The old database leaves first and the new one arrives last, and a key is there throughout. So after a power cut the
folder holds the old state, the new one, or the named fault of a missing database; never a mixture or an empty gallery.
"""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from edge.core import limits
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import EventType, Stamp
from edge.core.reasons import Audit, Fault
from edge.store.backup.archive import File, Label, Piece
from edge.store.backup.contents import is_restorable, state_files
from edge.store.leftovers import REPLACED, erase_drafts
from edge.store.store import Store
from edge.system.files import folder_lock, new_file, sync_folder
from edge.system.state_folder import StateFolder

EPOCH_BYTES = 8

TakeOver = Callable[[Store, Store], None]  # gives the restored store what it must keep of the one that it replaces


@dataclass(frozen=True, slots=True)
class Differences:
    """Ids, as against the gallery that was replaced."""

    back: list[str]
    lost: list[str]
    changed: list[str]


@dataclass(frozen=True, slots=True)
class Restored:
    people: int
    kept: Path | None  # the folder of displaced files
    differences: Differences | None  # None if there was no gallery that could be read
    operators: list[str]  # who need a new password


def check_vacant(folder: StateFolder) -> None:
    if _has_gallery(folder):
        raise PalmgateError(f"{folder.path} already holds a gallery or its key; --replace sets that aside and goes on")


def restore(
    label: Label,
    contents: Iterator[File | Piece],
    folder: StateFolder,
    stamp: Stamp,
    *,
    replace: bool,
    take_over: TakeOver = lambda new, old: None,
) -> Restored:
    """The caller keeps daemons and hubs off the folder, which must exist."""
    staged = StateFolder(folder.draft)
    with folder_lock(folder.path):
        if not replace:
            check_vacant(folder)
        erase_drafts(folder)
        try:
            staged.make()
            names = _unpack(contents, staged)
            with Store(staged) as store:
                operators = store.accounts.void_passwords()  # any may have been removed or changed since
                _start_afresh(store, label, stamp)
                differences = _compare(store, folder, take_over)
                people = store.people.count()
            return Restored(people, _swap(staged, names, folder), differences, operators)
        except OSError as error:
            raise PalmgateError(f"the restore did not finish: {error}; mend that, and run it again") from error
        finally:
            erase_drafts(folder)


def _has_gallery(folder: StateFolder) -> bool:
    return os.path.lexists(folder.database) or os.path.lexists(folder.key)


def _unpack(contents: Iterator[File | Piece], staged: StateFolder) -> list[Path]:
    into = staged.path
    names: list[Path] = []
    with ExitStack() as open_file:
        file = None
        for record in contents:
            if isinstance(record, File):
                name = Path(record.name)
                if not is_restorable(name, staged):
                    raise PalmgateError(f"the backup names a file outside the state folder's own: {record.name!r}")
                names.append(name)
                if len(names) > 2 * limits.BACKUP_FILES:
                    raise PalmgateError("the backup holds more files than a state folder can")
                open_file.close()
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                is_secret = into / name in (staged.key, staged.database, staged.pairing)
                file = open_file.enter_context(new_file(into / name, 0o600 if is_secret else record.mode & 0o755))
            elif file is None:
                raise PalmgateError("the backup is damaged: it has data that belongs to no file")
            else:
                file.write(record.data)
    return names


def _start_afresh(store: Store, label: Label, stamp: Stamp) -> None:
    if (finding := store.database.check()) != "ok":
        raise StoreFault(Fault.STORE_DAMAGED, f"the one in the backup fails its check: {finding}")
    with store.database.transaction():
        store.meta.put("epoch", secrets.token_hex(EPOCH_BYTES))
        if store.is_hub():
            store.revisions.begin_epoch()
        store.meta.put("last_backup", label.time.timestamp())
        store.events.append(stamp, EventType.RESTORED, Audit.RESTORED, detail=label.time.isoformat("T", "seconds"))
    store.database.run("PRAGMA journal_mode=WAL")


def _compare(new: Store, folder: StateFolder, take_over: TakeOver) -> Differences | None:
    if not folder.database.exists():
        return None
    try:
        with Store(folder, read_only=True) as old:
            take_over(new, old)
            before = {member.person.id: hash(member.person) for member in old.people.members()}
    except StoreFault:
        return None
    after = {member.person.id: hash(member.person) for member in new.people.members()}
    changed = [person for person, record in after.items() if before.get(person, record) != record]
    return Differences(sorted(after.keys() - before.keys()), sorted(before.keys() - after.keys()), changed)


def _swap(staged: StateFolder, names: list[Path], folder: StateFolder) -> Path | None:
    """Returns where the displaced files are, if there were any."""
    database, key = Path(folder.database.name), Path(folder.key.name)
    others = map(Path, state_files(folder)) if _has_gallery(folder) else ()
    wanted = dict.fromkeys([database, *(Path(f"{database}-{part}") for part in ("wal", "shm")), *names, *others])
    displaced = [name for name in wanted if os.path.lexists(folder.path / name)]
    kept = None
    if displaced:
        kept = next(path for n in count(1) if not (path := folder.path / f"{REPLACED}{n}").exists())
        kept.mkdir(0o700)
        if key in displaced:
            os.link(folder.key, kept / key, follow_symlinks=False)
        _move([name for name in displaced if name != key], folder.path, kept)
    for group in ([key], [name for name in names if name not in (key, database)], [database]):
        _move(group, staged.path, folder.path)
    return kept


def _move(names: list[Path], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
    for parent in {target / parent for name in names for parent in name.parents} | {target, source}:
        sync_folder(parent)
