"""A door to measure: a camera that gives the frames it is given, a bridge, a deciding process and a subscriber."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from queue import Empty, SimpleQueue

from msgspec.structs import replace as with_fields

from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.reasons import Reason
from edge.demo.site import SimulatedSite
from edge.demo.subscriber import PATIENCE_SECONDS, POLL_SECONDS, Subscriber, address_of, connected, topic_root
from edge.diagnostics.bench.galleries import FilledGallery
from edge.diagnostics.bench.population import Attempt, Tally
from edge.recognition.matching.cascade import Verdict
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.terminal import open_terminal
from firmware_bridge.frame import Frame

PREFIX = "palmgate-bench"  # not a door's, so that nothing which listens to doors hears a simulated accept
REST_SECONDS = 0.01  # after an event, for its copy in the log to be delivered, as it is between two visitors


class TimedDoor:
    """It is its bridge's frame source, and gives a frame only when `latency` presents one."""

    live = False

    def __init__(self, subscriber: Subscriber) -> None:
        self.tally = Tally()
        self._subscriber = subscriber
        self._frames: SimpleQueue[Frame] = SimpleQueue()
        self._sequence = 0
        self._wanted = threading.Event()

    def latency(self, attempt: Attempt) -> float:
        """The milliseconds from the frame at the bridge to its event at the subscriber."""
        if not self._wanted.wait(PATIENCE_SECONDS):
            raise PalmgateError("the benchmark's daemon asks for no frame")
        self._wanted.clear()
        self._sequence += 1
        began = time.monotonic()
        self._frames.put(replace(attempt.frame, sequence=self._sequence, captured_ns=time.monotonic_ns()))
        event = self._subscriber.next_event()
        milliseconds = 1000 * (time.monotonic() - began)
        self.tally.check(attempt, event.person if event.event_type is EventType.ACCEPT else None)
        time.sleep(REST_SECONDS)
        return milliseconds

    def read(self) -> Frame:
        self._wanted.set()
        try:
            return self._frames.get(timeout=PATIENCE_SECONDS)
        except Empty:
            raise PalmgateError("no frame was shown") from None


@contextmanager
def timed_door(filled: FilledGallery, mqtt: MqttSettings) -> Iterator[TimedDoor]:
    with passing_terminal(mqtt) as config, connected(mqtt) as connection, SimulatedSite() as site:
        subscriber = Subscriber(connection, config)
        door = TimedDoor(subscriber)
        site.start_door(filled.folder, config, door, _decide_every_frame)
        subscriber.receive("status")
        door.latency(filled.population.attempts[0])  # loads the models
        yield door


def _decide_every_frame(folder: StateFolder, config: Config) -> None:
    """The daemon, less its waits for a hand to leave or to try again, and less the wait for the card."""
    with stop_signal() as stop, open_terminal(folder, config, address_of(config.mqtt)) as terminal:
        terminal.gallery.store.database.give_up_durability()
        camera = Camera(folder.bridge_socket, stop, checks_hands=False)  # its frames are plain pictures
        while not stop.is_set():
            if (acquired := camera.acquire()) is not None:
                verdict = Verdict(acquired) if isinstance(acquired, Reason) else terminal.identify(acquired)
                terminal.decide(verdict)


def broker_settings(site: SimulatedSite, url: str | None, settings: MqttSettings) -> MqttSettings | None:
    """The given broker with the config's login, or else the embedded one, or None if that is not installed."""
    if url is None and find_spec("amqtt") is None:
        return None
    mqtt = site.start_broker() if url is None else with_fields(settings, broker=url)
    mqtt = with_fields(mqtt, prefix=PREFIX, home_assistant=False)
    with connected(mqtt):  # so that a wrong address is named before any work
        return mqtt


@contextmanager
def passing_terminal(mqtt: MqttSettings | None) -> Iterator[Config]:
    """A config with a new name, as a broker drops a client whose name is taken. Its retained messages go afterwards."""
    config = Config(terminal=secrets.token_hex(4), mqtt=mqtt or MqttSettings())
    try:
        yield config
    finally:
        if mqtt is not None:
            with connected(mqtt) as connection:
                for leaf in ("status", "health"):
                    connection.publish(f"{topic_root(config)}/{leaf}", b"", retain=True)
                while connection.owed:
                    connection.exchange(POLL_SECONDS)
