import io
import shutil
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest

from edge.cli import backup as backup_command
from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Advice
from edge.hub.identity import Identity
from edge.store.backup import archive
from edge.store.database import Database
from edge.store.store import Store
from edge.system.clock import Clock
from edge.system.config_file import load_config
from edge.system.locks import instance_lock
from edge.system.state_folder import StateFolder
from edge.terminal.health import HealthMonitor
from edge.terminal.recorder import EventRecorder
from tests.processes import Process

PASSPHRASE = "café au lait"
HEADER_BYTES = 50


@pytest.fixture(autouse=True)
def cheap_key(monkeypatch):
    monkeypatch.setattr(archive, "SCRYPT_LOG_N", 14)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "pass").write_text(f"{PASSPHRASE}\r\n")
    return tmp_path / "door.backup"


@pytest.fixture
def backup(palmgate, file):
    return lambda *more: palmgate("backup", file, "--passphrase-file", file.with_name("pass"), *more)


@pytest.fixture
def restore(palmgate, file):
    return lambda *more: palmgate("restore", file, "--passphrase-file", file.with_name("pass"), *more)


@pytest.fixture
def folder(state):
    with Store.open(StateFolder(state)) as store:
        store.people.put(Person("leaver", "Zoë Núñez"))
        store.events.append(Stamp("front", datetime.now(UTC), True), EventType.DENY, Advice.GLARE)
    return StateFolder(state)


def test_every_member_is_accepted_after_the_state_and_key_are_lost(palmgate, hands, state, tmp_path, backup, restore):
    etc = tmp_path / "etc"
    etc.mkdir()
    (etc / "secret").write_text("broker password")
    (etc / "door.toml").write_text('terminal = "lab"  # ours\n[mqtt]\nusername = "u"\npassword_file = "secret"\n')
    for hand in range(3):
        palmgate("enroll", f"member-{hand}", *hands.samples(hand))
        palmgate("rules", f"member-{hand}", "--doors", "lab")
    before = palmgate("list", "--json").lines
    assert backup("--config", etc / "door.toml").status == 0
    shutil.rmtree(state)
    shutil.rmtree(etc)

    assert "Restored 3 people from the backup of 20" in restore().out

    answers = palmgate("identify", "--json", *map(hands.probe, range(4))).lines
    assert [answer["person"] for answer in answers] == ["member-0", "member-1", "member-2", None]
    assert palmgate("list", "--json").lines == before
    assert load_config(state / "config.toml").mqtt.password_file.read_text() == "broker password"
    assert "# ours" in (state / "config.toml").read_text()
    assert not any(path.stat().st_mode & 0o077 for path in [state, *state.rglob("*")] if not path.is_dir())


def test_keys_and_log_come_back_under_new_epochs(palmgate, folder, file, backup, restore):
    (folder.path / "tls").mkdir()
    (folder.path / "tls/ca.key").write_bytes(bytes(range(256)) * 10_000)
    with Store.open(folder) as store:
        store.revisions.begin()
        store.set_lockdown(True)
        assert (
            HealthMonitor(EventRecorder(store, Clock(Config(), folder)), "none").report(store).backup_age_seconds
            is None
        )
        backup()
        assert (
            HealthMonitor(EventRecorder(store, Clock(Config(), folder)), "none").report(store).backup_age_seconds < 60
        )
    assert b"leaver" not in file.read_bytes()
    shutil.rmtree(folder.path)
    restore()
    old, new = palmgate("events", "--json").lines
    assert (old["reason"], new["event_type"], new["seq"]) == ("glare", "restored", 2)
    assert old["id"].split("-")[0] != new["id"].split("-")[0]
    assert (folder.path / "tls/ca.key").read_bytes() == bytes(range(256)) * 10_000
    with Store.open(folder) as store:
        assert len(bytes.fromhex(store.meta.get("sync_epoch"))) == 8
        assert store.stored_lockdown()
        assert store.database.value("PRAGMA journal_mode") == "wal"


