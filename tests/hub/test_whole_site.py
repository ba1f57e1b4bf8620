"""A hub, its doors and a lone terminal go through random days, and are held against `site_model`.

Stores, tables, backups and the sync are the product's. The test is the broker and the clock, and a palm is known by
its digest. PALMGATE_SITE_SEEDS sets how many sites are run.
"""

import os
import random
import shutil
from contextlib import closing, suppress
from copy import deepcopy
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from edge.core.event import EventType, Stamp
from edge.core.people_table import parse_people
from edge.core.person_update import PersonUpdate
from edge.core.rules import Hours
from edge.gallery import people_service
from edge.gallery.people_service import NoSuchPerson, PeopleService
from edge.gallery.site_service import SiteService
from edge.gallery.table_plan import MayRestore, plan_table
from edge.hub.doors.pairing import add_terminal, remove_terminal
from edge.hub.hub import Hub
from edge.store.backup import archive
from edge.sync.pairing import pair, unpair
from edge.system.state_folder import StateFolder
from edge.terminal.admission import admit
from tests.hub import site_model as model
from tests.hub.bench import opened
from tests.hub.site import run_here
from tests.hub.site_model import ACTIVE, CARD_ALONE, DOORS, ENROLLED, IN_DATE, TIMES, Register, is_card, is_palm
from tests.made_up_palms import made_up_palm

SEEDS, STEPS = int(os.environ.get("PALMGATE_SITE_SEEDS", "4")), 200
PEOPLE = ("p1", "p2", "p3", "p4")
LAST_DAY = date(2040, 1, 1)
INSTANTS = {"day": datetime(2040, 6, 6, 10, tzinfo=UTC), "evening": datetime(2040, 6, 6, 20, tzinfo=UTC)}
HOURS = {"day": Hours(2, 8 * 60, 18 * 60), "evening": Hours(2, 18 * 60, 22 * 60)}
HOURS_TEXT = {(): "never", ("day",): "Wed 08:00-18:00", ("evening",): "Wed 18:00-22:00", TIMES: "always"}


def among(choices, things):
    return tuple(each for each in choices if each in things)


def card_among(things):
    return next(filter(is_card, things), None)


def update_to(things):
    doors, times = among(DOORS, things), among(TIMES, things)
    return PersonUpdate(
        card=card_among(things),
        doors=None if doors == DOORS else doors,
        schedule=None if times == TIMES else tuple(map(HOURS.get, times)),
        valid_until=None if IN_DATE in things else LAST_DAY,
        suspended=ACTIVE not in things,
        card_alone=CARD_ALONE in things,
    )


def table_of(people):
    lines = ["person;card;doors;schedule;valid_until;suspended;card_alone"]
    for person, things in people.items():
        update, hours = update_to(things), HOURS_TEXT[among(TIMES, things)]
        doors = "all" if update.doors is None else ",".join(update.doors)
        cells = (update.card, doors, hours, update.valid_until)
        lines.append(";".join(map(str, (person, *(c or "none" for c in cells), update.suspended, update.card_alone))))
    return "\n".join(lines)


def palm_name(palm):
    return f"palm {palm.digest.hex()[:8]}"


def stored_people(store):
    people = {}
    for person in (member.person for member in store.people.members()):
        rules = person.rules
        flags = {ENROLLED: True, ACTIVE: not rules.suspended, IN_DATE: not rules.valid_until, person.card: person.card}
        flags |= {door: rules.allows_door(door) for door in DOORS} | {CARD_ALONE: person.card_alone}
        flags |= {time: rules.schedule is None or HOURS[time] in rules.schedule for time in TIMES}
        people[person.id] = frozenset((*filter(flags.get, flags), *map(palm_name, store.palms.of(person.id))))
    return people


class Office:
    """Where people are changed: the hub, or the lone terminal."""

    def __init__(self, place, people):
        self.place, self.people = place, people
        self.register, self.backups, self.tables = Register(), [], []


class Lone:
    name = "front"

    def __init__(self, root):
        self.folder = StateFolder(root / "lone")
        self.store = opened(self.folder)

    def close(self):
        self.store.close()


