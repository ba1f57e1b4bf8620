import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from edge.core.errors import StoreFault
from edge.core.person import Person
from edge.core.reasons import Fault
from edge.store import migrations
from edge.store.store import Store
from edge.system.state_folder import StateFolder

ZOE = Person("007", "Zoë Ünique")


@pytest.fixture
def closed(folder):
    with Store.open(folder) as store:
        store.people.put(ZOE)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.path.iterdir()}


def edit(folder, statement):
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as connection:
        connection.execute(statement)


def test_only_the_owner_can_read_the_state(folder):
    folder.path.mkdir(0o755)
    with Store.open(folder) as store:
        store.people.put(ZOE)
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.path.iterdir()}
    assert modes == dict.fromkeys(["gallery.db", "gallery.db-wal", "gallery.db-shm", "gallery.key"], 0o600)
    assert stat.S_IMODE(folder.path.stat().st_mode) == 0o700


def test_commits_are_durable(store):
    settings = [store.database.value(f"PRAGMA {name}") for name in ("journal_mode", "synchronous", "secure_delete")]
    assert settings == ["wal", 2, 1]


def test_a_name_is_kept_but_not_in_the_clear(closed):
    assert "Ünique".encode() not in closed.database.read_bytes()
    with Store.find(closed) as store:
        assert store.people.get("007") == ZOE


def test_a_reader_cannot_write_and_leaves_no_trace(closed):
    before = contents(closed)
    with Store.find(closed) as store, pytest.raises(StoreFault):
        store.people.remove("007")
    assert contents(closed) == before


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda folder: folder.key.unlink(), Fault.KEY_LOST),
        (lambda folder: folder.key.write_bytes(b""), Fault.KEY_LOST),
        (lambda folder: folder.key.write_bytes(bytes(32)), Fault.KEY_LOST),
        (lambda folder: folder.database.unlink(), Fault.STORE_DAMAGED),
        (lambda folder: os.truncate(folder.database, 0), Fault.STORE_DAMAGED),
        (lambda folder: os.truncate(folder.database, 3000), Fault.STORE_DAMAGED),
        (lambda folder: folder.database.write_bytes(b"nonsense" * 999), Fault.STORE_DAMAGED),
        (lambda folder: edit(folder, "PRAGMA user_version=99"), Fault.STORE_TOO_NEW),
    ],
)
@pytest.mark.parametrize("opener", [Store.open, Store.find])
def test_a_harmed_store_is_refused_by_name_and_left_alone(closed, harm, reason, opener):
    harm(closed)
    before = contents(closed)
    with pytest.raises(StoreFault) as fault:
        opener(closed)
    assert fault.value.reason is reason
    assert contents(closed) == before


def test_a_folder_that_cannot_be_read_is_not_an_empty_gallery(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreFault, match="Not a directory"):
        Store.find(StateFolder(tmp_path / "file"))


@pytest.mark.parametrize("key_was_written", [False, True])
def test_creation_cut_short_is_finished_next_time(folder, key_was_written):
    Store.open(folder).close()
    folder.database.rename(folder.path / "gallery.db.new")
    if not key_was_written:
        folder.key.rename(folder.path / "gallery.key.new")
    assert Store.find(folder) is None
    with Store.open(folder) as store:
        assert store.people.count() == 0
    assert sorted(contents(folder)) == ["gallery.db", "gallery.key"]


def test_racing_creators_share_one_store(folder):
    def add(number):
        with Store.open(folder) as store:
            store.people.put(Person(str(number), "name"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    with Store.find(folder) as store:
        assert [member.person for member in store.people.members()] == [Person(str(n), "name") for n in range(4)]


def test_an_older_format_is_migrated_whole_or_not_at_all(closed, monkeypatch):
    def running(statement):
        return lambda database, _: database.run(statement)

    released, step = migrations.MIGRATIONS, running("CREATE TABLE later (x)")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, step, running("NONSENSE")])
    with pytest.raises(StoreFault):
        Store.open(closed)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, step])
    before = closed.database.read_bytes()
    for opener, is_changed in ((Store.find, False), (Store.open, True)):
        with opener(closed) as store:
            assert store.database.value("SELECT count(*) FROM later") == 0
            assert store.people.get("007") == ZOE
        assert (closed.database.read_bytes() != before) == is_changed


def test_a_full_disk_is_a_fault_and_changes_nothing(store):
    store.database.run("PRAGMA max_page_count=1")

    def fill():
        with store.database.transaction():
            for number in range(100):
                store.people.put(Person(str(number)))

    with pytest.raises(StoreFault, match="full") as fault:
        fill()
    assert fault.value.reason is Fault.STORE_UNUSABLE
    assert store.people.count() == 0


def test_everyone_is_listed_across_pages(store):
    ids = [f"{number:05}" for number in range(2001)]
    with store.database.transaction():
        for person in ids:
            store.people.put(Person(person))
    assert [member.person.id for member in store.people.members()] == ids


def test_count_of_people_follows_changes_and_rollbacks(closed):
    def add_and_fail():
        with store.database.transaction():
            store.people.put(Person("cy"))
            raise ZeroDivisionError

    with Store.open(closed) as store:
        for person in (ZOE, Person("ada"), Person("bob"), Person("ada", "Ada")):
            store.people.put(person)
        assert [store.people.remove("bob"), store.people.remove("bob")] == [True, False]
        with pytest.raises(ZeroDivisionError):
            add_and_fail()
        assert store.people.count() == len(list(store.people.members())) == 2


def test_a_row_that_claims_more_than_the_memory_is_a_named_fault(folder):
    def exhausted():
        raise MemoryError

    with Store.open(folder) as store:
        store.database._connection.create_function("huge", 0, exhausted)
        with pytest.raises(StoreFault, match="needs more memory"):
            store.database.run("SELECT huge()")