def test_a_backup_takes_what_is_committed_while_another_process_writes(palmgate, folder, backup, restore, monkeypatch):
    monkeypatch.setattr("edge.core.limits.STORE_WAIT_SECONDS", 0.05)
    with instance_lock("run", folder), Store.open(folder) as store:
        store.people.put(Person("in-the-wal"))
        with store.database.transaction():
            store.people.put(Person("uncommitted"))
            assert backup().status == 0
    restore("--replace")
    assert [line["person"] for line in palmgate("list", "--json").lines] == ["in-the-wal", "leaver"]


def test_a_gallery_is_replaced_only_when_told_and_is_kept(palmgate, folder, backup, restore):
    backup()
    palmgate("remove", "leaver")
    (folder.path / "later.key").write_text("newer")
    assert (restore().status, palmgate("list").out) == (2, "")
    assert "Back again:\tleaver" in restore("--replace").out
    assert not (folder.path / "later.key").exists()
    with Store.open(StateFolder(folder.path / "replaced-1")) as old:
        assert old.people.count() == 0


@pytest.mark.parametrize("command", ["run", "hub"])
def test_restore_waits_for_the_daemon_to_be_stopped(folder, backup, restore, command):
    backup()
    with instance_lock(command, folder):
        assert "stop it" in restore("--replace").err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a palmgate backup"),
        (lambda data: data[:16] + b"\x02" + data[17:], "format 2"),
        (lambda data: data[:17] + b"\x28" + data[18:], "cost 2^40"),
        (lambda data: data[:HEADER_BYTES] + b"\xff" * 4 + data[HEADER_BYTES + 4 :], "altered"),
        (lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:], "wrong passphrase"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "altered"),
        (lambda data: data[:5000], "cut short"),
        (lambda data: data[:-30], "cut short"),
        (lambda data: data + b"!", "altered"),
    ],
)
def test_a_spoilt_backup_changes_nothing(folder, file, backup, restore, spoil, cause):
    backup()
    file.write_bytes(spoil(file.read_bytes()))
    before = folder.database.read_bytes()
    result = restore("--replace")
    assert (result.status, folder.database.read_bytes()) == (2, before)
    assert cause in result.err
    assert {path.name for path in folder.path.iterdir() if path.suffix != ".lock"} == {"gallery.db", "gallery.key"}


def test_the_passphrase_must_be_right_in_any_spelling(folder, file, backup, restore):
    backup()
    file.with_name("pass").write_text("cafe au lait")
    assert "wrong passphrase" in restore("--replace").err
    file.with_name("pass").write_text("cafe\u0301 au lait")
    assert restore("--replace").status == 0


def test_a_backup_cannot_write_outside_the_folder(state, file, restore):
    out = io.BytesIO()
    archive.write(out, PASSPHRASE, archive.Label(datetime.now(UTC), True, "door", "/"), [archive.File("../../out")])
    file.write_bytes(out.getvalue())
    assert "outside the state folder" in restore().err
    assert not (state.parent / "out").exists()


def test_backup_overwrites_only_a_backup_and_only_with_a_whole_one(folder, file, backup):
    file.write_text("thesis")
    assert (backup().status, file.read_text()) == (2, "thesis")
    file.unlink()
    assert [backup().status, backup().status] == [0, 0]
    good = file.read_bytes()
    folder.database.write_bytes(folder.database.read_bytes()[:4096])
    assert (backup().status, file.read_bytes()) == (2, good)


@pytest.mark.parametrize("moves", range(5))
def test_an_interrupted_restore_is_never_an_empty_or_mixed_gallery(folder, backup, restore, monkeypatch, moves):
    (folder.path / "later.key").write_text("{}")
    backup()
    left, replace = iter(range(moves)), Path.replace

    def failing(path, target):
        if next(left, None) is None:
            raise OSError("power cut")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert restore("--replace").status == 2
    if moves:
        with pytest.raises(StoreFault, match="is missing"):
            Store.open(folder)
    assert "Restored 1 person" in restore("--replace").out


