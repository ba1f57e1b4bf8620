"""`palmgate demo`: one simulated door, and what a subscriber hears of six presentations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from edge.core.config import Config
from edge.core.event import EventType
from edge.core.reasons import Matching
from edge.demo.site import SAMPLES, SimulatedSite, enrol
from edge.demo.subscriber import Subscriber, connected
from edge.store.store import Store
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit

MEMBERS = {"member-1": SimulatedHand(1), "member-2": SimulatedHand(2)}
STRANGER = SimulatedHand(3)


@dataclass(frozen=True, slots=True)
class DemoStep:
    caption: str
    hand: SimulatedHand
    modality: Modality
    admits: str | None
    removes: str | None = None  # beforehand


STEPS = [
    DemoStep("member-1 shows a palm to the CCD camera:", MEMBERS["member-1"], Modality.IMAGE, "member-1"),
    DemoStep("A stranger shows a palm to the CCD camera:", STRANGER, Modality.IMAGE, None),
    DemoStep("Someone shows a photograph of member-1's palm:", MEMBERS["member-1"].printed(), Modality.IMAGE, None),
    DemoStep("member-2 shows a palm to the depth sensor:", MEMBERS["member-2"], Modality.DEPTH, "member-2"),
    DemoStep("A stranger shows a palm to the depth sensor:", STRANGER, Modality.DEPTH, None),
    DemoStep("member-1 is removed, and tries again:", MEMBERS["member-1"], Modality.IMAGE, None, removes="member-1"),
]


@contextmanager
def demo_door(show: Callable[[str], None], is_stopped: Callable[[], bool]) -> Iterator[Callable[[DemoStep], bool]]:
    """Yields a function that takes one step, and says whether the subscriber got the right decision."""
    with SimulatedSite() as site, Store.open(folder := site.folder("demo")) as store:
        for person, hand in MEMBERS.items():
            for modality in Modality:
                show(f"Enrolled {person} with {enrol(store, person, hand, modality)} {modality} samples.")
        config, camera = Config(terminal="demo", mqtt=site.start_broker()), SimulatedCamera()
        subscriber = Subscriber(site.enter_context(connected(config.mqtt)), config, show, is_stopped)
        site.start_door(folder, config, camera)
        subscriber.receive("status")

        def take(step: DemoStep) -> bool:
            if step.removes:
                store.people.remove(step.removes)
            camera.present(Visit(step.hand, step.modality, pose_seed=SAMPLES))
            event = subscriber.next_event()
            if step.hand.sheet:
                return (event.event_type, event.reason) == (EventType.DENY, Matching.NOT_A_HAND)
            expected = (EventType.ACCEPT, Matching.MATCH) if step.admits else (EventType.DENY, Matching.UNKNOWN_PALM)
            return (event.event_type, event.reason) == expected and event.person == step.admits

        yield take
