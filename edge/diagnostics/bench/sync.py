"""The sync, by the clock: Mosquitto with TLS and ACLs, `hub serve`, and terminals, each in a process."""

import os
import shutil
import socket
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.event import Event, EventType
from edge.core.group import EVERY_DOOR
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.core.rules import Rules
from edge.demo.site import BY, SimulatedSite
from edge.diagnostics.bench.galleries import add_people
from edge.diagnostics.bench.plan import NARROWING_DOORS, SYNC_DOORS, SYNC_EVENTS, Group, Plan
from edge.diagnostics.bench.population import Population, Subject
from edge.diagnostics.bench.processes import PALMGATE, cpu_seconds, few, running
from edge.diagnostics.bench.rows import BenchRow
from edge.door.presentation import CapturedSample
from edge.gallery.group_service import GroupService
from edge.gallery.people_service import PeopleService
from edge.hub import setup
from edge.hub.broker.files import BrokerFiles
from edge.hub.doors.pairing import remove_terminal
from edge.hub.hub import Hub
from edge.hub.sync import log_collection
from edge.link.link import Link
from edge.recognition.capture import Capture, acquire
from edge.store.store import Store
from edge.sync.client import LOG_BATCH, SyncClient
from edge.sync.pairing import Pairing
from edge.system.clock import Clock
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.sync_adapter import SyncAdapter
from edge.terminal.terminal import Terminal, open_terminal

DOOR, REMOVED, STAFF = "front", "p0", "Staff"
DECISION_PAUSE_SECONDS = 0.2
QUIET_DECISIONS = 15
SETTLING_SECONDS = 3.0
SYNC_SECONDS = 600.0  # the longest wait
CLIENTS_A_PROCESS = 100  # each needs six descriptors, and select() takes 1,024

Pids = Mapping[str, Sequence[int]]  # by role

_row = partial(BenchRow, Group.SYNC)


def sync(parent: Path, population: Population, plan: Plan) -> Iterator[BenchRow]:
    if not _mosquitto():
        yield _row("Sync", None, note="needs Mosquitto")
        return
    with _site(parent) as site:
        hub, member = site.hub, population.members[0]
        _fill(hub, population, plan.palms)
        yield _store_events(hub, plan.events or SYNC_EVENTS, member.person)
        pids = _serve(site)
        yield from _first_sync(hub, site.paired(DOOR), member, pids | {"terminal": [os.getpid()]})
        remove_terminal(hub, DOOR, BY)
        folders = [site.paired(f"door-{number}") for number in range(plan.doors or SYNC_DOORS)]
        pids["terminals"] = _start_terminals(site, folders)
        yield from _changes(hub, population, few(plan.repeats), pids)


def narrowing(parent: Path, plan: Plan) -> Iterator[BenchRow]:
    """A group loses every door, and someone else is removed while the doors erase its members. Nobody has a palm."""
    if not _mosquitto():
        yield BenchRow(Group.NARROWING, "Narrowing a group", None, note="needs Mosquitto")
        return
    with _site(parent) as site:
        store, groups = site.hub.store, GroupService(PeopleService(site.hub.store, BY))
        groups.put(STAFF, {EVERY_DOOR: "always"})
        with store.database.transaction():
            store.people.put(Person(REMOVED))
            for number in range(plan.palms):
                store.people.put(Person(f"member{number}", rules=Rules(doors=()), groups=(STAFF,)))
        _serve(site)
        folders = [site.paired(f"door-{number}") for number in range(plan.doors or NARROWING_DOORS)]
        _start_terminals(site, folders)
        doors = [site.enter_context(Store(folder, read_only=True)) for folder in folders]
        _wait_until(lambda: all(door.people.count() > plan.palms for door in doors), step=0.2)
        time.sleep(SETTLING_SECONDS)

        def took(work: str, change: Callable[[], object], is_done: Callable[[Store], bool], limit: float) -> BenchRow:
            began = time.monotonic()
            change()
            _wait_until(lambda: all(map(is_done, doors)))
            milliseconds = 1000 * (time.monotonic() - began)
            return BenchRow(Group.NARROWING, f"{work} at {len(doors):,} doors", milliseconds, "ms", limit)

        narrowed = f"Narrowing a group of {plan.palms:,} is in force"
        yield took(narrowed, partial(groups.put, STAFF, {}), lambda door: not door.groups.get(STAFF), 5000)
        removal = partial(PeopleService(store, BY).erase, REMOVED)
        yield took("A removal meanwhile is in force", removal, lambda door: not door.people.get(REMOVED), 1000)


