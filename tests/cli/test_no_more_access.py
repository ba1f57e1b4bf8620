"""No older list, slower job or mangled file gives anyone more access than was meant."""

import shutil
import sqlite3
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Matching
from edge.gallery import candidate_vetting
from edge.gallery.people_service import PeopleService
from edge.hub import setup
from edge.store.store import Store
from edge.system.state_folder import StateFolder


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return write


@pytest.fixture
def store(state):
    with Store.open(StateFolder(state)) as store:
        yield store


@pytest.fixture
def meanwhile(monkeypatch, store):
    """Does something through another connection once an enrolment has read its first files."""

    def arrange(action):
        best_captures, waiting = candidate_vetting.best_captures, [action]

        def after_it(captures):
            while waiting:
                waiting.pop()(PeopleService(store, "me"))
            return best_captures(captures)

        monkeypatch.setattr(candidate_vetting, "best_captures", after_it)

    return arrange


@pytest.mark.parametrize("from_table", [True, False])
def test_a_running_enrolment_does_not_undo_a_removal(palmgate, hands, table, store, meanwhile, from_table):
    palmgate("enroll", "ada", *hands.samples(1))
    meanwhile(lambda people: people.erase("ada"))
    rows = "".join(f"ada,{path}\n" for path in hands.samples(1))
    result = palmgate(
        "enroll", "--replace", *(["--csv", table(f"person,path\n{rows}")] if from_table else ["ada", *hands.samples(1)])
    )
    assert (result.status, "removed meanwhile" in result.err, store.people.count()) == (1, True, 0)


@pytest.mark.parametrize(("cells", "status"), [("door,no", 0), ("all,no", 1)])
def test_a_running_enrolment_does_not_undo_a_narrower_rule(palmgate, hands, table, store, meanwhile, cells, status):
    palmgate("enroll", "ada", "--doors", "door", *hands.samples(1))
    meanwhile(lambda people: people.change("ada", PersonUpdate(doors=(), suspended=True)))
    result = palmgate("enroll", "--csv", table(f"person,path,doors,suspended\nada,{hands.probe(1)},{cells}\n"))
    rules = store.people.get("ada").rules
    assert (result.status, rules.doors, rules.suspended) == (status, (), True)


def test_a_new_person_on_a_hub_gets_no_door_and_is_told_so(palmgate, hands, table, state, store):
    store.people.put(Person("old"))
    setup.initialise(StateFolder(state), "palmgate")
    for arguments in (["enroll", "a", *hands.samples(1)], ["rules", "--csv", table("person,doors\nb,\nc,all\nold,\n")]):
        assert "no door is given to" in palmgate(*arguments).err
    assert {line["person"]: line["doors"] for line in palmgate("list", "--json").lines} == {
        "a": [],
        "b": [],
        "c": None,
        "old": None,
    }


@pytest.mark.parametrize(
    ("mangled", "cause"),
    [
        ("1.23457E+11", "a number or a date"),
        ("1,23457E+11", "a number or a date"),
        ("1.23457E11", "a number or a date"),
        ('=""0042""', "a number or a date"),
        ("123457000000", "looks like 123456789012"),
        ("03-Apr", "a number or a date"),
        ("42", "looks like 0042"),
        ("42.0", "looks like 0042"),
        ("'0042", "looks like 0042"),
        ("123,456,789,012", "looks like 123456789012"),
        ("1234567890123450", "looks like 1234567890123456"),
        ("ab-7", "looks like AB-7"),
    ],
)
def test_a_table_adds_no_id_that_a_spreadsheet_has_mangled(palmgate, hands, table, store, mangled, cause):
    for person in (known := ["0042", "123456789012", "1234567890123456", "AB-7"]):
        store.people.put(Person(person))
    file = table(f'person,suspended,path\n"{mangled}",yes,{hands.probe(1)}\n')
    for command in ("rules", "enroll"):
        result = palmgate(command, "--csv", file)
        assert (result.status, cause in result.err, sorted(store.people.ids())) == (1, True, known)


def test_a_table_that_lists_both_ids_means_two_people(palmgate, table, store):
    store.people.put(Person("007"))
    assert palmgate("rules", "--csv", table("person\n007\n7\n")).status == 0
    assert store.people.count() == 2


