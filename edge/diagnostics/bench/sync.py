"""How fast the sync is: `python -m edge.diagnostics.bench.sync`. The palms are made up, at the size of real ones."""

import json
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import typer

from edge.core.config import Config
from edge.core.event import Event, EventType
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.core.rules import Rules
from edge.demo.palms import made_up_palm
from edge.diagnostics.bench.sync_site import Site, cpu_seconds, wait_until
from edge.door.presentation import CapturedSample
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.hub.hub import Hub
from edge.hub.sync import log_collection
from edge.recognition.capture import Capture, acquire
from edge.sync.client import LOG_BATCH
from edge.sync.pairing import Pairing
from edge.system.state_folder import StateFolder
from edge.terminal.terminal import Terminal, open_terminal
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand

DOOR, MEMBER = "front", "member"
CHANGES = 5
DECISION_PAUSE_SECONDS = 0.2
QUIET_DECISIONS = 15
IDLE_SECONDS = 3.0

Figures = dict[str, Any]


def measure(root: Path, people: int, clients: int, events: int) -> Figures:
    with ExitStack() as stack:
        site = Site(root, stack)
        captures = [acquire(SimulatedHand(1).frame(Modality.IMAGE, pose)) for pose in range(4)]
        figures = {"people": people, "clients": clients} | _fill(site.hub, people, events, captures[:3])
        site.start()
        wait_until(lambda: not site.hub.store.revisions.is_behind(), step=0.2)
        figures["snapshot"] = _snapshot(site, site.paired(DOOR), captures[3])
        site.hub.store.database.run("DELETE FROM terminals WHERE name = ?", DOOR)
        figures["one_change"] = _fan_out(site, clients)
        return figures | {"load_average": round(os.getloadavg()[0], 1), "cores": os.cpu_count()}


def _fill(hub: Hub, people: int, events: int, samples: list[Capture]) -> Figures:
    chance, store = random.Random(0), hub.store
    member = Candidate(MEMBER, {str(number): capture for number, capture in enumerate(samples)})
    Enroller(Gallery(store), Config().false_accept_rate).enrol(member)
    with store.database.transaction():
        for number in range(people - 1):
            store.people.put(Person(f"p{number}", f"Person {number}", rules=Rules(doors=(DOOR,))))
            store.palms.add(f"p{number}", made_up_palm(chance))
    for first in (MEMBER, "p0"):
        hub.revisions.catch_up(first)
    began, now = time.monotonic(), datetime.now(UTC)
    for start in range(1, events + 1, LOG_BATCH):
        seqs = range(start, min(start + LOG_BATCH, events + 1))
        batch = (Event(f"old-{n}", n, now, True, "old", EventType.ACCEPT, Matching.MATCH, MEMBER, False) for n in seqs)
        with store.database.transaction():
            log_collection.collect(
                store, "old", "old", start - 1, [msgspec.Raw(msgspec.json.encode(event)) for event in batch]
            )
    return {"events": events, "events_stored_a_second": round(events / (time.monotonic() - began))}


def _snapshot(site: Site, folder: StateFolder, probe: Capture) -> Figures:
    """A new terminal in this process decides throughout. Halfway, someone whom it has is removed."""
    pairing, hub = Pairing.read(folder.pairing), site.hub
    config, wanted = pairing.applied_to(Config()), hub.store.people.count()
    during: list[float] = []
    removal = None
    cpu, began = site.cpu() | {"terminal": cpu_seconds(os.getpid())}, time.monotonic()
    with open_terminal(folder, config, pairing.reach(None, config.mqtt, folder)) as terminal:
        people = terminal.gallery.store.people
        wait_until(lambda: people.get(MEMBER))
        while (count := people.count()) < wanted:
            if removal is None and count > wanted // 2 and people.get("p0"):
                hub.store.people.remove("p0")
                removal, wanted = round(wait_until(lambda: people.get("p0") is None), 3), wanted - 1
            during.append(_decide(terminal, probe))
        seconds = time.monotonic() - began
        spent = _spent(cpu, site.cpu() | {"terminal": cpu_seconds(os.getpid())})
        after = [_decide(terminal, probe) for _ in range(QUIET_DECISIONS)]
    decisions = {"during": _spread(during), "after": _spread(after)}
    return {"seconds": round(seconds, 1), "cpu_seconds": spent, "removal_seconds": removal, "decision_ms": decisions}


def _decide(terminal: Terminal, probe: Capture) -> float:
    """Milliseconds from a located hand to its committed accept."""
    time.sleep(DECISION_PAUSE_SECONDS)
    began = time.monotonic()
    terminal.keep_up()
    event = terminal.decide(terminal.identify(CapturedSample(probe, probe.quality, began)))
    if event is None or event.person != MEMBER:
        raise RuntimeError(f"the member was not let in: {event}")
    return 1000 * (time.monotonic() - began)


def _fan_out(site: Site, clients: int) -> Figures:
    """From a commit at the hub until every client has stored the change, and the hub has its signature."""
    hub, chance = site.hub, random.Random(1)
    site.start_clients(clients)

    def all_have_signed() -> bool:
        return not hub.store.revisions.is_behind() and not hub.store.database.value(
            "SELECT count(*) FROM terminals WHERE records < ?", hub.store.revisions.latest()
        )

    wait_until(all_have_signed, step=0.2)
    time.sleep(IDLE_SECONDS)
    seconds: dict[str, list[float]] = {"enrolment": [], "removal": []}
    cpu = site.cpu()
    for number in range(CHANGES):
        with hub.store.database.transaction():
            hub.store.people.put(Person(f"new{number}"))
            hub.store.palms.add(f"new{number}", made_up_palm(chance))
        seconds["enrolment"].append(round(wait_until(all_have_signed, step=0.02), 2))
        hub.store.people.remove(f"new{number}")
        seconds["removal"].append(round(wait_until(all_have_signed, step=0.02), 2))
    spent = {name: round(total / (2 * CHANGES), 3) for name, total in _spent(cpu, site.cpu()).items()}
    return {"seconds": seconds, "cpu_seconds_each": spent}


def _spent(before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: round(after[name] - before[name], 2) for name in before}


def _spread(values: list[float]) -> Figures:
    if not values:
        return {"count": 0}
    return {"count": len(values), "median": round(statistics.median(values)), "most": round(max(values))}


def main(people: int = 10_000, clients: int = 200, events: int = 10_000) -> None:
    """Print the figures as JSON."""
    with tempfile.TemporaryDirectory() as root:
        print(json.dumps(measure(Path(root), people, clients, events), indent=2))


if __name__ == "__main__":
    typer.run(main)
