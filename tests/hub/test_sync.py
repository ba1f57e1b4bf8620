import os
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from cryptography import x509
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Unblock, Unlock
from edge.core.event import EventType, Stamp
from edge.core.reasons import Matching
from edge.core.rules import Hours, Rules, Site
from edge.hub import setup
from edge.hub.doors.pairing import add_terminal, remove_terminal, revoke_certificates
from edge.store.event_log import EventFilter
from edge.store.hub.event_search import count_gaps
from edge.store.retention import delete_old
from edge.sync.pairing import Position, pair
from tests.hub.bench import enrol
from tests.hub.site import contents

SEEDS = int(os.environ.get("PALMGATE_SYNC_SEEDS", "6"))


def set_rules(store, person, **rules):
    store.people.put(replace(store.people.get(person), rules=Rules(**rules)))


def deny(door):
    return door.store.events.append(door.stamp(), EventType.DENY, Matching.UNKNOWN_PALM)


def test_each_door_gets_only_its_own_people_with_the_site_and_the_time(bench):
    front, lab = bench.add("front"), bench.add("lab")
    enrol(bench.store, "ada")
    enrol(bench.store, "bo", doors=("lab",))
    bench.store.site.put(Site("Asia/Tokyo", (date(2030, 1, 1),)))
    bench.settle()
    assert (list(contents(front.store)), contents(lab.store)) == (["ada"], contents(bench.store))
    assert front.store.site.get() == bench.store.site.get()
    assert abs(front.times[-1] - datetime.now(UTC)).total_seconds() < 60
    set_rules(bench.store, "bo", doors=("front",))
    bench.settle()
    assert (contents(front.store), list(contents(lab.store))) == (contents(bench.store), ["ada"])


def test_a_person_with_more_palms_than_a_page_holds_arrives_whole(bench):
    door = bench.add("front")
    enrol(bench.store, "ada", palms=90)
    sizes = [len(payload) for _, payload in bench.settle()]
    assert 0.9 * limits.SYNC_MESSAGE_BYTES < max(sizes) <= limits.SYNC_MESSAGE_BYTES
    assert contents(door.store) == contents(bench.store)


def test_removal_and_suspension_go_before_any_backlog(bench):
    door = bench.add("front")
    for number in range(302):
        enrol(bench.store, f"old{number}", palms=0)
    bench.settle()
    for number in range(300):
        set_rules(bench.store, f"old{number}", valid_until=date(2040, 1, 1))
        enrol(bench.store, f"new{number}")
    bench.hub.revisions.catch_up_wholly()
    bench.store.people.remove("old300")
    set_rules(bench.store, "old301", suspended=True)
    door.hear(bench.answer_for(door))
    assert (door.store.people.get("old300"), door.store.people.get("old301").rules.suspended) == (None, True)
    assert door.store.people.count() == 301


def test_a_removal_names_the_doors_that_have_not_signed(bench):
    bench.add("front")
    bench.add("lab")
    enrol(bench.store, "ada")
    bench.settle()
    lab = bench.doors.pop("lab")
    bench.store.people.remove("ada")
    bench.settle()
    assert [door.name for door in bench.hub.revisions.unsigned(["ada"])] == ["lab"]
    bench.doors["lab"] = lab
    bench.settle()
    assert bench.hub.revisions.unsigned(["ada"]) == []


def test_an_id_given_to_someone_else_does_not_keep_the_old_palm(bench):
    door = bench.add("front")
    enrol(bench.store, "007")
    bench.settle()
    bench.store.people.remove("007")
    enrol(bench.store, "007")
    bench.settle()
    assert contents(door.store) == contents(bench.store)


def test_a_local_block_survives_changes_and_snapshots_until_the_hub_lifts_it(bench):
    door = bench.add("front")
    enrol(bench.store, "ada")
    bench.settle()
    door.store.people.remove("ada")
    door.store.blocklist.add("ada")
    enrol(bench.store, "ada")
    bench.restore(bench.backup())
    bench.settle()
    assert (door.store.people.count(), bench.hub.terminals.get("front").status.blocked) == (0, ("ada",))
    bench.hub.commands.send("front", Unblock("ada"), "me")
    bench.settle()
    assert (contents(door.store), door.store.blocklist.all()) == (contents(bench.store), [])


def test_a_snapshot_drops_nobody_until_it_is_whole(bench):
    door = bench.add("front")
    for number in range(100):
        enrol(bench.store, f"p{number}")
    image = bench.backup()
    enrol(bench.store, "later")
    bench.settle()
    bench.restore(image)
    counts = []
    while not counts or not door.client.is_whole or len(counts) < 3:
        bench.turn(0.5 if counts else 31)
        counts.append(door.store.people.count())
    assert (counts[:4], min(counts), counts[-1]) == ([101] * 4, 100, 100)


