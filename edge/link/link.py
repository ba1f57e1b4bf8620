"""The terminal's MQTT link: a thread of its own, so that no broker can hold up a decision."""

import logging
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

import msgspec

from edge.core.event import Event
from edge.link import home_assistant
from edge.link.broker import Broker
from edge.link.connection import Connection
from edge.link.home_assistant import Discovery
from edge.link.messages import Health
from edge.link.outbox import Outbox
from edge.store.event_log import EventLog
from edge.system.backoff import attempts

LIVE_SECONDS = 2.0  # an event this old is not live, and neither is a broker silent for this long
HEALTH_SECONDS = 10.0
POLL_SECONDS = 0.25  # also finds events that other processes have logged
RIVAL_DROPS, RIVAL_SECONDS = 3, 60.0  # so many connections lost so soon after they were accepted
_RIVAL = (
    "The broker keeps dropping this connection. Another terminal is probably using the name %s:"
    " give each its own `terminal`, and never run two from copies of one card."
)
HUB_WAIT_SECONDS = 3.0  # a hub silent for this long is not waited for
FAREWELL_SECONDS = 1.0  # at a stop: for the outbox, then as long again for `offline`

log = logging.getLogger(__name__)


class Sync(Protocol):
    """What the link carries for a paired terminal: `edge.sync.client`. Topics are under the terminal's root."""

    wake: Callable[[], None]

    @property
    def topics(self) -> Sequence[str]: ...
    @property
    def answered(self) -> float: ...
    def is_in_step(self, seq: int) -> bool: ...
    def reconnected(self) -> None: ...
    def watch(self, now: float) -> None: ...
    def speak(self, now: float) -> tuple[str, bytes] | None: ...
    def hear(self, topic: str, payload: bytes, now: float, *, retained: bool) -> None: ...


