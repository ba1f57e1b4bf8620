"""A restore, and an old table after it, give back nothing that was taken away."""

import random
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from edge.core.event import Stamp
from edge.core.people_table import parse_people
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Matching
from edge.gallery.people_service import PeopleService
from edge.gallery.site_service import SiteService
from edge.gallery.table_plan import MayRestore, plan_table
from edge.hub.doors.lockdown import order_lockdown
from edge.store.backup import archive
from edge.system.state_folder import StateFolder
from edge.terminal.admission import judge
from tests.hub.bench import enrol, opened
from tests.hub.site import contents, run_here
from tests.made_up_palms import made_up_palm

OLD_TABLE = "person,card,card_alone,doors,suspended\nada,7,yes,all,no\n"
LOSSES = {
    "--add-erased": lambda people: people.erase("ada"),
    "--lift-suspensions": lambda people: people.change("ada", PersonUpdate(suspended=True)),
    "--return-cards": lambda people: people.change("ada", PersonUpdate(card="8")),
}


def imported(store, text=OLD_TABLE, **may):
    """The problems of its one row."""
    planned = plan_table(store, parse_people(Path("table"), text), MayRestore(**may))
    return " ".join(PeopleService(store, "me").apply(planned).changes[0].problems)


class Lone:
    def __init__(self, folder):
        self.folder, self.store = folder, opened(folder)

    def close(self):
        self.store.close()


@pytest.fixture
def lone(tmp_path):
    with closing(Lone(StateFolder(tmp_path / "lone"))) as lone:
        yield lone


@pytest.fixture
def back_up(tmp_path, monkeypatch):
    """Backs a terminal or a hub up, and returns what restores it."""
    monkeypatch.setattr(archive, "SCRYPT_LOG_N", 14)
    (tmp_path / "passphrase").write_text("several random words")

    def save(place, name="file"):
        options = [
            *map(str, (tmp_path / name, "--passphrase-file", tmp_path / "passphrase", "--state", place.folder.path))
        ]
        assert run_here(["palmgate", "backup", *options]).returncode == 0

        def restore():
            place.store.close()
            assert run_here(["palmgate", "restore", *options, "--replace"]).returncode == 0
            place.store = opened(place.folder)

        return restore

    return save


@pytest.mark.parametrize("newer_table", ["person,card\nada,none\n", "person,card\nada,008\n"])
def test_an_old_table_returns_a_card_only_when_asked_to(lone, newer_table):
    assert (imported(lone.store), imported(lone.store, newer_table)) == ("", "")
    assert "--return-cards" in imported(lone.store, OLD_TABLE.replace("7", "007"))
    assert lone.store.people.holders("7") == []
    assert (imported(lone.store, cards=True), imported(lone.store), lone.store.people.holders("7")) == ("", "", ["ada"])


@pytest.mark.parametrize("is_in_backup", [True, False])
@pytest.mark.parametrize("option", LOSSES)
def test_a_lone_terminals_restore_lets_no_old_table_through(lone, back_up, option, is_in_backup):
    if is_in_backup:
        imported(lone.store, "person,suspended\nada,yes\n")
    restore = back_up(lone)
    assert imported(lone.store) == ""
    LOSSES[option](PeopleService(lone.store, "me"))
    restore()
    assert "give --" in imported(lone.store)


@pytest.mark.parametrize("is_in_backup", [True, False])
@pytest.mark.parametrize("option", LOSSES)
def test_a_hubs_restore_lets_no_old_table_through(bench, option, is_in_backup):
    bench.add("front")
    if is_in_backup:
        imported(bench.store, "person\nada\n")
    image = bench.backup()
    assert imported(bench.store) == ""
    bench.settle()
    LOSSES[option](bench.hub.people("me"))
    bench.settle()
    bench.restore(image)
    bench.settle()
    assert "give --" in imported(bench.store)


