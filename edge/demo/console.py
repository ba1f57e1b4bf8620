"""A whole site in a temporary folder: a broker, a hub with its console, and two doors with simulated cameras."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from edge.core.config import Config, ConsoleSettings, MqttSettings
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.rules import Rules
from edge.demo.broker import HOST, embedded_broker
from edge.demo.door import run_daemon
from edge.demo.history import make_up_history
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.hub import setup
from edge.hub.console import app
from edge.hub.console.accounts import AccountService
from edge.hub.console.console import Console
from edge.hub.console.trends import DAYS
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub
from edge.hub.server import Server
from edge.link.broker import Broker
from edge.recognition.capture import acquire
from edge.sync.pairing import pair
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.enrolment.live import SAMPLES
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit

CONFIG = Config(trust_system_clock=True, mqtt=MqttSettings(protocol="3.1.1"), console=ConsoleSettings(port=0))
OPERATOR, BY = "demo", "the demo"
DOORS = ("front", "lab")
MEMBERS, NEW_HANDS = 8, 3
PAST_EVENTS = 2000


class Hands:
    """The console's `Stage`. Each showing has a new pose, as a real hand would."""

    def __init__(self) -> None:
        self.doors = DOORS
        self.hands = [f"Member {n}'s hand" for n in range(1, MEMBERS + 1)]
        self.hands += [f"New hand {n}" for n in range(1, NEW_HANDS + 1)]
        self.cameras = {door: SimulatedCamera() for door in DOORS}
        self._poses = count(SAMPLES)

    def show(self, hand: str, door: str) -> None:
        self.cameras[door].present(Visit(SimulatedHand(1 + self.hands.index(hand)), Modality.IMAGE, next(self._poses)))


@dataclass(frozen=True, slots=True)
class Entrance:
    address: str
    operator: str
    password: str


@contextmanager
def simulated_site() -> Iterator[Entrance]:
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="palmgate-demo-")))
        folder, hands, password = StateFolder(root / "hub"), Hands(), secrets.token_hex(8)
        url = f"mqtt://{HOST}:{stack.enter_context(embedded_broker())}"
        setup.initialise(folder, CONFIG.mqtt.prefix)
        with Hub.open(folder) as hub:
            AccountService(hub.store, BY).add_operator(OPERATOR, password)
            pairings = {door: add_terminal(hub, door, BY) for door in DOORS}
            members = [_enrol(hub, number) for number in range(1, MEMBERS + 1)]
            make_up_history(hub.store, DOORS, members, PAST_EVENTS, DAYS, datetime.now(UTC))
        stack.enter_context(child(partial(_run_hub, folder, url)))
        for door, pairing in pairings.items():
            state = StateFolder(root / door)
            pair(state, pairing)
            stack.enter_context(serving(state.bridge_socket, hands.cameras[door]))
            stack.enter_context(child(partial(run_daemon, state, pairing.applied_to(CONFIG), url)))
        console = stack.enter_context(Console.open(folder, CONFIG, demo=hands))
        yield Entrance(stack.enter_context(app.serving(console)), OPERATOR, password)


def _enrol(hub: Hub, number: int) -> str:
    """The last member may use only the first door."""
    consent = (datetime.now(UTC) - timedelta(DAYS + number)).date()
    rules = Rules(doors=DOORS[:1]) if number == MEMBERS else Rules()
    person = Person(f"{number:04}", f"Member {number}", consent=consent, rules=rules)
    captures = {str(pose): acquire(SimulatedHand(number).frame(Modality.IMAGE, pose)) for pose in range(SAMPLES)}
    hub.store.people.put(person)
    outcome = Enroller(Gallery(hub.store), CONFIG.false_accept_rate).enrol(Candidate(person.id, captures))
    if outcome.refusal is not None:
        raise PalmgateError(f"the demo could not enrol {person.name}: {outcome.refusal}")
    return person.id


def _run_hub(folder: StateFolder, url: str) -> None:
    with stop_signal() as stop, Hub.open(folder) as hub:
        Server(hub, Broker.at(url, CONFIG.mqtt), CONFIG.log, clock=partial(datetime.now, UTC)).run(stop)
