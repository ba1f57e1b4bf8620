"""`palmgate demo --console`: a hub with its console, and two doors with simulated cameras."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

from edge.core.config import Config, ConsoleSettings
from edge.core.person import Person
from edge.core.role import Role
from edge.core.rules import Rules
from edge.demo.history import make_up_history
from edge.demo.site import BY, SAMPLES, SimulatedSite, enrol
from edge.hub.console.accounts import AccountService
from edge.hub.console.app import serving
from edge.hub.console.console import Console
from edge.hub.console.trends import DAYS
from edge.store.store import Store
from edge.sync.pairing import Pairing
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit

DOORS = ("front", "lab")
MEMBERS, NEW_HANDS = 8, 3
PAST_EVENTS = 2000


class DemoHands:
    """The console's `DemoControls`. Each showing has a new pose, as a real hand would."""

    def __init__(self) -> None:
        self.doors = DOORS
        self._hands = {f"Member {n}'s hand": SimulatedHand(n) for n in range(1, MEMBERS + 1)}
        self._hands |= {f"New hand {n}": SimulatedHand(MEMBERS + n) for n in range(1, NEW_HANDS + 1)}
        self._hands["A photograph of Member 1's hand"] = SimulatedHand(1).printed()
        self.hands = list(self._hands)
        self.cameras = {door: SimulatedCamera() for door in DOORS}
        self._poses = count(SAMPLES)

    def show(self, hand: str, door: str) -> None:
        self.cameras[door].present(Visit(self._hands[hand], Modality.IMAGE, next(self._poses)))


@contextmanager
def demo_console(operator: str, password: str) -> Iterator[str]:
    """Yields the console's address."""
    with SimulatedSite() as site:
        config = Config(trust_system_clock=True, mqtt=site.start_broker(), console=ConsoleSettings(port=0))
        store, hands = site.hub.store, DemoHands()
        AccountService(store, BY).add_operator(operator, password, Role.ADMINISTRATOR)
        folders = {door: site.paired(door) for door in DOORS}
        members = [_add_member(store, number) for number in range(1, MEMBERS + 1)]
        make_up_history(store, DOORS, members, PAST_EVENTS, DAYS, datetime.now(UTC))
        site.start_hub(config)
        for door, folder in folders.items():
            site.start_door(folder, Pairing.read(folder.pairing).applied_to(config), hands.cameras[door])
        with Console.open(site.hub.folder, config, demo=hands) as console, serving(console) as address:
            yield address


def _add_member(store: Store, number: int) -> str:
    """The last member may use only the first door."""
    consent = (datetime.now(UTC) - timedelta(DAYS + number)).date()
    rules = Rules(doors=DOORS[:1]) if number == MEMBERS else Rules()
    person = Person(f"{number:04}", f"Member {number}", consent=consent, rules=rules)
    store.people.put(person)
    enrol(store, person.id, SimulatedHand(number), Modality.IMAGE)
    return person.id
