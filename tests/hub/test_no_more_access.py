"""Moving, removing, restoring and cloning give nobody access back, and lose no event."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.people_table import parse_people
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Gap
from edge.gallery.gallery import Gallery
from edge.gallery.people_service import PeopleService
from edge.gallery.table_plan import MayRestore, plan_table
from edge.hub.doors.pairing import add_terminal, erasure_report, remove_terminal
from edge.hub.doors.reports import door_reports
from edge.hub.enrolment.confirmation import confirm
from edge.hub.sync.hand_back import resume_sync
from edge.store.event_log import EventFilter
from edge.store.hub.waiting_palms import PalmRequest
from edge.sync.client import SyncClient
from edge.sync.pairing import pair, unpair
from edge.system.state_folder import StateFolder
from tests.hub.bench import Bench, enrol, opened, refusals
from tests.hub.site import contents
from tests.hub.test_confirmation import palm_of, taken
from tests.hub.test_sync import deny


def denials(store):
    return list(store.events.read(EventFilter(event_type=EventType.DENY)))


@pytest.mark.parametrize(
    ("update", "doors"), [(PersonUpdate(), ("front",)), (PersonUpdate(doors=None, valid_until=date(2030, 1, 1)), None)]
)
def test_someone_enrolled_at_a_door_gets_that_door_alone_unless_others_are_asked_for(bench, update, doors):
    bench.add("front")
    confirm(
        bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("visitor"), update=update), palm_of(1)), "me"
    )
    rules = bench.store.people.get("visitor").rules
    assert (rules.doors, rules.valid_until) == (doors, update.valid_until or None)


def test_a_palm_that_waited_undoes_no_narrower_rule(bench):
    bench.add("front")
    enrol(bench.store, "ada", palms=0, doors=("front",))
    waiting = taken(bench, PalmRequest(Person("ada"), update=PersonUpdate(doors=None)), palm_of(1))
    bench.hub.people("me").change("ada", PersonUpdate(doors=()))
    with pytest.raises(PalmgateError, match="changed their doors meanwhile"):
        confirm(bench.hub, Gallery(bench.store), waiting, "me")
    assert bench.store.people.get("ada").rules.doors == ()


@pytest.fixture
def moving(bench, tmp_path):
    """A door with one person and one event, and a second hub."""
    door = bench.add("front")
    enrol(bench.store, "ada")
    deny(door)
    bench.settle()
    (tmp_path / "other").mkdir()
    with closing(Bench(tmp_path / "other")) as other:
        yield door, other


def move(door, other, name, **choice):
    door.name, door.pairing = name, add_terminal(other.hub, name, "me")
    pair(door.folder, door.pairing, **choice)
    other.now, other.doors[name] = door.bench.now + 100, door
    door.bench = other
    door.restart()


def test_a_terminal_takes_neither_people_nor_events_to_another_hub(moving):
    door, other = moving
    with pytest.raises(PalmgateError, match=r"--replace.*--keep-people"):
        pair(door.folder, add_terminal(other.hub, "spare", "me"))
    assert list(contents(door.store)) == ["ada"]
    epoch = door.store.meta.get("epoch")
    move(door, other, "gate", replace=True)
    later = deny(door)
    other.settle()
    assert (contents(door.store), denials(other.store), len(denials(door.store))) == ({}, [later], 2)
    assert not later.id.startswith(epoch)
    assert list(other.store.events.read(EventFilter(event_type=EventType.GAP))) == []


def test_a_lost_hubs_people_and_log_are_kept_by_choice(moving):
    door, other = moving
    move(door, other, "front", keep_people=True)
    other.settle()
    assert (other.hub.terminals.get("front").status.unadopted, denials(other.store)) == (1, denials(door.store))


@pytest.mark.parametrize(("keep_people", "left"), [(False, 0), (True, 1)])
def test_an_unpaired_terminal_is_a_lone_one(moving, keep_people, left):
    door, _ = moving
    door.store.set_lockdown(True)
    assert unpair(door.folder, "door", keep_people=keep_people) == left
    assert (list(door.folder.path.glob("pairing*")), door.store.is_locked_down()) == ([], False)
    assert door.store.events.undelivered(9) == []


def test_a_removed_terminal_erases_its_people_and_says_so(bench):
    door = bench.add("front")
    enrol(bench.store, "ada")
    bench.settle()
    remove_terminal(bench.hub, "front", "me")
    for _ in range(4):  # sooner than its next heartbeat
        bench.turn(0.5)
    assert (door.store.people.count(), door.store.is_locked_down()) == (0, True)
    assert next(door.store.events.read(last=1)).reason == "retired"
    assert erasure_report(bench.hub, "front") == "It has erased its people."
    bench.settle()
    assert [event.reason for event in bench.store.events.read(last=2)] == ["unpaired", "terminal_erased"]

    door.pairing = add_terminal(bench.hub, "front", "me")
    pair(door.folder, door.pairing)
    door.restart()
    bench.settle()
    assert (list(contents(door.store)), door.store.is_locked_down(), door.client.is_retired) == (["ada"], False, False)


@pytest.mark.parametrize("is_back", [True, False])
def test_a_restored_hub_shares_nobody_anew_until_every_door_has_handed_back(bench, is_back):
    front, _ = bench.add("front"), bench.add("lab")
    enrol(bench.store, "leaver")
    bench.settle()
    image = bench.backup()
    bench.store.people.remove("leaver")
    lab = bench.doors.pop("lab")
    bench.settle()
    del bench.doors["front"]
    bench.restore(image)
    bench.doors["lab"], new = lab, bench.add("new")
    enrol(bench.store, "joiner")
    for _ in range(20):
        bench.turn(3)
    assert (contents(new.store), "joiner" in contents(lab.store)) == ({}, True)
    assert [(each.terminal, each.awaited, each.held_up) for each in door_reports(bench.hub)] == [
        ("front", True, False),
        ("lab", False, False),
        ("new", False, True),
    ]
    if is_back:
        bench.doors["front"] = front
    else:
        assert resume_sync(bench.hub, "me") == ["front"]
        front.store.close()
    bench.settle()
    assert list(contents(new.store)) == ["joiner"] + ["leaver"] * (not is_back)


def shorten(bench, people, year):
    table = "person,valid_until\n" + "".join(f"{person},{year}-01-01\n" for person in people)
    bench.hub.people("me").apply(plan_table(bench.store, parse_people(Path("table"), table), MayRestore()))


def test_a_bulk_change_neither_holds_up_a_single_one_nor_fills_other_doors(bench):
    front, empty = bench.add("front"), bench.add("empty")
    for person in (people := [f"p{number}" for number in range(450)]):
        enrol(bench.store, person, palms=0, doors=("front",))
    bench.settle()
    shorten(bench, people, 2040)
    receipt = bench.hub.people("me").change("p449", PersonUpdate(doors=()))
    assert [door.name for door in receipt.unsigned] == ["empty", "front"]
    front.hear(bench.answer_for(front))
    assert (front.store.people.get("p449"), front.store.people.get("p300").rules.valid_until) == (None, None)
    bench.answer_for(front)
    assert [door.name for door in bench.hub.revisions.unsigned(["p449"])] == ["empty"]

    for year in (2039, 2038):
        shorten(bench, people[:-1], year)
        bench.settle()
    assert contents(front.store) == contents(bench.store, "front")
    assert [door.store.database.value("SELECT count(*) FROM held") for door in (front, empty)] == [450, 1]


@pytest.mark.parametrize("later_events", [1, 3, 5])
def test_events_whose_numbers_were_used_before_are_all_kept(bench, later_events):
    """The card is put back as it was, which is what a lost write-ahead log or a clone does."""
    door = bench.add("front")
    events = [deny(door)]
    bench.settle()
    with closing(sqlite3.connect(door.folder.database)) as source, closing(sqlite3.connect(bench.root / "old")) as copy:
        source.backup(copy)
    events += [deny(door) for _ in range(3)]
    bench.settle()
    door.store.close()
    shutil.copy(bench.root / "old", door.folder.database)
    door.store = opened(StateFolder(door.folder.path))
    door.restart()
    events += [deny(door) for _ in range(later_events)]
    bench.settle()
    assert (denials(bench.store), len({event.id for event in events})) == (events, len(events))
    (gap,) = bench.store.events.read(EventFilter(event_type=EventType.GAP))
    assert (gap.reason, gap.detail) == (Gap.NUMBERS_REUSED, "2,3,4"[: 2 * later_events - 1])


def test_a_hub_warns_of_a_card_that_one_of_the_persons_doors_cannot_carry(bench):
    door = bench.add("front")
    door.client = SyncClient(door.store, door.pairing, door, bench.now, card_bits=24)
    bench.add("back")
    bench.settle()
    people = PeopleService(bench.store, "me")
    assert people.add("ada", PersonUpdate(card=str(2**24), doors=("back",))).warnings == []
    (warning,) = people.change("ada", PersonUpdate(doors=None)).warnings
    assert "so front cannot give it" in warning


def test_a_flood_of_events_waits_at_the_terminal_and_none_is_lost(bench, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES_AT_ONCE", 4000)
    monkeypatch.setattr(limits, "LOG_BYTES_A_SECOND", 1)
    door = bench.add("front")
    for _ in range(30):
        deny(door)
    bench.settle()
    assert 0 < len(denials(bench.store)) < 15
    assert refusals(bench.store) == ["too_many_events"]
    for _ in range(6):
        bench.now += 4000
        bench.settle()
    assert len(denials(bench.store)) == 30
