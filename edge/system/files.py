"""Reading people's text files, and writing files that are private and survive a power cut."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from edge.core.errors import PalmgateError


def read_bytes(path: Path, most_bytes: int, data: bytes | None = None) -> bytes:
    """Of an upload, `data` is the content and `path` only the name."""
    try:
        if data is None:
            with path.open("rb") as file:
                data = file.read(most_bytes + 1)
    except OSError as error:
        raise PalmgateError(f"{path}: {error.strerror}") from error
    if len(data) > most_bytes:
        raise PalmgateError(f"{path}: larger than the limit of {most_bytes:,} bytes")
    return data


def read_text(path: Path, most_bytes: int, data: bytes | None = None) -> str:
    """The file as UTF-8, less any byte order mark."""
    try:
        return read_bytes(path, most_bytes, data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PalmgateError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


@contextmanager
def new_file(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Its content is on the card when the block ends. Its name is not, until `sync_folder`."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_private(path: Path, data: bytes) -> None:
    """After a power cut the file is whole: as it was, or as it is now."""
    draft = path.with_name(f"{path.name}.part")
    draft.unlink(missing_ok=True)
    with new_file(draft) as file:
        file.write(data)
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with _opened_folder(path) as folder:
        os.fsync(folder)


@contextmanager
def folder_lock(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Wait for sole use of a folder's set of files, as making, backing up and restoring a store do."""
    with _opened_folder(path) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


@contextmanager
def private_files() -> Iterator[None]:
    """Whatever is made in the block is for this user alone, as under the service's UMask."""
    earlier = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(earlier)


@contextmanager
def _opened_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
