"""Which files a backup holds besides the database."""

import logging
import os
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.store.backup.archive import is_backup
from edge.store.leftovers import REPLACED
from edge.system.config_file import load_config
from edge.system.files import read_text
from edge.system.state_folder import StateFolder

CONFIG_FILES = "config-files"

_PASSING = ("*.lock", "*.new", "*.new-*", "*.part", "*.veto", f"{REPLACED}*", "lost+found")
_SYSTEM = ("/dev", "/proc", "/sys")  # what a config names there is hardware

log = logging.getLogger(__name__)


def is_restorable(name: Path, folder: StateFolder) -> bool:
    """Whether a file of this name would lie in the folder, clear of its locks, drafts and the database's journals."""
    if name.is_absolute() or ".." in name.parts or "\0" in str(name) or not name.parts:
        return False
    reserved = (*_PASSING, f"{folder.database.name}-*")
    return len(name.parts) <= limits.BACKUP_NAME_LEVELS and not any(fnmatch(name.parts[0], each) for each in reserved)


def state_files(folder: StateFolder) -> dict[str, Path]:
    """The files worth keeping, by their names within the folder: not the database, locks, drafts or other backups."""
    passing = (*_PASSING, f"{folder.database.name}*", folder.clock.name)
    files = {}
    for parent, folders, names in os.walk(folder.path, onerror=_reraise):
        for listed in (folders, names) if Path(parent) == folder.path else ():
            listed[:] = [name for name in listed if not any(fnmatch(name, pattern) for pattern in passing)]
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and not is_backup(path):
                files[str(path.relative_to(folder.path))] = path
                if len(path.relative_to(folder.path).parts) > limits.BACKUP_NAME_LEVELS:
                    raise PalmgateError(f"{path} lies over {limits.BACKUP_NAME_LEVELS} levels deep; move it out")
            if len(files) > limits.BACKUP_FILES:
                raise PalmgateError(f"{folder.path} holds over {limits.BACKUP_FILES:,} files; move the others out")
    return files


def portable_config(config: Path, folder: StateFolder) -> tuple[str, dict[str, Path]]:
    """The config's text as it must read in a restored state folder, and the files that it then names."""
    settings = load_config(config)
    document: Any = tomlkit.parse(read_text(config, limits.CONFIG_BYTES))
    files = {}
    for keys, path in _paths(settings):
        if keys[-1] == "chip":  # a label or a device, and never a file
            continue
        whole = Path(os.path.normpath(path.absolute()))
        is_hardware = any(map(path.resolve().is_relative_to, _SYSTEM))
        if path.is_file() and not is_hardware:
            home = Path(os.path.normpath(folder.path.absolute()))
            outside = f"{CONFIG_FILES}/{'.'.join(map(str, keys))}"
            stays = whole.is_relative_to(home) and is_restorable(whole.relative_to(home), folder)
            name = str(whole.relative_to(home)) if stays else outside
            files[name] = path
        else:
            name = str(whole)
            if not (path.exists() or is_hardware):  # the daily backup's sandbox has no devices
                log.warning("The config names %s, which is missing, so the backup lacks it too.", path)
        reduce(getitem, keys[:-1], document)[keys[-1]] = name
    return tomlkit.dumps(document), files


def _paths(value: object, keys: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Path]]:
    """Each path that was set in a config, with the keys that lead to it."""
    if isinstance(value, Path):
        yield keys, value
    elif isinstance(value, msgspec.Struct):
        for field in msgspec.structs.fields(value):
            if getattr(value, field.name) is not field.default:
                yield from _paths(getattr(value, field.name), (*keys, field.encode_name))
    elif isinstance(value, list | tuple):
        for position, each in enumerate(value):
            yield from _paths(each, (*keys, position))


def _reraise(error: OSError) -> None:
    raise error
