"""A door to measure: a camera that shows what it is told, a bridge, a deciding process, a broker and a subscriber."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from threading import Event as Flag

import msgspec
from msgspec.structs import replace as with_fields

from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError
from edge.core.event import Event, EventType
from edge.core.reasons import Reason
from edge.link.broker import Broker
from edge.link.connection import Connection
from edge.recognition.matching.cascade import Verdict
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.terminal import open_terminal
from firmware_bridge.frame import Frame
from firmware_bridge.server import serving

PREFIX = "palmgate-bench"  # not a door's, so that nothing which listens to doors hears a simulated accept
PATIENCE_SECONDS = 60.0  # for any one step, on the slowest board
POLL_SECONDS = 0.05
REST_SECONDS = 0.01  # after an event, for its copy in the log to be delivered, as it is between two visitors
NO_BROKER = "needs --broker, or the embedded one: install palmgate[demo]"


class Slides:
    """A frame source that waits to be given each frame."""

    live = False

    def __init__(self) -> None:
        self._frames: SimpleQueue[Frame] = SimpleQueue()
        self._sequence = 0
        self._wanted = Flag()

    def show(self, frame: Frame) -> None:
        self._sequence += 1
        self._wanted.clear()
        self._frames.put(replace(frame, sequence=self._sequence, captured_ns=time.monotonic_ns()))

    def await_reader(self) -> None:
        if not self._wanted.wait(PATIENCE_SECONDS):
            raise PalmgateError("the benchmark's daemon asks for no frame")

    def read(self) -> Frame:
        self._wanted.set()
        try:
            return self._frames.get(timeout=PATIENCE_SECONDS)
        except Empty:
            raise PalmgateError("no frame was shown") from None


class Rig:
    def __init__(self, slides: Slides, subscriber: Connection, root: str) -> None:
        self._slides = slides
        self._subscriber = subscriber
        self._root = root

    def present(self, frame: Frame) -> tuple[float, str | None]:
        """The milliseconds from the frame at the bridge to its event at the subscriber, and who was let in."""
        self._slides.await_reader()
        began = time.monotonic()
        self._slides.show(frame)
        payload = self.receive("event")
        milliseconds, event = 1000 * (time.monotonic() - began), msgspec.json.decode(payload, type=Event)
        time.sleep(REST_SECONDS)
        return milliseconds, event.person if event.event_type is EventType.ACCEPT else None

    def receive(self, leaf: str) -> bytes:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self._subscriber.exchange(POLL_SECONDS)
            for message in self._subscriber.received():
                if message.topic == f"{self._root}/{leaf}":
                    return message.payload
        raise PalmgateError(f"nothing came on {self._root}/{leaf}")


@contextmanager
def broker_settings(url: str | None, settings: MqttSettings) -> Iterator[MqttSettings | None]:
    """The given broker with the config's login, or else the embedded one, or None if that is not installed."""
    if url is not None:
        given = with_fields(settings, broker=url, prefix=PREFIX, home_assistant=False)
        with _connected(given):
            pass
        yield given
    elif find_spec("amqtt") is None:
        yield None
    else:
        from edge.demo.broker import HOST, embedded_broker

        with embedded_broker() as port:
            yield MqttSettings(f"mqtt://{HOST}:{port}", PREFIX, "3.1.1", home_assistant=False)


@contextmanager
def rig(folder: StateFolder, mqtt: MqttSettings) -> Iterator[Rig]:
    config, slides = new_config(mqtt), Slides()
    root = _root(config)
    with ExitStack() as stack:
        subscriber = stack.enter_context(_connected(mqtt))
        subscriber.subscribe([f"{root}/{leaf}" for leaf in ("status", "event")])
        stack.enter_context(forgetting(config))
        stack.enter_context(serving(folder.bridge_socket, slides))
        stack.enter_context(child(partial(_decide_every_frame, folder, config)))
        door = Rig(slides, subscriber, root)
        door.receive("status")
        yield door


def _decide_every_frame(folder: StateFolder, config: Config) -> None:
    """The daemon, less its waits for a hand to leave or to try again, and less the wait for the card."""
    with stop_signal() as stop, open_terminal(folder, config, _address(config.mqtt)) as terminal:
        terminal.gallery.store.database.run("PRAGMA synchronous=OFF")
        camera = Camera(folder.bridge_socket, stop)
        while not stop.is_set():
            if (sight := camera.acquire()) is not None:
                verdict = Verdict(sight) if isinstance(sight, Reason) else terminal.identify(sight)
                terminal.decide(verdict)


def new_config(mqtt: MqttSettings | None) -> Config:
    """With a name of its own, since a broker drops a client when another takes its name."""
    return Config(terminal=secrets.token_hex(4), mqtt=mqtt or MqttSettings())


@contextmanager
def forgetting(config: Config) -> Iterator[None]:
    """Afterwards, take that terminal's retained messages off the broker."""
    try:
        yield
    finally:
        if config.mqtt.broker is not None:
            with _connected(config.mqtt) as connection:
                for leaf in ("status", "health"):
                    connection.publish(f"{_root(config)}/{leaf}", b"", retain=True)
                while connection.owed:
                    connection.exchange(POLL_SECONDS)


def _root(config: Config) -> str:
    return f"{config.mqtt.prefix}/{config.terminal}"


@contextmanager
def _connected(mqtt: MqttSettings) -> Iterator[Connection]:
    broker = _address(mqtt)
    try:
        connection = Connection(broker, f"{PREFIX}-{secrets.token_hex(4)}")
        while not connection.accepted:
            connection.exchange(POLL_SECONDS)
    except OSError as error:
        raise PalmgateError(f"no link to the broker at {broker}: {error}") from error
    try:
        yield connection
    finally:
        connection.disconnect()


def _address(mqtt: MqttSettings) -> Broker:
    return Broker.at(mqtt.broker or "", mqtt)
