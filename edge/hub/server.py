"""`hub serve`: one thread between the broker and the responder."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from edge.core.config import LogSettings
from edge.core.errors import StoreFault
from edge.gallery.people_service import PeopleService
from edge.gallery.site_service import SiteService
from edge.hub.doors.lockdown import store_lockdowns
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.hub.sync.responder import Responder, TrustedTime
from edge.link.broker import Broker
from edge.link.connection import Connection, Message
from edge.store.database import BRIEF_WAIT_SECONDS
from edge.store.hub.audit_log import HUB_NAME
from edge.store.retention import delete_old
from edge.sync import protocol
from edge.system.backoff import attempts

POLL_SECONDS = 0.05  # how soon a change made by another process is noticed
VETO_SECONDS = 1.0
CHORE_SECONDS = 60.0
BATCH_MESSAGES = 50  # to a commit
BATCH_BYTES = 500_000

log = logging.getLogger(__name__)


class Server:
    """`on_turn` is called many times a second while the server is alive, with or without a broker.

    While `clock` gives no time, the hub signs none and deletes no old event.
    """

    def __init__(
        self,
        hub: Hub,
        broker: Broker,
        settings: LogSettings,
        on_turn: Callable[[], None] = lambda: None,
        clock: TrustedTime = lambda: None,
    ) -> None:
        hub.store.database.erasure_wait_seconds = BRIEF_WAIT_SECONDS
        self._hub = hub
        self._broker = broker
        self._retention = timedelta(settings.retention_days)
        self._on_turn = on_turn
        self._clock = clock
        self._responder = Responder(hub, clock)
        self._last_chores: float | None = None
        self._next_look = self._next_vetoes = 0.0
        self._last_complaint = ""

    def run(self, stop: threading.Event) -> None:
        with self._despite_the_store():
            self._hub.store.commands.tidy(keep_seconds=0)
        for _ in attempts(stop):
            try:
                self._session(stop)
            except Exception as error:  # whatever it was, the doors must go on hearing of removals
                cause = (
                    "The store failed" if isinstance(error, StoreFault) else f"No link to the broker at {self._broker}"
                )
                if f"{cause}: {error}" != self._last_complaint:
                    log.warning("%s: %s. Trying again.", cause, error)
                self._last_complaint = f"{cause}: {error}"
            self._on_turn()

    def _session(self, stop: threading.Event) -> None:
        with self._despite_the_store():
            self._chores()
        prefix = Identity.of(self._hub.store).prefix
        connection = Connection(self._broker, f"{prefix}:hub")
        try:
            while not connection.accepted:
                connection.exchange(POLL_SECONDS)
                if stop.is_set():
                    return
            connection.subscribe([f"{prefix}/+/{leaf}" for leaf in ("status", *protocol.TO_HUB)])
            _send(connection, self._responder.greet(time.monotonic()))
            log.info("Serving through the broker at %s.", self._broker)
            self._last_complaint = ""
            while not stop.is_set():
                self._turn(connection)
            connection.disconnect()
        finally:
            connection.abort()

    def _turn(self, connection: Connection) -> None:
        self._on_turn()
        if messages := _gather(connection, max(self._next_look - time.monotonic(), 0)):
            with self._despite_the_store():
                _send(connection, self._responder.answer(messages, time.monotonic()))
        if time.monotonic() >= self._next_look:
            with self._despite_the_store():
                self._store_vetoes()
                self._hub.revisions.catch_up()
                self._chores()
            _send(connection, self._responder.nudge(time.monotonic()))
            self._next_look = time.monotonic() + POLL_SECONDS

    @contextmanager
    def _despite_the_store(self) -> Iterator[None]:
        """The connection stays while the store cannot be written, since a lockdown must still get through."""
        try:
            yield
        except StoreFault as fault:
            if str(fault) != self._last_complaint:
                log.warning("The store failed: %s. Trying again.", fault)
            self._last_complaint = str(fault)

    def _store_vetoes(self) -> None:
        if time.monotonic() >= self._next_vetoes:
            self._next_vetoes = time.monotonic() + VETO_SECONDS
            store_lockdowns(self._hub.store)
            PeopleService(self._hub.store, HUB_NAME).store_vetoes()

    def _chores(self) -> None:
        now = time.monotonic()
        elapsed = 0.0 if self._last_chores is None else now - self._last_chores
        if self._last_chores is None or elapsed >= CHORE_SECONDS:
            self._last_chores = now
            self._hub.store.commands.tidy()
            if trusted := self._clock():
                self._hub.store.audit_log.note_trusted_time(trusted)
                delete_old(self._hub.store, trusted, elapsed, self._retention)
                SiteService(self._hub.store, HUB_NAME).do_chores(trusted)
            self._hub.store.database.empty_write_ahead_log()  # another process's erasure may have been held up


def _gather(connection: Connection, wait: float) -> list[Message]:
    """Whatever has come. The connection reads one message at a time."""
    messages: list[Message] = []
    connection.exchange(wait)
    while more := connection.received():
        messages += more
        if len(messages) >= BATCH_MESSAGES or sum(len(message.payload) for message in messages) >= BATCH_BYTES:
            break
        connection.exchange(0)
    return messages


def _send(connection: Connection, publishes: Iterable[tuple[str, bytes]]) -> None:
    for topic, payload in publishes:
        connection.send(topic, payload)
