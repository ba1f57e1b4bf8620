"""Child processes that end with their parent, and a process's scratch memory."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from edge.core.errors import PalmgateError

CHILD_STOP_SECONDS = 5.0
_SCRATCH_BYTES = 8 * 2**20  # twice this is more than a frame's work needs at once


def keep_scratch_memory() -> None:
    """Stop glibc from handing each frame's arrays back to the kernel, and faulting them in again for the next.

    It keeps twice the largest block that has yet been freed: see the dynamic threshold in mallopt(3).
    """
    bytes(_SCRATCH_BYTES)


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
