"""A card that is full, read-only or damaged."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.reasons import Denial, Matching
from edge.gallery.gallery import Gallery
from edge.store.migrations import PAGE_BYTES
from edge.store.store import Store
from edge.system.clock import Clock
from edge.system.state_folder import StateFolder
from edge.terminal.admission import judge
from edge.terminal.recognition import match
from tests.faults import palms
from tests.faults.card import Card
from tests.faults.door import Door
from tests.faults.size import scaled
from tests.hub.site import kill
from tests.mosquitto import eventually
from tests.recognition import rois

pytestmark = pytest.mark.timeout(scaled(3600, 300))


@pytest.fixture
def card(tmp_path):
    with Card(tmp_path / "card") as card:
        yield card


@contextmanager
def on_card(card, state):
    """A door whose state is a copy of this one."""
    shutil.copytree(state, card.seen / "state")
    with Door(card.path.parent, card.path / "state", program=card.program, seen=card.seen / "state") as door:
        yield door


@pytest.fixture
def carded(card, tmp_path):
    with Store.open(StateFolder(tmp_path / "original")) as store:
        palms.enrol(store)
    with on_card(card, tmp_path / "original") as door:
        yield door


def fill(card, door):
    """The last block of the write-ahead log may still have room for an event."""
    card.fill()
    while "Not logged" not in door.daemon.err:
        before = door.daemon.out
        door.camera.show("stranger")
        eventually(lambda before=before: door.daemon.out != before or "Not logged" in door.daemon.err)


def test_full_card_opens_for_the_exit_button_alone_and_loses_neither_an_event_nor_a_removal(card, carded, mosquitto):
    door, subscriber = carded, mosquitto.start().subscribe()
    door.run("--broker", mosquitto.url).says("Connected")
    fill(card, door)
    door.camera.show("ada")
    door.daemon.says("deny store_unusable")
    assert door.pulses() == 0
    door.lets_out()
    door.daemon.says("unlock exit_button")
    eventually(lambda: "store_unusable" in subscriber.json("health", 1)[-1]["faults"])
    removal = door.do("remove", "bob", status=2)
    assert (removal.out, "store_unusable" in removal.err, "NOT stored" in removal.err) == ("", True, True)

    card.free()
    eventually(lambda: [each for each in subscriber.json("log") if each["event_type"] == "fault_cleared"])
    kept = subscriber.json("log")[-5:]
    assert [(each["event_type"], each["reason"]) for each in kept] == [
        ("fault", "store_unusable"),
        ("deny", "unknown_palm"),
        ("deny", "store_unusable"),
        ("unlock", "exit_button"),
        ("fault_cleared", "store_unusable"),
    ]
    assert len({each["time"] for each in kept}) == 4
    assert not [each for each in subscriber.json("event") if each in kept]
    assert door.decide("bob") == "blocked"

    kill(door.daemon.popen)
    assert card.memory() == []  # so a reboot would do no more than this
    door.run()
    assert door.decide("bob") == "blocked"
    door.admits("ada")
    assert door.do("remove", "bob").out == "Removed bob.\n"
    assert list(door.seen.glob("*.veto")) == []


def test_read_only_card_serves_the_exit_button_and_a_removal_holds_when_it_mends(card, carded):
    door = carded
    card.remount("ro")
    door.run(says="Only the exit button works")
    assert "store_unusable" in door.daemon.err
    door.lets_out()
    assert "UNTIL A REBOOT" in door.do("remove", "bob", status=2).err
    card.remount("rw")
    door.daemon.says("The camera is working")
    assert door.decide("bob") == "blocked"
    eventually(lambda: card.memory() == [] and list(door.seen.glob("*.veto")))

    door.admits("ada")
    assert "NOT stored" in door.do("suspend", "ada", status=2, program=card.read_only_program).err
    assert door.decide("ada") == "blocked"
    door.do("resume", "ada")
    door.admits("ada")


def test_hub_s_removal_that_a_full_card_cannot_take_holds_through_a_restart_without_the_hub(card, site):
    with on_card(card, site.state("front")) as door:
        door.run()
        eventually(lambda: door.decide("bob") == "match")
        fill(card, door)
        site.hub.people.remove("bob")
        eventually(lambda: list(door.seen.glob("*.veto")), 60)
        site.server.popen.kill()
        kill(door.daemon.popen)
        card.free()
        door.run()
        assert door.decide("bob") == "blocked"
        site.serve()
        eventually(lambda: not list(door.seen.glob("*.veto")), 60)
        assert door.decide("bob") == "unknown_palm"


def sql(state, statement):
    with closing(sqlite3.connect(state / "gallery.db")) as db, db:
        db.execute(statement)


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


HARMS = [
    ("key_lost", lambda state: (state / "gallery.key").unlink()),
    ("store_damaged", lambda state: cut_short(state / "gallery.db")),
    ("store_too_new", lambda state: sql(state, "PRAGMA user_version = 99")),
    ("key_lost", lambda state: (state / "gallery.key").write_bytes(bytes(32))),
    ("store_damaged", lambda state: (state / "gallery.db").unlink()),
    ("store_damaged", lambda state: (state / "gallery.db").write_bytes(b"")),
    ("store_damaged", lambda state: (state / "gallery.db").write_bytes(b"\xff" * 50_000)),
]


@pytest.mark.parametrize(("fault", "harm"), HARMS[: scaled(len(HARMS))])
def test_store_that_cannot_be_opened_is_named_and_left_as_it_is(door, fault, harm):
    def files():
        return {path: path.read_bytes() for path in door.state.glob("gallery.*")}

    whole = files()
    harm(door.state)
    harmed = files()
    removal = door.start("remove", "bob")
    door.run(says="Only the exit button works")
    assert (removal.status(), fault in removal.err, fault in door.daemon.err) == (2, True, True)
    door.lets_out()
    assert door.daemon.stop() == 0
    assert files() == harmed
    for path, content in whole.items():
        path.write_bytes(content)
    assert verdicts(door.state)[:2] == [("ada", Matching.MATCH), ("bob", Denial.BLOCKED)]


def test_damaged_row_shuts_out_its_owner_alone_and_a_deleted_file_everyone(door):
    sql(door.state, "UPDATE palms SET vector = zeroblob(length(vector)) WHERE person = 'bob'")
    door.run()
    assert door.decide("bob") == "unknown_palm"
    door.admits("ada")
    with door.store() as store:
        store.people.remove("bob")
    door.admits("ada")
    eventually(lambda: ("fault_cleared", "store_damaged", "-") in door.announced())
    assert door.announced().count(("fault", "store_damaged", "-")) == 1

    (door.state / "gallery.db").unlink()
    door.camera.show("ada")
    door.daemon.says("deny store_damaged")
    assert door.pulses() == 2
    door.lets_out()


def verdicts(state):
    """For each hand: whom it matches, and whether they would get in."""
    folder = StateFolder(state)
    with Store.open(folder) as store:
        gallery, stamp = Gallery(store), Clock(Config(), folder, read_only=True).stamp()
        gallery.refresh()
        matches = (match(palms.capture(who), gallery, rois.RATE) for who in palms.HANDS)
        return [(each.person, each.person and judge(store, stamp, each.person, each.palm)) for each in matches]


def test_damage_anywhere_in_the_file_is_a_named_fault_or_harmless(door, chance, caplog):
    door.do("suspend", "bob")
    file = door.state / "gallery.db"
    whole, outcomes = file.read_bytes(), Counter()
    for _ in range(scaled(500, 10)):
        start, length = chance.randrange(len(whole)), chance.choice([1, 16, 512])
        file.write_bytes(whole[:start] + chance.randbytes(length) + whole[start + length :])
        caplog.clear()
        try:
            ada, bob, stranger = verdicts(door.state)
        except StoreFault as fault:
            outcomes[fault.reason.value] += 1
            continue
        assert Matching.MATCH not in (bob[1], stranger[1]), (start, length)
        assert ada[0] in ("ada", None)
        assert ada[1] is Matching.MATCH or caplog.records, (start, length)
        outcomes["harmless" if ada[1] is Matching.MATCH else "a palm reported"] += 1
    print("\nDamaged files:", dict(outcomes))


@pytest.mark.parametrize("table", ["people", "palms"])
def test_page_that_reads_as_empty_is_no_empty_gallery(door, table):
    with door.store() as store:
        page = store.database.value("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
    with (door.state / "gallery.db").open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(bytes([0x0A if table == "people" else 0x0D, 0, 0, 0, 0]))  # a leaf with no cells
    with pytest.raises(StoreFault, match="store_damaged"):
        verdicts(door.state)