def test_an_old_list_gives_nothing_back_unasked(palmgate, table, store):
    old = "person,doors,suspended\nleaver,door,no\npaused,door,no\nmoved,door,no\nlisted,door,no\n"
    palmgate("rules", "--csv", table(old))
    palmgate("rules", "--csv", table("person,suspended\nlisted,yes\n"))
    palmgate("remove", "leaver")
    palmgate("suspend", "paused")
    palmgate("rules", "moved", "--doors", "none")

    preview = palmgate("rules", "--csv", table(old), "--dry-run")
    assert "doors: door\tdoors was: none" in preview.out
    assert ("--add-erased" in preview.err, "--lift-suspensions" in preview.err) == (True, True)
    done = palmgate("rules", "--csv", table(old), "--json").lines
    assert [(line["outcome"], line.get("was")) for line in done] == [
        ("refused", None),
        ("refused", None),
        ("changed", {"doors": []}),
        ("changed", {"suspended": True}),
    ]
    assert (store.people.get("leaver"), store.people.get("paused").rules.suspended) == (None, True)

    assert palmgate("rules", "--csv", table(old), "--add-erased", "--lift-suspensions").status == 0
    assert not any(member.person.rules.suspended for member in store.people.members())
    assert store.people.count() == 4


@pytest.mark.parametrize("command", ["rules", "enroll"])
def test_an_old_list_returns_a_card_only_when_asked_to(palmgate, hands, table, store, command):
    store.people.put(Person("a", card="7"))
    palmgate("rules", "a", "--card", "none")
    file = table("person,card,path\n" + "".join(f"a,7,{path}\n" for path in hands.samples(1)))
    assert (palmgate(command, "--csv", file).status, store.people.get("a").card) == (1, None)
    assert (palmgate(command, "--csv", file, "--return-cards").status, store.people.get("a").card) == (0, "7")


def test_a_suspension_by_hand_is_no_longer_the_tables_to_lift(palmgate, table):
    palmgate("rules", "--csv", table("person,suspended\na,yes\n"))
    palmgate("suspend", "a")
    assert palmgate("rules", "--csv", table("person,suspended\na,no\n")).status == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["suspend", "a"],
        ["rules", "a", "--doors", "none"],
        ["rules", "a", "--valid-until", "2020-01-01"],
        ["rules", "a", "--card", "none"],
        ["site", "--add-holiday", "2027-12-25"],
    ],
)
def test_a_loss_of_access_outlasts_a_lost_write_ahead_log(palmgate, state, store, tmp_path, arguments):
    """`store` stays open, as a daemon's does, so nothing is checkpointed on closing."""
    store.people.put(Person("a", card="7"))
    store.database.empty_write_ahead_log()
    assert palmgate(*arguments).status == 0
    shutil.copytree(state, tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    with Store.open(StateFolder(tmp_path / "copy")) as copy:
        assert (copy.people.get("a"), copy.site.get()) == (store.people.get("a"), store.site.get())


def test_a_removal_during_a_long_read_does_not_hold_up_the_door(state, store):
    store.people.put(Person("a"))
    with closing(sqlite3.connect(state / "gallery.db")) as backup, Store.open(StateFolder(state)) as other:
        backup.executescript("BEGIN; SELECT count(*) FROM people")
        other.database.erasure_wait_seconds = 60
        removal = threading.Thread(target=PeopleService(other, "me").erase, args=("a",))
        removal.start()
        while store.people.get("a"):
            time.sleep(0.01)
        for _ in range(20):
            store.events.append(Stamp("door", datetime.now(UTC), True), EventType.DENY, Matching.UNKNOWN_PALM)
        assert removal.is_alive()
        backup.rollback()
        removal.join()
        assert other.database.log_is_emptied


def test_consent_cannot_be_dated_years_ahead(palmgate, store):
    store.people.put(Person("ada"))
    today = datetime.now(UTC).date()
    assert "has not come" in palmgate("rules", "ada", "--consent", f"{today.year + 45}-03-01").err
    assert store.people.get("ada").consent is None
    assert "in the future" in palmgate("rules", "ada", "--consent", today + timedelta(30)).err
    assert palmgate("rules", "ada", "--consent", today).err == ""


def test_a_card_that_the_panels_format_cannot_carry_gets_a_warning(palmgate, store, state):
    store.people.put(Person("ada"))
    (state / "config.toml").write_text('[osdp]\nport = "/dev/null"\nkey_file = "key"\nfacility_code = 7\n')
    assert palmgate("rules", "ada", "--card", 65535).err == ""
    assert "has over 16 bits" in palmgate("rules", "ada", "--card", 65536).err