def _mosquitto() -> str:
    return shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or ""


@contextmanager
def _site(parent: Path) -> Iterator[SimulatedSite]:
    with SimulatedSite(parent) as site:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            setup.initialise(site.hub.folder, Config().mqtt.prefix, ["127.0.0.1"], probe.getsockname()[1])
        yield site


def _serve(site: SimulatedSite) -> dict[str, list[int]]:
    hub = site.hub
    pids = {
        "broker": [site.enter_context(running(_mosquitto(), "-c", BrokerFiles(hub.folder).config)).pid],
        "hub": [site.enter_context(running(*PALMGATE, "hub", "serve", "--state", hub.folder.path)).pid],
    }
    _wait_until(lambda: not hub.store.revisions.is_behind(), step=0.2)
    return pids


def _start_terminals(site: SimulatedSite, folders: Sequence[StateFolder]) -> list[int]:
    shares = (folders[start : start + CLIENTS_A_PROCESS] for start in range(0, len(folders), CLIENTS_A_PROCESS))
    return [site.enter_context(child(partial(_follow, share))).pid for share in shares]


def _fill(hub: Hub, population: Population, people: int) -> None:
    """Nobody but the first member has another door than `DOOR`, so the later terminals start with little."""
    member, rules = population.members[0], Rules(doors=(DOOR,))
    add_people(hub.store, [(Person(member.person), member.templates)])
    palms = enumerate(population.distractors(people - 1, seed=0))
    add_people(hub.store, ((Person(f"p{n}", f"Person {n}", rules=rules), palm) for n, palm in palms))
    for first in (member.person, REMOVED):
        hub.store.revisions.hurry(first)


def _store_events(hub: Hub, events: int, person: str) -> BenchRow:
    began, now = time.monotonic(), datetime.now(UTC)
    for start in range(1, events + 1, LOG_BATCH):
        seqs = range(start, min(start + LOG_BATCH, events + 1))
        batch = (Event(f"old-{n}", n, now, True, "old", EventType.ACCEPT, Matching.MATCH, person, False) for n in seqs)
        with hub.store.database.transaction():
            messages = [msgspec.Raw(msgspec.json.encode(event)) for event in batch]
            log_collection.collect(hub.store, "old", "old", messages, after=start - 1)
    return _row(f"The hub stores {events:,} events", events / (time.monotonic() - began), "a second")


def _first_sync(hub: Hub, folder: StateFolder, member: Subject, pids: Pids) -> Iterator[BenchRow]:
    """A new terminal in this process decides throughout. Halfway, someone whom it has is removed."""
    pairing, probe = Pairing.read(folder.pairing), acquire(member.attempts[0].frame)
    config, everyone = pairing.applied_to(Config()), hub.store.people.count()
    during, removals = list[float](), list[float]()
    spent, began = _cpu_meter(pids), time.monotonic()
    with open_terminal(folder, config, pairing.reach(None, config.mqtt, folder)) as terminal:
        people = terminal.gallery.store.people
        _wait_until(lambda: people.get(member.person))
        while (count := people.count()) < everyone - len(removals):
            if not removals and count > everyone // 2 and people.get(REMOVED):
                hub.store.people.remove(REMOVED)
                removals.append(_wait_until(lambda: people.get(REMOVED) is None))
            during.append(_decide(terminal, probe, member.person))
        yield _row(f"{everyone:,} people reach a new terminal", time.monotonic() - began, "s", note=spent(1))
        after = [_decide(terminal, probe, member.person) for _ in range(QUIET_DECISIONS)]
    yield _median("A removal halfway through is stored at the terminal", removals)
    yield _median("A decision meanwhile, from a located hand to its commit", during)
    yield _median("A decision afterwards", after)


