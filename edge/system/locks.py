"""Keeping a second daemon, bridge or hub off a state folder."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from edge.core.errors import PalmgateError
from edge.system.state_folder import StateFolder


@contextmanager
def instance_lock(command: Literal["run", "bridge", "hub"], folder: StateFolder) -> Iterator[None]:
    """Keep a second such command off the folder. The kernel frees the lock however the process ends."""
    folder.make()
    if folder.path.stat().st_mode & stat.S_IWOTH:
        raise PalmgateError(f"any user could put their own camera or files in {folder.path}; run `chmod o-w` on it")
    with os.fdopen(os.open(folder.path / f"{command}.lock", os.O_RDONLY | os.O_CREAT, 0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PalmgateError(f"another `palmgate {command}` is already using {folder.path}") from None
        yield
