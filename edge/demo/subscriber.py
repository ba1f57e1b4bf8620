"""What a program that listens to one simulated door hears."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError
from edge.core.event import Event
from edge.link.broker import Broker
from edge.link.connection import Connection

PATIENCE_SECONDS = 60.0  # for any one step, on the slowest board
POLL_SECONDS = 0.05


class Subscriber:
    """`show` gets each message as a line of text. A wait ends early once `is_stopped`."""

    def __init__(
        self,
        connection: Connection,
        config: Config,
        show: Callable[[str], None] | None = None,
        is_stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        self._connection = connection
        self._root = topic_root(config)
        self._show = show
        self._is_stopped = is_stopped
        connection.subscribe([f"{self._root}/status", f"{self._root}/event"])

    def next_event(self) -> Event:
        return msgspec.json.decode(self.receive("event"), type=Event)

    def receive(self, leaf: str) -> bytes:
        """The next message on this topic."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self._is_stopped():
            self._connection.exchange(POLL_SECONDS)
            for message in self._connection.received():
                if self._show:
                    self._show(f"{message.topic} {message.payload.decode()}")
                if message.topic == f"{self._root}/{leaf}":
                    return message.payload
        raise PalmgateError("the demo was stopped" if self._is_stopped() else f"nothing came on {self._root}/{leaf}")


@contextmanager
def connected(mqtt: MqttSettings) -> Iterator[Connection]:
    broker = address_of(mqtt)
    try:
        connection = Connection(broker, f"{mqtt.prefix}-{secrets.token_hex(4)}")
        while not connection.accepted:
            connection.exchange(POLL_SECONDS)
    except OSError as error:
        raise PalmgateError(f"no link to the broker at {broker}: {error}") from error
    try:
        yield connection
    finally:
        connection.disconnect()


def address_of(mqtt: MqttSettings) -> Broker:
    return Broker.at(mqtt.broker or "", mqtt)


def topic_root(config: Config) -> str:
    return f"{config.mqtt.prefix}/{config.terminal}"
