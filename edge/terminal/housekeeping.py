"""The daemon's chores, on a thread and a connection of their own: expiries, retention and the outbox's cap."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from edge.core.config import LogSettings
from edge.gallery.retention import cap_outbox, delete_old
from edge.gallery.store import Store
from edge.terminal.admission import note_expiries
from edge.terminal.clock import Clock

CHORE_SECONDS = 60.0

log = logging.getLogger(__name__)


@contextmanager
def housekeeping(store: Store, clock: Clock, settings: LogSettings) -> Iterator[None]:
    """Do the chores at once, then every minute while the block runs."""
    closing = threading.Event()

    def work() -> None:
        elapsed = 0.0
        while True:
            began = time.monotonic()
            try:
                _chores(store, clock, settings, elapsed)
            except Exception as error:  # the next round may succeed
                log.warning("The log and the expiries could not be tidied: %s", error)
            if closing.wait(CHORE_SECONDS):
                return
            elapsed = time.monotonic() - began

    thread = threading.Thread(target=work, name="housekeeping", daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def _chores(store: Store, clock: Clock, settings: LogSettings, elapsed: float) -> None:
    stamp = clock.stamp()
    cap_outbox(store, stamp, settings.outbox_events)
    note_expiries(store, stamp)
    if stamp.clock_trusted:
        delete_old(store, stamp.time, elapsed, timedelta(settings.retention_days))
