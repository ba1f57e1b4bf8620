"""A whole door in a temporary folder: broker, simulated camera, bridge, daemon and a subscriber."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError
from edge.core.event import Event, EventType
from edge.core.reasons import Matching
from edge.demo.broker import HOST, embedded_broker
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.link.broker import Broker
from edge.recognition.capture import acquire
from edge.store.store import Store
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.daemon import Daemon
from edge.terminal.enrolment.live import SAMPLES
from edge.terminal.terminal import open_terminal
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit

CONFIG = Config(terminal="demo", mqtt=MqttSettings(protocol="3.1.1"))
ROOT = f"{CONFIG.mqtt.prefix}/{CONFIG.terminal}"
MEMBERS = {"member-1": SimulatedHand(1), "member-2": SimulatedHand(2)}
STRANGER = SimulatedHand(3)
WAIT_SECONDS = 60.0  # for any one message, on the slowest board
POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Scene:
    caption: str
    hand: SimulatedHand
    modality: Modality
    admits: str | None
    removes: str | None = None  # beforehand


STORY = [
    Scene("member-1 shows a palm to the CCD camera:", MEMBERS["member-1"], Modality.IMAGE, "member-1"),
    Scene("A stranger shows a palm to the CCD camera:", STRANGER, Modality.IMAGE, None),
    Scene("member-2 shows a palm to the depth sensor:", MEMBERS["member-2"], Modality.DEPTH, "member-2"),
    Scene("A stranger shows a palm to the depth sensor:", STRANGER, Modality.DEPTH, None),
    Scene("member-1 is removed, and tries again:", MEMBERS["member-1"], Modality.IMAGE, None, removes="member-1"),
]


class SimulatedDoor:
    def __init__(self, store: Store, show: Callable[[str], None], stop: threading.Event) -> None:
        self.camera = SimulatedCamera()
        self.inbox: SimpleQueue[MQTTMessage] = SimpleQueue()
        self._store = store
        self._show = show
        self._stop = stop

    def enrol(self, person: str, modality: Modality) -> None:
        captures = {str(pose): acquire(MEMBERS[person].frame(modality, pose)) for pose in range(SAMPLES)}
        outcome = Enroller(Gallery(self._store), CONFIG.false_accept_rate).enrol(Candidate(person, captures))
        if outcome.refusal is not None:
            raise PalmgateError(f"the demo could not enrol {person}: {outcome.refusal}")
        self._show(f"Enrolled {person} with {outcome.samples} {modality} samples.")

    def play(self, scene: Scene) -> bool:
        """Whether the subscriber got the right decision."""
        if scene.removes:
            self._store.people.remove(scene.removes)
        self.camera.present(Visit(scene.hand, scene.modality, pose_seed=SAMPLES))
        event = msgspec.json.decode(self.receive("event"), type=Event)
        expected = (EventType.ACCEPT, Matching.MATCH) if scene.admits else (EventType.DENY, Matching.UNKNOWN_PALM)
        return (event.event_type, event.reason) == expected and event.person == scene.admits

    def receive(self, leaf: str) -> bytes:
        """Show what the subscriber gets, up to the next message on this topic."""
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline and not self._stop.is_set():
            try:
                message = self.inbox.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            self._show(f"{message.topic} {message.payload.decode()}")
            if message.topic == f"{ROOT}/{leaf}":
                return bytes(message.payload)
        raise PalmgateError("the demo was stopped" if self._stop.is_set() else f"nothing came on {ROOT}/{leaf}")


@contextmanager
def simulated_door(show: Callable[[str], None], stop: threading.Event) -> Iterator[SimulatedDoor]:
    with ExitStack() as stack:
        folder = StateFolder(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="palmgate-demo-"))))
        door = SimulatedDoor(stack.enter_context(Store.open(folder)), show, stop)
        port = stack.enter_context(embedded_broker())
        stack.enter_context(_subscriber(port, door.inbox))
        stack.enter_context(serving(folder.bridge_socket, door.camera))
        stack.enter_context(child(partial(run_daemon, folder, CONFIG, f"mqtt://{HOST}:{port}")))
        for person in MEMBERS:
            for modality in Modality:
                door.enrol(person, modality)
        door.receive("status")
        yield door


@contextmanager
def _subscriber(port: int, inbox: "SimpleQueue[MQTTMessage]") -> Iterator[None]:
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: _subscribe(client)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, message: inbox.put(message)
    client.connect(HOST, port)
    client.loop_start()
    try:
        subscribed.wait(WAIT_SECONDS)
        yield
    finally:
        client.disconnect()
        client.loop_stop()


def _subscribe(client: Client) -> None:
    client.subscribe([(f"{ROOT}/status", 0), (f"{ROOT}/event", 0)])


def run_daemon(folder: StateFolder, config: Config, url: str) -> None:
    with stop_signal() as stop, open_terminal(folder, config, Broker.at(url, config.mqtt)) as terminal:
        Daemon(terminal, Camera(folder.bridge_socket, stop)).run(stop)