class Days:
    def __init__(self, bench, lone, chance, *, has_large_tables):
        self.has_large_tables = has_large_tables  # whose losses few doors hold, so the hub keeps its card
        self.bench, self.chance, self.files = bench, chance, 0
        self.hub = Office(bench, lambda: bench.hub.people("me"))
        self.lone = Office(lone, lambda: PeopleService(lone.store, "me"))
        self.offline, self.flying, self.removed = set(), [], {}
        self.palms = {person: [] for person in PEOPLE}
        self.made, self.logged = set(), set()  # decisions at paired doors, and those that the hub must have
        self.is_recovering = False  # until every door has reached a restored hub
        (bench.root / "passphrase").write_text("several random words")
        for office in (self.hub, self.lone):
            SiteService(office.place.store, "me").set_calendar("UTC", set(), set())
        for name in DOORS[:2]:
            self.welcome(bench.add(name))

    def welcome(self, door):
        door.losses, door.blocked, door.owed, door.reused, door.backups = set(), set(), set(), set(), []

    def step(self):
        people = {self.enrol: 10, self.change: 14, self.remove: 3, self.keep_table: 3, self.import_table: 6}
        doors = {self.outage: 5, self.kill: 4, self.pairing: 2, self.block: 1, self.traffic: 14, self.settle: 8}
        backups = {self.back_up: 3, self.restore_hub: 1.5, self.restore_lone: 1.5, self.restore_door: 1.5}
        steps = people | doors | backups
        (step,) = self.chance.choices(list(steps), list(steps.values()))
        step()
        for office in (self.hub, self.lone):
            self.compare(office)

    def say(self, *words):
        print(*(sorted(word) if isinstance(word, set | frozenset) else word for word in words))

    def any_office(self):
        office = self.chance.choice([self.hub, self.hub, self.lone])
        self.say("at the", "hub:" if office is self.hub else "lone terminal:")
        return office

    def any_door(self):
        return self.bench.doors[self.chance.choice(sorted(self.bench.doors))]

    def varied(self, person, things):
        thing = self.chance.choice([ACTIVE, ACTIVE, IN_DATE, CARD_ALONE, *DOORS, *TIMES, *model.cards_of(person) * 2])
        return frozenset(each for each in things ^ {thing} if each == thing or not (is_card(each) and is_card(thing)))

    def note(self, office, person, things, **how):
        self.say(
            " ", person, "gains", things - office.register.has(person), "loses", office.register.has(person) - things
        )
        undone = office.register.set(person, things, **how)
        for door in self.bench.doors.values() if office is self.hub else ():
            door.losses -= undone

    # What operators do to people

    def enrol(self):
        office, person, palm = self.any_office(), self.chance.choice(PEOPLE), made_up_palm(self.chance)
        is_replacing, before = self.chance.random() < 0.5, office.register.has(person)
        things = before or self.varied(person, model.all_but_palms(person) - {model.cards_of(person)[1]})
        planned = office.people().allowed(person, PersonUpdate() if before else update_to(things))
        if is_removed_meanwhile := before and self.chance.random() < 0.1:
            office.people().erase(person)
            self.note(office, person, frozenset())
        change = office.people().enrol(planned, [palm], "test", replace=is_replacing)
        assert bool(change.problems) == bool(is_removed_meanwhile)
        office.people().receipt([change])
        if not change.problems:
            self.palms[person].append(palm_name(palm))
            self.note(
                office, person, {each for each in things if not (is_replacing and is_palm(each))} | {palm_name(palm)}
            )

    def change(self):
        office, person = self.any_office(), self.chance.choice(PEOPLE)
        if before := office.register.has(person):
            things = self.varied(person, before)
            old, new = update_to(before).given, update_to(things).given
            office.people().change(person, PersonUpdate(**{key: new[key] for key in new if new[key] != old[key]}))
            self.note(office, person, things)

    def remove(self):
        office, person = self.any_office(), self.chance.choice(PEOPLE)
        if office.register.has(person):
            office.people().erase(person)
            self.note(office, person, frozenset())

    def keep_table(self):
        office = self.any_office()
        if people := office.register.people:
            office.tables.append({person: self.varied(person, things) for person, things in people.items()})

    def import_table(self):
        office = self.any_office()
        if not office.tables:
            return
        register, rows = office.register, self.chance.choice(office.tables)
        planned = plan_table(office.place.store, parse_people(Path("table"), table_of(rows)), MayRestore())
        for change in office.people().apply(planned).changes:
            person = change.after.id
            things = {*(each for each in rows[person] if not is_palm(each)), *filter(is_palm, register.has(person))}
            self.say("  a table's row:", change.outcome, change.problems)
            if register.must_refuse(person, things):
                assert change.problems, (person, things - register.has(person))
            elif change.problems:
                assert person in register.doubted or ACTIVE in things - register.has(person)
            else:
                self.note(office, person, things, by_table=True)

    # What befalls doors

    def outage(self):
        self.offline ^= {self.any_door().name}
        self.say("offline:", self.offline)

    def kill(self):
        """A door may lose its write-ahead log as well."""
        if self.chance.random() < 0.3:
            self.say("the hub is killed")
            self.bench.store.close()
            self.start_hub()
            return
        door, loses_log = self.any_door(), self.chance.random() < 0.5
        self.say(door.name, "is killed, and loses its log" if loses_log else "is killed")
        without_log, last = door.folder.database.read_bytes(), door.store.events.last_seq()
        door.store.close()
        if loses_log:
            door.folder.database.write_bytes(without_log)
        self.start_door(door)
        door.reused.update(range(door.store.events.last_seq() + 1, last + 1))

    def start_hub(self):
        self.bench.hub = Hub(opened(self.bench.folder))
        self.bench.store = self.bench.hub.store
        self.flying += self.bench.restart_hub()

    def start_door(self, door):
        door.store = opened(door.folder)
        door.owed &= set(door.store.events.read())
        door.restart()

    def pairing(self):
        bench, name, luck = self.bench, self.chance.choice(DOORS), self.chance.random()
        door = bench.doors.get(name)
        if self.is_recovering and (door or bench.hub.terminals.find(name)):
            return  # it may be the only one to know of a loss
        if door is None:
            self.say(name, "is paired")
            self.welcome(bench.add(name))
        elif luck < 0.4:
            self.say(name, "is unpaired, and paired again")
            assert unpair(door.folder, "door") == 0
            door.pairing = add_terminal(bench.hub, name, "me", replace=True)
            pair(door.folder, door.pairing)
            self.welcome(door)
            door.restart()
        elif len(bench.doors) > 1:
            self.say(name, "is removed")
            remove_terminal(bench.hub, name, "me")
            self.offline.discard(name)
            self.run_until_silent()
            assert (door.store.people.count(), door.store.is_locked_down()) == (0, True)
            bench.doors.pop(name).store.close()
            self.removed[name] = self.files

    def block(self):
        door, person = self.any_door(), self.chance.choice(PEOPLE)
        self.say(door.name, "blocks", person)
        with suppress(NoSuchPerson):
            PeopleService(door.store, "me").erase(person)
        door.blocked.add(person)

    def deliver(self, topic, payload):
        return [] if topic.split("/")[1] in self.offline else self.bench.deliver(topic, payload)

    def traffic(self):
        """Messages are lost and overtaken."""
        self.say("traffic")
        for _ in range(self.chance.randrange(6)):
            self.flying += self.bench.tick(self.chance.choice([0.1, 1, 3]))
            for _ in range(min(len(self.flying), 4)):
                message = self.flying.pop(self.chance.randrange(len(self.flying)))
                self.flying += self.deliver(*message) if self.chance.random() > 0.15 else []
            self.compare(self.hub)
            for door in self.bench.doors.values():
                self.present(door)

    def run_until_silent(self):
        self.flying = []
        for _ in range(2):  # a door that waited for another's hand-back goes on at its next heartbeat
            for turn in range(200):
                publishes = self.bench.tick(0.01 if turn else 31)
                for publish in publishes:
                    publishes += self.deliver(*publish)
                if not publishes:
                    break
            assert not publishes, "they never fell silent"

    def settle(self):
        self.say("settle")
        self.run_until_silent()
        register = self.hub.register
        online = [door for door in self.bench.doors.values() if door.name not in self.offline]
        for door in online:
            register.losses |= door.losses
            self.logged |= door.owed
        self.compare(self.hub)
        self.is_recovering &= len(online) < len(self.bench.doors)
        for door in online:
            is_held_up = self.is_recovering and self.bench.store.revisions.must_wait(door.name)
            door.losses |= {loss for loss in register.losses if not is_held_up or loss[1] == ENROLLED}
            if not is_held_up:
                wanted = {
                    who: has for who, has in register.people.items() if door.name in has and who not in door.blocked
                }
                assert stored_people(door.store) == wanted, door.name
                self.present(door, wanted)
        self.present(self.lone.place, self.lone.register.people)
        log = [
            event for event in self.bench.store.events.read() if event.event_type in (EventType.ACCEPT, EventType.DENY)
        ]
        assert self.logged <= set(log) <= self.made
        assert len({event.id for event in log}) == len(log)

    def present(self, door, people=None):
        """A door that is in step decides as `people` say. Any other admits nobody by a loss that it has heard of."""
        stored = stored_people(door.store)
        for person in PEOPLE:
            time, card = self.chance.choice(TIMES), self.chance.choice([None, *model.cards_of(person)])
            palm = self.chance.choice([*self.palms[person][-3:], None])
            if person in stored and self.chance.random() < 0.6:  # what this door is likeliest to let in
                palm = self.chance.choice([*sorted(filter(is_palm, stored[person])) * 2, None])
                card = card_among(stored[person]) if palm is None or card else None
            needed, is_in = model.needed(door.name, time, palm, card), self.admits(door, person, time, palm, card)
            if people is None:
                assert not (is_in and (person in door.blocked or {(person, each) for each in needed} & door.losses))
            else:
                assert is_in == (bool(palm or card) and needed <= people.get(person, frozenset()))

    def admits(self, door, person, time, palm, card):
        store = door.store
        rows = dict(zip(map(palm_name, store.palms.of(person)), store.palms.ids_of(person, "image"), strict=True))
        if not (palm in rows if palm else card):
            return False
        event = admit(store, Stamp(door.name, INSTANTS[time], True), person, rows.get(palm), card)
        if door is not self.lone.place:
            door.owed.add(event)
            self.made.add(event)
        return event.event_type is EventType.ACCEPT

    def compare(self, office):
        """Only what doors hand back to a restored hub may differ from the model, and only by taking away."""
        register, stored = office.register, stored_people(office.place.store)
        for person in register.doubted if office is self.hub and self.is_recovering else ():
            assert stored.get(person, frozenset()) <= register.has(person)
            register.people.pop(person, None)
            register.people |= {person: stored[person]} if person in stored else {}
        assert stored == register.people
        assert not register.regained()

    # Backups

    def command(self, name, file, place, *options):
        passphrase = self.bench.root / "passphrase"
        done = run_here(
            [
                *map(
                    str,
                    ("palmgate", name, file, "--passphrase-file", passphrase, "--state", place.folder.path, *options),
                )
            ]
        )
        assert done.returncode == 0, done.stderr

    def back_up(self):
        self.files += 1
        file, owner = (
            self.bench.root / f"{self.files}.backup",
            self.chance.choice([self.hub, self.lone, self.any_door()]),
        )
        place = getattr(owner, "place", owner)
        self.say("backup", self.files, "of", place.folder.path.name)
        self.command("backup", file, place)
        owner.backups.append((file, deepcopy(getattr(owner, "register", None)), set(self.logged)))

    def restore(self, place, backups, *, is_blank=False):
        backup = self.chance.choice(backups[-3:])
        self.say("restore of", backup[0].stem, "at", place.folder.path.name, "on a blank card" * is_blank)
        place.store.close()
        if is_blank:
            shutil.rmtree(place.folder.path)
        self.command("restore", backup[0], place, "--replace")
        for replaced in place.folder.path.glob("replaced-*"):
            shutil.rmtree(replaced)
        return backup

    def restore_hub(self):
        office, is_blank = self.hub, self.chance.random() < 0.7 and not self.has_large_tables
        usable = [each for each in office.backups if int(each[0].stem) > max(self.removed.values(), default=0)]
        if not usable:
            return
        backup = self.restore(self.bench, usable, is_blank=is_blank)
        del office.backups[office.backups.index(backup) + 1 :]
        before, office.register, self.logged = office.register, deepcopy(backup[1]), set(backup[2])
        office.register.losses = before.losses & office.register.losses if is_blank else before.losses
        office.register.doubted, self.is_recovering = set(PEOPLE), True
        for door in self.bench.doors.values():  # a hub asks by number, so not for the second event under one
            door.owed = {event for event in door.owed if event.seq not in door.reused}
        self.start_hub()

    def restore_lone(self):
        """Everyone gets what both galleries give them. Someone who was erased comes back suspended."""
        office, register = self.lone, self.lone.register
        if not office.backups:
            return
        _, saved, _ = self.restore(office.place, office.backups)
        office.place.store = opened(office.place.folder)
        for person in PEOPLE:
            things, lost = saved.has(person), register.lost(person)
            if things and register.has(person):
                register.people[person] = things & register.has(person)
                continue
            register.people.pop(person, None)
            register.losses -= {(person, thing) for thing in lost}
            is_barred = any(thing in (ENROLLED, model.SUSPENDED_BY_HAND) or is_card(thing) for thing in lost)
            if things:
                register.people[person] = stored_people(office.place.store)[person]
                assert things - {ACTIVE, CARD_ALONE, card_among(things)} <= register.has(person) <= things
            if is_barred:
                barred = (ACTIVE, model.SUSPENDED_BY_HAND) if things else (ENROLLED,)
                register.losses |= {(person, thing) for thing in barred}
        register.doubted = set(PEOPLE)

    def restore_door(self):
        door = self.any_door()
        if door.backups:
            self.restore(door, door.backups)
            self.start_door(door)
            self.present(door)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_door_decides_as_the_model_does_and_the_hub_logs_it(bench, monkeypatch, seed):
    monkeypatch.setattr(archive, "SCRYPT_LOG_N", 14)
    if has_large_tables := seed % 3 == 2:
        monkeypatch.setattr(people_service, "BATCH_PEOPLE", 0)
    with closing(Lone(bench.root)) as lone:
        days = Days(bench, lone, random.Random(seed), has_large_tables=has_large_tables)
        for _ in range(STEPS):
            days.step()
        days.offline.clear()
        days.settle()
    assert {EventType.ACCEPT, EventType.DENY} == {event.event_type for event in days.made}
