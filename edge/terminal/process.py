"""What long-running commands need of the system: sole use of a state folder, stop signals, and children."""

import fcntl
import os
import pickle
import signal
import stat
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Literal

from edge.core.errors import PalmgateError
from edge.core.state import StateFolder

CHILD_STOP_SECONDS = 5.0
_SCRATCH_BYTES = 8 * 2**20  # twice this is more than a frame's work needs at once


def keep_scratch_memory() -> None:
    """Stop glibc from handing each frame's arrays back to the kernel, and faulting them in again for the next.

    It keeps twice the largest block that has yet been freed: see the dynamic threshold in mallopt(3).
    """
    bytes(_SCRATCH_BYTES)


@contextmanager
def sole(command: Literal["run", "bridge", "hub"], folder: StateFolder) -> Iterator[None]:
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


@contextmanager
def private_files() -> Iterator[None]:
    """Whatever is made in the block is for this user alone, as under the service's UMask."""
    earlier = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(earlier)


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """An event that SIGTERM or Ctrl-C sets, and so does the end of the block."""
    stop = threading.Event()
    signals: SimpleQueue[int] = SimpleQueue()  # a handler may use this queue, but could deadlock on the event

    def relay() -> None:
        signals.get()
        stop.set()

    threading.Thread(target=relay, name="signals", daemon=True).start()
    earlier = {
        kind: signal.signal(kind, lambda number, _: signals.put(number)) for kind in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield stop
    finally:
        signals.put(0)
        for kind, handler in earlier.items():
            signal.signal(kind, handler)


def on_stop(stop: threading.Event, interrupt: Callable[[], object]) -> None:
    """Call `interrupt` from another thread once `stop` is set, to end a wait on a socket."""

    def watch() -> None:
        stop.wait()
        with suppress(OSError):
            interrupt()

    threading.Thread(target=watch, name="stop", daemon=True).start()


@contextmanager
def child(work: Callable[[], object]) -> Iterator["subprocess.Popen[bytes]"]:
    """Run picklable `work` in a process that gets SIGTERM when this block ends, or this process dies.

    Python's -P keeps the current folder off its import path. It has its own session, so Ctrl-C reaches us alone.
    """
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        assert process.stdin is not None
        try:
            pickle.dump(work, process.stdin)
            process.stdin.flush()
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(CHILD_STOP_SECONDS)
            process.kill()


def _work_for_parent() -> None:
    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # nothing more is sent, so this returns when the parent's end closes
        os.kill(os.getpid(), signal.SIGTERM)

    try:
        work = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):  # the parent is already dead
        return
    threading.Thread(target=follow_parent, name="parent", daemon=True).start()
    try:
        work()
    except PalmgateError as error:
        sys.exit(f"palmgate: {error}")


if __name__ == "__main__":
    _work_for_parent()
