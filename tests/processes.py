"""`palmgate` as real processes."""

import subprocess
import sys
from pathlib import Path

from tests.mosquitto import eventually

PALMGATE = Path(sys.executable).with_name("palmgate")


class Process:
    """A running command, whose output is kept in files."""

    def __init__(self, arguments, folder, program=(PALMGATE,), **options):
        folder.mkdir()
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            options = {"stdin": subprocess.DEVNULL} | options
            self.popen = subprocess.Popen([*program, *map(str, arguments)], stdout=out, stderr=err, **options)

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    def says(self, text, times=1):
        """Wait for `text` on stderr."""
        eventually(lambda: self.popen.poll() is not None or self.err.count(text) >= times, 60)
        assert self.err.count(text) >= times, self.err
        return self

    def status(self):
        status = self.popen.wait(120)
        assert "Traceback" not in self.err, self.err
        return status

    def stop(self):
        self.popen.terminate()
        return self.status()

    def children(self):
        return [pid for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")) if self._is_child(pid)]

    def _is_child(self, pid):
        return _stat(pid)[1] == str(self.popen.pid)


def is_running(pid):
    return _stat(pid)[0] not in "XZ"


def _stat(pid):
    """The state and parent of a process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", ""