class Link:
    """`events`, `health` and `sync` are used on the link's thread, and on no other until `stop` has returned."""

    def __init__(
        self,
        broker: Broker,
        root: str,
        events: EventLog,
        health: Callable[[], Health],
        sync: Sync | None = None,
        discovery: Discovery | None = None,
    ) -> None:
        self.sync = sync  # without one it takes no command and no gallery
        self.tried = threading.Event()  # the first attempt to connect has ended, either way
        self.connected = False
        self._turned_away: str | None = None
        self._broker = broker
        self._root = root
        self._health = health
        self._discovery = discovery
        self._outbox = Outbox(events, f"{root}/log")
        self._live: deque[tuple[float, Event]] = deque()
        self._last_seq = 0
        self._next_health = self._next_poll = self._hub_wanted = -math.inf
        self._stopping = threading.Event()
        self._using_store = threading.Lock()
        self._bell, self._ringer = socket.socketpair()
        self._bell.setblocking(False)
        self._ringer.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        if sync is not None:
            sync.wake = self._ring

    @property
    def refusal(self) -> str | None:
        """Why a broker that answers is not getting the log."""
        return self._turned_away or self._outbox.trouble

    @property
    def delivering(self) -> bool:
        """Whether waiting would get more of the announced events acknowledged."""
        return self.connected and self.refusal is None and self._outbox.acknowledged < self._last_seq

    @property
    def syncing(self) -> bool:
        """Whether a hub that answers has more to send, or has yet to sign for the announced events."""
        sync = self.sync
        if sync is None or not self.connected:
            return False
        heard = max(sync.answered, self._hub_wanted)
        return not sync.is_in_step(self._last_seq) and time.monotonic() - heard < HUB_WAIT_SECONDS

    def start(self) -> None:
        self._thread.start()

    def announce(self, event: Event) -> None:
        """Publish a committed event on `event` if the broker is there now. It reaches `log` either way."""
        self._last_seq = max(event.seq, self._last_seq)
        self._hub_wanted = time.monotonic()
        if self.connected:
            self._live.append((time.monotonic(), event))
            self._ring()

    def report_health(self) -> None:
        self._next_health = -math.inf
        self._ring()

    def stop(self) -> None:
        """It does not wait for a connection still being made: a name look-up cannot be interrupted."""
        self._stopping.set()
        self._ring()
        with self._using_store:
            self._bell.close()
            self._ringer.close()

    def _ring(self) -> None:
        with suppress(OSError):  # full, or closed by a stop
            self._ringer.send(b"!")

    def _run(self) -> None:
        last_complaint, drops = None, deque[float](maxlen=RIVAL_DROPS)
        for _ in attempts(self._stopping):
            try:
                self._session()
            except Exception as error:  # whatever it was, the link must outlive it
                if self.connected or str(error) != last_complaint:
                    log.warning("No link to the broker at %s: %s. Events wait in the outbox.", self._broker, error)
                last_complaint = str(error)
                drops += [time.monotonic()] * self.connected
                if len(drops) == RIVAL_DROPS and drops[-1] - drops[0] < RIVAL_SECONDS:
                    drops.clear()
                    log.warning(_RIVAL, self._root)
            self.connected = False
            self.tried.set()
            with self._using_store:
                if self.sync is not None and not self._stopping.is_set():
                    self.sync.watch(time.monotonic())

    def _session(self) -> None:
        self._turned_away = None
        connection = Connection(self._broker, self._root, will=(f"{self._root}/status", b"offline"))
        with self._using_store:
            try:
                while not (connection.accepted or self._stopping.is_set()):
                    connection.exchange(POLL_SECONDS)
                if connection.accepted:
                    self._serve(connection)
            finally:
                self._turned_away = connection.refusal
                connection.abort()
                self._outbox.mark()

    def _serve(self, connection: Connection) -> None:
        self._live.clear()
        self._outbox.rewind()
        self._next_health = self._next_poll = -math.inf
        connection.publish(f"{self._root}/status", b"online", retain=True)
        if self.sync is not None:
            connection.subscribe([f"{self._root}/{leaf}" for leaf in self.sync.topics])
            self.sync.reconnected()
            self._hub_wanted = time.monotonic()
        if self._discovery is not None:
            connection.subscribe([home_assistant.STATUS_TOPIC])
            self._discovery.is_wanted = True
        self.connected = True
        self.tried.set()
        log.info("Connected to the broker at %s.", self._broker)
        while not self._stopping.is_set():
            self._turn(connection)
        deadline = time.monotonic() + FAREWELL_SECONDS
        while (self._live or self.delivering) and time.monotonic() < deadline:
            self._turn(connection)
        self._say_offline(connection)

    def _turn(self, connection: Connection) -> None:
        answers = connection.exchange(POLL_SECONDS, self._bell)
        is_due = bool(answers) or time.monotonic() >= self._next_poll  # the hub's messages add nothing to the outbox
        with suppress(BlockingIOError):
            is_due |= bool(self._bell.recv(4096))
        sent_live = self._send_live(connection)
        self._receive(connection)
        if self.sync is not None:
            self._ask_hub(self.sync, connection)
        if self._discovery is not None and connection.room > 0 and self._discovery.take_turn(time.monotonic()):
            connection.publish(self._discovery.topic, self._discovery.payload, retain=True)
        self._outbox.hear(answers)
        if is_due:
            self._outbox.send(connection)
            self._next_poll = time.monotonic() + POLL_SECONDS
        unwatched = sent_live and not connection.owed  # only a publish that is owed an answer can show silence
        if connection.room > 0 and (unwatched or time.monotonic() >= self._next_health):
            self._next_health = time.monotonic() + HEALTH_SECONDS
            connection.publish(f"{self._root}/health", msgspec.json.encode(self._health()), retain=True)

    def _receive(self, connection: Connection) -> None:
        for message in connection.received():
            if self._discovery is not None and message.topic == home_assistant.STATUS_TOPIC:
                self._discovery.hear(message.payload)
            elif self.sync is not None:
                leaf = message.topic.removeprefix(f"{self._root}/")
                self.sync.hear(leaf, message.payload, time.monotonic(), retained=message.retained)

    def _ask_hub(self, sync: Sync, connection: Connection) -> None:
        sync.watch(time.monotonic())
        if question := sync.speak(time.monotonic()):
            connection.send(f"{self._root}/{question[0]}", question[1])

    def _send_live(self, connection: Connection) -> bool:
        sent = False
        while self._live:
            announced, event = self._live.popleft()
            if max(connection.silence, time.monotonic() - announced) < LIVE_SECONDS:
                connection.send_now_or_never(f"{self._root}/event", msgspec.json.encode(event))
                sent = True
        return sent

    def _say_offline(self, connection: Connection) -> None:
        """A clean disconnect drops the will, so it is made only once the broker has acknowledged `offline`."""
        if connection.room <= 0:
            return
        connection.publish(f"{self._root}/status", b"offline", retain=True)
        deadline = time.monotonic() + FAREWELL_SECONDS
        while connection.owed and time.monotonic() < deadline:
            self._outbox.hear(connection.exchange(POLL_SECONDS))
        if not connection.owed:
            connection.disconnect()
