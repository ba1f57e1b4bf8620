"""A real hub and real terminals on real stores, with the broker and the clock in the test's hands."""

import random
from datetime import UTC, datetime

from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.rules import Rules
from edge.hub import setup
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub
from edge.hub.sync.responder import Responder
from edge.link.connection import Message
from edge.store.event_log import EventFilter
from edge.store.store import Store
from edge.sync.client import SyncClient
from edge.sync.pairing import pair
from edge.system.state_folder import StateFolder
from tests.made_up_palms import made_up_palm

CHANCE = random.Random(0)


def enrol(store, person, palms=1, **rules):
    with store.database.transaction():
        store.people.put(Person(person, f"Name of {person}", rules=Rules(**rules)))
        for _ in range(palms):
            store.palms.add(person, made_up_palm(CHANCE))


def opened(folder):
    store = Store.open(folder)
    store.database.run("PRAGMA synchronous=OFF")
    return store


class Door:
    """It is its follower's host too."""

    def __init__(self, bench, name, pairing):
        self.name, self.pairing, self.bench = name, pairing, bench
        self.folder = StateFolder(bench.root / f"{name}-{pairing.keys.public.id.hex()}")
        pair(self.folder, pairing)
        self.store = opened(self.folder)
        self.commands, self.times = [], []
        self.restart()

    def restart(self):
        self.client = SyncClient(self.store, self.pairing, self, self.bench.now)

    def stamp(self):
        return Stamp(self.name, datetime.now(UTC), False)

    def set_time(self, now):
        self.times.append(now)

    hand_check = "required"

    def condition(self):
        return "ok", ()

    def pass_on(self, event):
        pass

    def carry_out(self, errand):
        self.commands.append(errand)

    def speak(self):
        said = self.client.speak(self.bench.now)
        return [(f"palmgate/{self.name}/{said[0]}", said[1])] if said else []

    def hear(self, payload, **options):
        self.client.hear("sync/page", payload, self.bench.now, **options)


class Bench:
    def __init__(self, root):
        self.root, self.now, self.doors = root, 1000.0, {}
        self.has_time = True
        self.folder = StateFolder(root / "hub")
        setup.initialise(self.folder, "palmgate")
        self.hub = Hub(opened(self.folder))
        self.store = self.hub.store
        self.responder = Responder(self.hub, self.trusted_time)

    def trusted_time(self):
        return datetime.now(UTC) if self.has_time else None

    def close(self):
        for store in (self.store, *(door.store for door in self.doors.values())):
            store.close()

    def add(self, name, **options):
        self.doors[name] = Door(self, name, add_terminal(self.hub, name, "test", **options))
        return self.doors[name]

    def restart_hub(self):
        self.responder = Responder(self.hub, self.trusted_time)
        return self.responder.greet(self.now)

    def backup(self):
        return self.store.database._connection.serialize()

    def restore(self, image, *, new_epoch=True):
        self.store.close()
        self.folder.database.write_bytes(image)
        self.hub = Hub(opened(self.folder))
        self.store = self.hub.store
        if new_epoch:
            self.hub.store.revisions.begin_epoch()
        return self.restart_hub()

    def deliver(self, topic, payload, retained=False):
        """What is published in return."""
        _, name, leaf = topic.split("/", 2)
        if leaf in ("sync/pull", "response"):
            return list(self.responder.answer([Message(topic, payload, retained)], self.now))
        if name in self.doors:
            self.doors[name].hear(payload, retained=retained)
        return []

    def tick(self, seconds=0.01):
        self.now += seconds
        self.hub.revisions.catch_up()
        return self.responder.nudge(self.now) + [said for door in self.doors.values() for said in door.speak()]

    def turn(self, seconds=0.01):
        """One round trip, and all that was published in it."""
        publishes = self.tick(seconds)
        for publish in publishes:
            publishes += self.deliver(*publish)
        return publishes

    def settle(self):
        publishes = self.turn(31)
        for _ in range(2000):
            if not (more := self.turn() + self.turn()):
                return publishes
            publishes += more
        raise AssertionError("they never fell silent")

    def answer_for(self, door):
        """The hub's answer to the door's next question, undelivered."""
        self.hub.revisions.catch_up()
        door.client.conversation.ask_soon()
        ((_, payload),) = self.deliver(*door.speak()[0])
        return payload


def refusals(store):
    return [event.reason for event in store.events.read(EventFilter(event_type=EventType.REFUSED))]