@pytest.mark.parametrize("new_epoch", [True, False], ids=["restored", "file put back"])
def test_a_restore_undoes_no_loss_of_access(bench, new_epoch):
    door, stolen = bench.add("front"), bench.add("stolen")
    for person in ("removed", "suspended", "moved", "expiring", "one hand", "kept"):
        enrol(bench.store, person, palms=2)
    bench.settle()
    image = bench.backup()
    bench.store.people.remove("removed")
    set_rules(bench.store, "suspended", suspended=True)
    set_rules(bench.store, "moved", doors=("lab",))
    set_rules(bench.store, "expiring", valid_until=date(2020, 1, 1), schedule=(Hours(0, 60, 120),))
    kept = bench.store.palms.of("one hand")[0].digest
    bench.store.palms.keep("one hand", kept.__eq__)
    remove_terminal(bench.hub, "stolen", "me")
    bench.hub.commands.lock_down(["front"], "me")
    del bench.doors["stolen"]
    bench.settle()
    at_hub, at_door = contents(bench.store), contents(door.store)

    bench.restore(image, new_epoch=new_epoch)
    revoke_certificates(bench.hub)  # as they were at the backup
    for _ in range(20):
        bench.turn(3)
        assert contents(door.store) == at_door
    bench.doors["stolen"] = stolen
    bench.settle()
    assert (contents(bench.store), door.store.stored_lockdown()) == (at_hub, True)
    assert [each.name for each in bench.hub.terminals.all()] == ["front"]
    assert len(x509.load_pem_x509_crl((bench.folder.path / "revoked.pem").read_bytes())) == 1

    enrol(bench.store, "removed")
    bench.restore(bench.backup())
    bench.settle()
    assert door.store.people.get("removed")


def test_the_hub_keeps_each_event_once_and_the_terminal_until_then(bench):
    door = bench.add("front")
    image = bench.backup()
    events = [deny(door) for _ in range(1200)]
    door.store.events.mark_published(1200)
    assert door.store.events.backlog() == 1200
    bench.settle()
    assert (list(bench.store.events.read(EventFilter(terminal="front"))), door.store.events.backlog()) == (events, 0)
    door.store.meta.put("epoch", "restored")
    events.append(deny(door))
    door.restart()
    bench.settle()
    assert list(bench.store.events.read(EventFilter(terminal="front"))) == events

    door.store.database.run("DELETE FROM events WHERE seq <= 3 OR seq = 7")
    bench.restore(image)
    bench.settle()
    (gap,) = bench.store.events.read(EventFilter(event_type=EventType.GAP))
    assert (gap.terminal, gap.detail, count_gaps(bench.store, "front")) == ("front", "1-3,7", 1)
    assert len(list(bench.store.events.read(EventFilter(event_type=EventType.DENY)))) == 1197


def test_a_replaced_terminal_gets_its_doors_people_lockdown_and_history(bench):
    old = bench.add("front")
    enrol(bench.store, "ada", doors=("front",))
    first = deny(old)
    bench.settle()
    bench.hub.commands.lock_down(["front"], "me")
    new = bench.add("front", replace=True)
    second = deny(new)
    bench.settle()
    assert (contents(new.store), new.store.stored_lockdown()) == (contents(bench.store), True)
    assert list(bench.store.events.read(EventFilter(event_type=EventType.DENY))) == [first, second]
    old.hear(bench.deliver(*old.speak()[0])[0][1])
    assert (old.store.people.count(), new.store.people.count()) == (0, 1)
    old.store.close()


def test_an_absent_terminal_takes_up_the_newest_key(bench):
    door = bench.add("front")
    for _ in range(2):
        key = setup.replace_key(bench.hub, "me")
    enrol(bench.store, "ada")
    bench.settle()
    assert (Position.find(door.store).hub.id, bench.hub.terminals.get("front").hub_key) == (key, key)
    assert contents(door.store) == contents(bench.store)