def _decide(terminal: Terminal, probe: Capture, person: str) -> float:
    """Milliseconds from a located hand to its committed accept."""
    time.sleep(DECISION_PAUSE_SECONDS)
    began = time.monotonic()
    terminal.keep_up()
    event = terminal.decide(terminal.identify(CapturedSample(probe, probe.quality, began)))
    if event is None or event.person != person:
        raise PalmgateError(f"the benchmark's member was not let in: {event}")
    return 1000 * (time.monotonic() - began)


def _changes(hub: Hub, population: Population, rounds: int, pids: Pids) -> Iterator[BenchRow]:
    """From a commit at the hub until every terminal has stored the change, and the hub has its signature."""

    def all_have_signed() -> bool:
        if hub.store.revisions.is_behind():
            return False
        latest = hub.store.revisions.latest()
        return all(door.cursor.records >= latest for door in hub.terminals.all())

    _wait_until(all_have_signed, step=0.2)
    time.sleep(SETTLING_SECONDS)
    enrolments, removals, spent = [], [], _cpu_meter(pids)
    for number, palm in enumerate(population.distractors(rounds, seed=1)):
        add_people(hub.store, [(Person(f"new{number}"), palm)])
        enrolments.append(_wait_until(all_have_signed, step=0.02))
        hub.store.people.remove(f"new{number}")
        removals.append(_wait_until(all_have_signed, step=0.02))
    doors, note = len(hub.terminals.all()), spent(2 * rounds)
    yield _median(f"{doors:,} terminals sign for an enrolment", enrolments, note)
    yield _median(f"{doors:,} terminals sign for a removal", removals, note)


def _follow(folders: Sequence[StateFolder]) -> None:
    """Terminals without their cameras: each has its own keys, store, thread and connection."""
    with stop_signal() as stop:
        for folder in folders:
            pairing, store = Pairing.read(folder.pairing), Store.open(folder)
            config = pairing.applied_to(Config())
            terminal = Terminal(store, config, Clock(config, folder))
            client = SyncClient(store, pairing, SyncAdapter(folder, terminal), time.monotonic())
            broker, root = pairing.reach(None, config.mqtt, folder), f"{pairing.prefix}/{pairing.terminal}"
            Link(broker, root, store.events, partial(terminal.health.report, store), client).start()
        stop.wait()


def _wait_until(condition: Callable[[], object], step: float = 0.01) -> float:
    """The milliseconds that it took."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > SYNC_SECONDS:
            raise PalmgateError("the sync did not finish")
        time.sleep(step)
    return 1000 * (time.monotonic() - began)


def _cpu_meter(pids: Pids) -> Callable[[int], str]:
    """A function that says each role's processor time since now, divided among so many jobs."""
    before = {role: sum(map(cpu_seconds, each)) for role, each in pids.items()}

    def spent(jobs: int) -> str:
        seconds = {role: (sum(map(cpu_seconds, each)) - before[role]) / jobs for role, each in pids.items()}
        return "processor: " + ", ".join(f"{role} {amount:.2f} s" for role, amount in seconds.items())

    return spent


def _median(work: str, milliseconds: Sequence[float], note: str = "") -> BenchRow:
    if not milliseconds:
        return _row(work, None, note="the sync was over too soon")
    spread = f"slowest of {len(milliseconds)}: {max(milliseconds):.0f} ms"
    return _row(work, statistics.median(milliseconds), note=f"{spread}; {note}" if note else spread)
