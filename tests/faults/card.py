"""A small file system that can fill up or turn read-only, in a private mount namespace with its own /dev/shm."""

import errno
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from tests.needs import missing
from tests.processes import PALMGATE

_SET_UP = 'mount -t tmpfs -o size=8m card "$1" && mount -t tmpfs memory /dev/shm && echo ready && read -r _'
_READ_ONLY_VIEW = 'mount -o remount,bind,ro "$0" && exec "$@"'


class Card(AbstractContextManager):
    """It is at `path` for a command that `program` starts, and at `seen` for this process."""

    def __init__(self, path):
        path.mkdir()
        command = ["unshare", "--mount", "--propagation", "private", "sh", "-c", _SET_UP, "sh", path]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if self._holder.stdout.readline() != "ready\n":
            missing("the right to make a mount namespace")
        self._enter = ["nsenter", "--mount", "--target", str(self._holder.pid)]
        self._root = Path(f"/proc/{self._holder.pid}/root")
        self.path, self.seen = path, self._root / path.relative_to("/")
        self.program = [*self._enter, PALMGATE]
        # Linux will not remount under a writer, so this is how one command meets it beside a running daemon.
        self.read_only_program = [*self._enter, "unshare", "--mount", "sh", "-c", _READ_ONLY_VIEW, path, PALMGATE]

    def fill(self):
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            (self.seen / "filler").write_bytes(bytes(2**23))

    def free(self):
        (self.seen / "filler").unlink()

    def remount(self, mode):
        subprocess.run([*self._enter, "mount", "-o", f"remount,{mode}", self.path], check=True)

    def memory(self):
        return list((self._root / "dev/shm").iterdir())

    def __exit__(self, *_):
        self._holder.communicate()
