"""Stopping on SIGTERM or Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue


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
def unwinding_on_stop() -> Iterator[None]:
    """SIGTERM and a closed terminal end the block as an error would, so that its clean-up runs."""
    kinds = (signal.SIGTERM, signal.SIGHUP)
    earlier = {kind: signal.signal(kind, lambda number, _: sys.exit(128 + number)) for kind in kinds}
    try:
        yield
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
