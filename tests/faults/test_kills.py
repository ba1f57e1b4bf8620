"""SIGKILL at random moments. Each clock starts once its victim is at work, or most kills would land in imports."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from edge.core.event import Event, EventType
from edge.gallery.gallery import Gallery
from edge.store.event_log import EventFilter
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality
from tests.faults import palms
from tests.faults.churn import PALMS_EACH, Churn
from tests.faults.size import scaled
from tests.hub.site import contents, kill
from tests.mosquitto import eventually
from tests.processes import is_running

pytestmark = pytest.mark.timeout(scaled(36_000, 300))

KILLS = scaled(125)  # of each of the four kinds
COMMIT_SECONDS = 0.02


def opened(state):
    """The store, checked from end to end."""
    store = Store(StateFolder(state))
    assert store.database.run("PRAGMA integrity_check") == [("ok",)]
    assert store.database.run("PRAGMA foreign_key_check") == []
    gallery = Gallery(store)
    assert gallery.count(Modality.IMAGE) == sum(member.palms for member in store.people.members())
    return store


def has_opened_store(pid):
    with suppress(OSError):
        return any(link.readlink().name == "gallery.db" for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def has_begun_commit(state):
    with suppress(FileNotFoundError):
        return (state / "gallery.db-wal").stat().st_size > 0
    return False


class Sniper:
    """Kills a command soon after it has begun to commit, or else at any time after it has opened the store.

    The reach of each kind follows how long the command lives.
    """

    def __init__(self, state, chance, reach):
        self.kills = 0
        self._state, self._chance = state, chance
        self._reach = {True: COMMIT_SECONDS, False: reach}

    def shoot(self, process):
        at_commit = self._chance.random() < 0.5
        while process.popen.poll() is None:
            if has_begun_commit(self._state) if at_commit else has_opened_store(process.popen.pid):
                break
            time.sleep(0.001)
        time.sleep(self._chance.uniform(0, self._reach[at_commit]))
        kill(process.popen)
        is_hit = process.popen.returncode == -signal.SIGKILL
        assert is_hit or process.status() == 0, process.err
        self.kills += is_hit
        self._reach[at_commit] *= 0.8 if process.out else 1.2
        return is_hit


def test_killed_enrolment_is_whole_or_absent_and_there_if_reported(door, chance, tmp_path):
    table = tmp_path / "people.csv"
    rows = (f"{who},{path},{hand}" for who, hand in palms.HANDS.items() for path in palms.samples(tmp_path, who))
    table.write_text("\n".join(["person,path,card", *rows]))
    sniper, outcomes = Sniper(door.state, chance, 0.1), Counter()
    while sniper.kills < KILLS:
        with door.store() as store:
            store.people.remove("bob")
            store.people.remove("stranger")
        enrolment = door.start("enroll", "--csv", table, "--roi", "--replace", "--add-erased")
        is_hit = sniper.shoot(enrolment)
        with opened(door.state) as store:
            there = {each.person.id: (each.palms, each.samples) for each in store.people.members()}
            assert there.keys() >= {"ada", *(line.split()[1] for line in enrolment.out.splitlines())}
            assert set(there.values()) == {(1, 3)}
            assert all(store.people.get(who).card == str(palms.HANDS[who]) for who in there.keys() - {"ada"})
        outcomes["reported" if enrolment.out else "stored, not reported" if "bob" in there else "not stored"] += is_hit
    print("\nKilled enrolments:", dict(outcomes))


def test_killed_removal_is_whole_or_absent_and_done_if_reported(door, chance):
    with door.store() as store:
        before = contents(store)
    sniper, outcomes = Sniper(door.state, chance, 0.02), Counter()
    while sniper.kills < KILLS:
        removal = door.start("remove", "bob")
        is_hit = sniper.shoot(removal)
        with opened(door.state) as store:
            is_gone = contents(store) == {"ada": before["ada"]}
            assert is_gone or (contents(store) == before and not removal.out)
            if is_gone:
                store.people.put(before["bob"][0])
                store.palms.add("bob", *before["bob"][1])
        outcomes["reported" if removal.out else "erased, not reported" if is_gone else "not erased"] += is_hit
    print("\nKilled removals:", dict(outcomes))


def test_daemon_killed_while_deciding_has_logged_every_unlock_and_repeats_no_number(door, chance, mosquitto):
    subscriber = mosquitto.start().subscribe()
    log, outcomes, reach = [], Counter(), 0.05
    for _ in range(KILLS):
        pulses, visitor = door.pulses(), chance.choice(["ada", "ada", "bob", "stranger"])
        daemon = door.run("--broker", mosquitto.url)
        (controller,) = daemon.children()
        door.camera.show(visitor)
        time.sleep(chance.uniform(0, reach))
        os.kill(daemon.popen.pid, signal.SIGKILL)
        assert daemon.popen.wait() == -signal.SIGKILL
        eventually(lambda controller=controller: not is_running(controller))
        assert door.board.levels()[-1] == 0

        with opened(door.state) as store:
            earlier, log = log, list(store.events.read())
        assert log[: len(earlier)] == earlier
        new = [(each.event_type, each.reason, each.person or "-") for each in log[len(earlier) :]]
        assert new[: len(door.announced())] == door.announced()
        admitted = [person for kind, _, person in new if kind is EventType.ACCEPT]
        assert admitted in ([], [visitor])
        assert door.pulses() - pulses <= len(admitted)
        outcomes["opened" if door.pulses() > pulses else "logged, not opened" if admitted else "no accept"] += 1
        if visitor in palms.MEMBERS:
            reach *= 0.9 if admitted else 1.1

    assert [each.seq for each in log] == list(range(1, len(log) + 1))
    door.run("--broker", mosquitto.url)

    def heard(leaf):
        return {msgspec.json.decode(message.payload, type=Event) for message in subscriber.on(leaf)}

    eventually(lambda: heard("log") >= set(log))
    assert len({each.seq for each in heard("log") | heard("event")}) == len(heard("log") | heard("event"))
    assert len(subscriber.on("event")) == len(heard("event"))
    print("\nKilled decisions:", dict(outcomes))


def test_sync_killed_at_either_end_holds_no_half_person_and_catches_up(site, chance):
    churn, outcomes = Churn(site.hub, chance), Counter()
    starts = {"front": lambda: site.start("front", "run"), "hub": lambda: site.start("hub", "hub", "serve")}
    running = {"front": starts["front"](), "hub": site.server}

    def at_the_door():
        with opened(site.state("front")) as front:
            front.database.run("BEGIN")  # one view, since its daemon may be writing
            return contents(front)

    def settle():
        with Store(StateFolder(site.state("front"))) as front:
            eventually(lambda: list(front.people.members()) == list(site.hub.people.members()), 120)

    reach = 0.2
    for number in range(KILLS):
        victim = ("front", "hub")[number % 2]
        settle()
        for _ in range(8):
            churn.step()
        time.sleep(chance.uniform(0, reach))
        kill(running[victim].popen)
        assert running[victim].status() == -signal.SIGKILL
        if victim == "hub":
            opened(site.state("hub")).close()
        held = at_the_door()
        for person in held.keys() - palms.MEMBERS.keys():
            assert (held[person][1], len(held[person][1])) == (churn.palms[person], PALMS_EACH)
        is_behind = held != contents(site.hub)
        outcomes[f"{victim}, {'behind' if is_behind else 'caught up'}"] += 1
        reach *= 1.05 if is_behind else 0.8
        running[victim] = starts[victim]()
    settle()
    assert at_the_door() == contents(site.hub)
    front = site.store("front")
    eventually(lambda: front.events.backlog() == 0, 120)
    assert list(site.hub.events.read(EventFilter(terminal="front"))) == list(front.events.read())
    print("\nKilled syncs:", dict(outcomes))
