"""The daemon's chores, on a thread and a connection of their own: expiries, retention and the outbox's cap."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from edge.core.config import LogSettings
from edge.core.event import Stamp
from edge.gallery.site_service import SiteService
from edge.store.retention import cap_outbox, delete_old
from edge.store.store import Store
from edge.system.clock import Clock
from edge.terminal.admission import note_expiries

CHORE_SECONDS = 60.0
LOOK_SECONDS = 0.5  # at the clock, so that a day's end is seen before the clock can be set back
_QUARTER_SECONDS = 900

log = logging.getLogger(__name__)


class _Expiries:
    """Notes them whenever the clock enters another quarter of an hour: every time zone's midnight begins one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._quarter = -math.inf
        self._latest: Stamp | None = None  # kept until it has been noted, whatever the clock does meanwhile

    def see(self, stamp: Stamp) -> None:
        if stamp.clock_trusted and (quarter := stamp.time.timestamp() // _QUARTER_SECONDS) != self._quarter:
            self._quarter, self._latest = quarter, max(stamp, self._latest or stamp, key=lambda each: each.time)
        if self._latest is not None:
            note_expiries(self._store, self._latest)
            self._latest = None


@contextmanager
def housekeeping(store: Store, clock: Clock, settings: LogSettings) -> Iterator[None]:
    """Do the chores at once, then every minute while the block runs."""
    closing = threading.Event()

    def work() -> None:
        expiries, last_round = _Expiries(store), None
        while True:
            with suppress(Exception):  # each is tried again, and the round reports a failing store
                expiries.see(clock.stamp())
            with suppress(OSError):
                store.vetoes.move_to_card()
            elapsed = 0.0 if last_round is None else time.monotonic() - last_round
            if last_round is None or elapsed >= CHORE_SECONDS:
                last_round = time.monotonic()
                try:
                    _chores(store, clock, settings, elapsed)
                except Exception as error:  # the next round may succeed
                    log.warning("The log and the expiries could not be tidied: %s", error)
            if closing.wait(LOOK_SECONDS):
                return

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
        SiteService(store, stamp.terminal).do_chores(stamp.time)
