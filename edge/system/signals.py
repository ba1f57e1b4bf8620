"""Stopping on SIGTERM or Ctrl-C."""

import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """An event that SIGTERM or Ctrl-C sets, and so does the end of the block.

    The kernel may give a signal to any thread, and a Python handler would then wait for the main one to wake.
    """
    stop, kinds = threading.Event(), (signal.SIGTERM, signal.SIGINT)
    heard, wakeup = socket.socketpair()
    wakeup.setblocking(False)

    def relay() -> None:
        with heard:
            while (number := heard.recv(1)) and number[0] not in kinds:
                pass
            stop.set()
            while heard.recv(64):
                pass

    threading.Thread(target=relay, name="signals", daemon=True).start()
    earlier_wakeup = signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    earlier = {kind: signal.signal(kind, lambda *_: None) for kind in kinds}
    try:
        yield stop
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
        signal.set_wakeup_fd(earlier_wakeup)
        wakeup.close()


def on_stop(stop: threading.Event, interrupt: Callable[[], object]) -> None:
    """Call `interrupt` from another thread once `stop` is set, to end a wait on a socket."""

    def watch() -> None:
        stop.wait()
        with suppress(OSError):
            interrupt()

    threading.Thread(target=watch, name="stop", daemon=True).start()


@contextmanager
def unwinding_on_stop() -> Iterator[None]:
    """SIGTERM and a closed terminal end the block as an error would, so that its clean-up runs."""
    kinds = (signal.SIGTERM, signal.SIGHUP)
    earlier = {kind: signal.signal(kind, lambda number, _: sys.exit(128 + number)) for kind in kinds}
    try:
        yield
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