def test_a_removal_outlasts_a_restore_to_before_the_enrolment_and_one_to_after_it(lone, back_up):
    earlier = back_up(lone, "earlier")
    enrol(lone.store, "ada")
    later = back_up(lone, "later")
    PeopleService(lone.store, "me").erase("ada")
    earlier(), later()
    assert lone.store.people.get("ada").rules.suspended


def test_a_leavers_palm_does_not_come_back_under_a_reused_id(lone, back_up):
    enrol(lone.store, "7"), enrol(lone.store, "stays")
    kept, restore = lone.store.palms.of("stays"), back_up(lone)
    PeopleService(lone.store, "me").erase("7")
    enrol(lone.store, "7")
    restore()
    assert (lone.store.palms.of("7"), lone.store.palms.of("stays")) == ([], kept)


def test_a_restore_mends_a_damaged_palm(lone, back_up):
    enrol(lone.store, "ada")
    palms, restore = lone.store.palms.of("ada"), back_up(lone)
    lone.store.palms.add("ada", made_up_palm(random.Random(1)))
    lone.store.database.run("UPDATE palms SET templates = zeroblob(99) WHERE id = 1")
    restore()
    assert lone.store.palms.of("ada") == palms


def test_a_holiday_outlasts_a_lone_terminals_restore(lone, back_up):
    restore = back_up(lone)
    SiteService(lone.store, "me").set_calendar("UTC", {date(2040, 12, 25)}, set())
    restore()
    assert lone.store.site.get().holidays == (date(2040, 12, 25),)


def test_a_restored_door_keeps_its_losses_and_blocks_and_hands_them_back(bench, back_up):
    door = bench.add("front")
    for person in ("leaver", "blocked", "stays"):
        enrol(bench.store, person)
    bench.settle()
    image, restore = bench.backup(), back_up(door)
    bench.hub.people("me").erase("leaver")
    PeopleService(door.store, "me").erase("blocked")
    bench.settle()
    restore()
    stamp = Stamp("front", datetime.now(UTC), True)
    rows = {person: door.store.palms.ids_of(person, "image") for person in door.store.people.ids()}
    assert [person for person in rows if judge(door.store, stamp, person, *rows[person]) is Matching.MATCH] == ["stays"]
    door.restart()
    bench.restore(image)
    bench.settle()
    assert (list(contents(door.store)), list(contents(bench.store))) == (["stays"], ["blocked", "stays"])


def test_a_door_that_waits_for_anothers_hand_back_hears_of_a_leaver_whom_the_backup_never_had(bench):
    _, lab, away = (bench.add(name) for name in ("front", "lab", "away"))
    bench.settle()
    enrol(bench.store, "joiner")  # so that no door is in step at the backup
    image = bench.backup()
    enrol(bench.store, "leaver")
    bench.settle()
    del bench.doors["lab"], bench.doors["away"]
    bench.hub.people("me").erase("leaver")
    bench.settle()
    bench.restore(image)
    bench.doors["lab"] = lab
    for _ in range(20):
        bench.turn(3)
    bench.doors["away"] = away
    assert (bench.store.revisions.must_wait("lab"), list(contents(lab.store))) == (True, ["joiner"])


def test_a_hubs_restore_keeps_what_the_replaced_store_had_yet_to_send(bench, back_up):
    bench.add("front")
    enrol(bench.store, "ada"), enrol(bench.store, "bo")
    restore, people = back_up(bench), PeopleService(bench.store, "me")
    people.change("ada", PersonUpdate(doors=()))
    people.erase("bo")
    SiteService(bench.store, "me").set_calendar("UTC", {date(2040, 12, 25)}, set())
    order_lockdown(bench.store, ["front"], "me")
    restore()
    assert (bench.store.people.get("ada").rules.doors, bench.store.people.get("bo").rules.suspended) == ((), True)
    assert (bench.store.terminals.get("front").lockdown, len(bench.store.site.get().holidays)) == ("me", 1)
