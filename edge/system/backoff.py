"""Trying a connection again and again, at a pace that slows while it keeps failing."""

import threading
import time
from collections.abc import Iterator

FIRST_SECONDS = 0.25
LONGEST_SECONDS = 5.0  # an attempt that lasts this long has worked, and the waits start again


def attempts(stop: threading.Event) -> Iterator[None]:
    """One turn for each attempt, until `stop`, with a wait between them that doubles."""
    wait = FIRST_SECONDS
    while not stop.is_set():
        began = time.monotonic()
        yield
        if time.monotonic() - began > LONGEST_SECONDS:
            wait = FIRST_SECONDS
        stop.wait(wait)
        wait = min(2 * wait, LONGEST_SECONDS)