def test_a_hub_comes_back_with_its_keys_and_broker_files_in_a_new_epoch(state, tmp_path, backup, restore):
    def hub():
        files = {path: path.read_bytes() for path in state.rglob("*") if path.is_file() and path.suffix != ".lock"}
        with Store.open(StateFolder(state)) as store:
            del files[store.database.path]
            return store.meta.get("sync_epoch"), Identity.of(store), files

    assert Process(["hub", "init", "--state", state], tmp_path / "init").status() == 0
    epoch, *before = hub()
    backup()
    shutil.rmtree(state)
    assert restore().status == 0
    new_epoch, *after = hub()
    assert after == before
    assert new_epoch not in (epoch, None)


def test_a_restore_keeps_the_losses_of_access_of_the_gallery_that_it_replaces(palmgate, folder, backup, restore):
    with Store.open(folder) as store:
        for person in ("paused", "narrowed", "member"):
            store.people.put(Person(person, card=str(len(person) + ord(person[0])), card_alone=True))
    backup()
    palmgate("rules", "member", "--card", "none", "--card-alone", "no")
    palmgate("remove", "leaver")
    palmgate("suspend", "paused")
    palmgate("rules", "narrowed", "--doors", "front")
    with Store.open(folder) as store:
        store.set_lockdown(True)
    assert restore("--replace").status == 0
    found = {line["person"]: (line["suspended"], line["doors"]) for line in palmgate("list", "--json").lines}
    assert found == {
        "leaver": (True, None),
        "paused": (True, None),
        "narrowed": (False, ["front"]),
        "member": (False, None),
    }
    with Store.open(folder) as store:
        assert store.stored_lockdown()
        assert store.people.get("member") == Person("member")


def test_a_backup_that_waits_while_the_gallery_is_replaced_can_be_restored(
    palmgate, folder, file, backup, restore, monkeypatch
):
    backup()
    shutil.rmtree(folder.path)
    with Store.open(folder) as store:  # with another key
        store.people.put(Person("other"))
    passphrase = backup_command.ask_secret

    def replaced_meanwhile(*arguments, **options):
        monkeypatch.setattr(backup_command, "ask_secret", passphrase)
        assert restore("--replace").status == 0
        return passphrase(*arguments, **options)

    monkeypatch.setattr(backup_command, "ask_secret", replaced_meanwhile)
    assert backup().status == 0
    shutil.rmtree(folder.path)
    assert restore().status == 0
    assert [line["person"] for line in palmgate("list", "--json").lines] == ["leaver"]


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_sigterm_leaves_no_copy_of_the_gallery(folder, backup, restore, monkeypatch, command):
    def stopped(*_):
        assert (folder.draft / "gallery.db").exists()
        signal.raise_signal(signal.SIGTERM)

    backup()
    copy_to = Database.copy_to
    monkeypatch.setattr(Database, "copy_to", lambda self, path: stopped(copy_to(self, path)))
    monkeypatch.setattr(Database, "check", stopped)
    assert (backup() if command == "backup" else restore("--replace")).status == 128 + signal.SIGTERM
    assert list(folder.path.rglob("*.db")) == [folder.database]


def test_a_removal_reaches_the_copies_that_a_restore_or_a_kill_left(palmgate, folder, backup, restore):
    backup()
    restore("--replace")
    shutil.copytree(folder.path / "replaced-1", folder.draft)
    shutil.copy(folder.database, folder.path / "snapshot.new")
    assert palmgate("remove", "leaver").status == 0
    assert not list(folder.path.glob("*.new"))
    with Store.open(StateFolder(folder.path / "replaced-1")) as old:
        assert old.people.count() == 0


@pytest.mark.parametrize("command", [["list"], ["remove", "leaver"]])
def test_an_empty_database_does_not_cost_the_log_beside_it(palmgate, folder, command):
    folder.database.write_bytes(b"")
    (log := Path(f"{folder.database}-wal")).write_bytes(b"what is left")
    assert "is empty" in palmgate(*command).err
    assert log.read_bytes() == b"what is left"