def test_five_silent_minutes_raise_sync_stale_and_an_answer_clears_it(bench):
    door = bench.add("front")
    bench.settle()
    door.client.watch(bench.now + 299)
    assert not door.client.is_stale
    bench.now += 301
    door.client.watch(bench.now)
    bench.settle()
    door.client.watch(bench.now)
    assert [(event.event_type, event.reason) for event in door.store.events.read()] == [
        ("fault", "sync_stale"),
        ("fault_cleared", "sync_stale"),
    ]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_dropped_repeated_and_reordered_messages_end_in_the_hubs_exact_gallery(bench, seed):  # noqa: C901
    chance = random.Random(seed)
    doors = [bench.add("front"), bench.add("lab")]
    flying, seen, denials, image = [], [], [], bench.backup()
    unlocks = 0
    for _ in range(500):
        store, door, person, luck = bench.store, chance.choice(doors), f"p{chance.randrange(12)}", chance.random()
        if luck < 0.10:
            enrol(store, person, chance.choice([0, 1, 1, 12]), doors=chance.choice([None, None, ("lab",)]))
        elif luck < 0.14:
            store.people.remove(person)
        elif luck < 0.18 and store.people.get(person):
            set_rules(store, person, suspended=chance.random() < 0.5, schedule=chance.choice([None, ()]))
            store.palms.keep(person, lambda _: chance.random() < 0.7)
        elif luck < 0.20:
            denials.append(deny(door))
        elif luck < 0.22:
            bench.hub.commands.send(door.name, Unlock(), "me")
            unlocks += 1
        elif luck < 0.23:
            door.restart()
        elif luck < 0.24:
            flying += bench.restart_hub()
        elif luck < 0.25:
            store.database.run("DELETE FROM commands")  # as `hub serve` does at its start
            image = bench.backup()
        elif luck < 0.255:
            flying += bench.restore(image)
        elif luck < 0.32 and seen:
            flying.append(chance.choice(seen))
        flying += bench.tick(chance.choice([0.01, 0.1, 0.5]))
        for _ in range(min(len(flying), 2)):
            seen.append(flying.pop(chance.randrange(len(flying))))
            if chance.random() > 0.15:
                flying += bench.deliver(*seen[-1])
    bench.settle()
    for door in doors:
        assert contents(door.store) == contents(bench.store, door.name)
        assert door.store.events.backlog() == 0
    assert sorted(event.id for event in bench.store.events.read(EventFilter(event_type=EventType.DENY))) == sorted(
        event.id for event in denials
    )
    obeyed = [errand.command.id for door in doors for errand in door.commands]
    assert len(set(obeyed)) == len(obeyed) <= unlocks


def test_a_hub_whose_clock_has_fallen_back_signs_no_time(bench):
    door = bench.add("front")
    bench.store.meta.put("steady_time", datetime.now(UTC).timestamp() + 3600)
    bench.settle()
    assert (door.client.is_whole, door.times) == (True, [])


def test_an_erasure_held_up_by_a_reader_leaves_the_write_ahead_log_afterwards(bench):
    door = bench.add("front")
    bench.settle()
    enrol(bench.store, "ada")
    bench.settle()
    sealed = door.store.database.value("SELECT templates FROM palms")[12:60]

    def is_on_the_card():
        return any(sealed in path.read_bytes() for path in door.folder.path.glob("gallery.db*"))

    with closing(sqlite3.connect(door.folder.database)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM palms")
        bench.store.people.remove("ada")
        bench.settle()
        assert (door.store.people.count(), is_on_the_card()) == (0, True)
    bench.settle()
    assert not is_on_the_card()


def test_the_hub_drops_old_events_of_every_door(bench):
    door, now = bench.add("front"), datetime.now(UTC)
    bench.store.database.run("DELETE FROM events")
    for days in (400, 399, 1):
        door.store.events.append(Stamp("front", now - timedelta(days), True), EventType.DENY, Matching.UNKNOWN_PALM)
    bench.settle()
    delete_old(bench.store, now, 0, timedelta(365))
    bench.settle()
    assert [event.seq for event in bench.store.events.read()] == [3]


def test_a_restored_hub_knows_a_terminal_paired_since_and_hears_its_removals(bench):
    enrol(bench.store, "ada")
    image = bench.backup()
    door = bench.add("front")
    bench.store.people.remove("ada")
    bench.settle()
    bench.restore(image)
    enrol(bench.store, "bo")
    bench.settle()
    assert list(contents(door.store)) == list(contents(bench.store)) == ["bo"]


def test_an_older_removal_does_not_lift_a_local_block(bench):
    door = bench.add("front")
    enrol(bench.store, "ada")
    bench.settle()
    bench.store.people.remove("ada")
    bench.hub.revisions.catch_up()
    enrol(bench.store, "ada")
    door.store.people.remove("ada")
    door.store.blocklist.add("ada")
    bench.settle()
    assert (door.store.people.count(), door.store.blocklist.all()) == (0, ["ada"])


def test_a_backup_older_than_the_key_names_each_removal_that_it_cannot_check(bench):
    door = bench.add("front")
    enrol(bench.store, "ada")
    image = bench.backup()
    setup.replace_key(bench.hub, "me")
    bench.store.people.remove("ada")
    bench.settle()
    bench.restore(image)
    door.pairing = add_terminal(bench.hub, "front", "me", replace=True)
    pair(door.folder, door.pairing)
    door.restart()
    bench.settle()
    details = [event.detail for event in bench.store.events.read(EventFilter(event_type=EventType.REFUSED))]
    assert details == ["front, which hands back a removal of 'ada'"]


def test_a_slow_door_is_reminded_ever_less_often_until_it_pulls(bench):
    bench.add("front")
    bench.settle()
    for person in ("ada", "bo"):
        enrol(bench.store, person)
        bench.hub.revisions.catch_up()
        assert [second for second in range(12) if bench.responder.nudge(bench.now + second + second / 100)] == [
            0,
            1,
            3,
            7,
            11,
        ]
        bench.settle()
