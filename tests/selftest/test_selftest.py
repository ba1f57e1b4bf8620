import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.state import StateFolder
from edge.gallery.enrolment import Candidate, Enrolment
from edge.gallery.gallery import Gallery
from edge.gallery.store import Store
from edge.recognition.capture import acquire
from edge.selftest import runner, test_board
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand


@pytest.fixture
def folder(tmp_path):
    made = StateFolder(tmp_path / "state")
    with Store.open(made) as store:
        capture = acquire(SimulatedHand(0).frame(Modality.IMAGE, 0))
        Enrolment(Gallery(store), 1e-5).enrol(Candidate(Person("ann"), {"palm": capture}))
    return made


def plain_pytest(folder, module):
    """The lines that say why checks failed."""
    command = [sys.executable, "-m", "pytest", "--pyargs", f"edge.selftest.{module}"]
    environment = {runner.STATE_VARIABLE: str(folder.path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ended = subprocess.run(command, env=environment, cwd=folder.path.parent, capture_output=True, text=True)
    assert ended.returncode == 1, ended.stdout + ended.stderr
    return ended.stdout


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.path.iterdir()}


def test_a_sound_door_passes_and_nothing_changes(folder, spawn, mosquitto, tmp_path):
    mosquitto.start()
    (tmp_path / "pins").mkdir()
    door = f"[door]\nsimulate = '{tmp_path}/pins'\nrelay = 17\n"
    folder.config.write_text(f"[mqtt]\nbroker = 'mqtt://127.0.0.1:{mosquitto.port}'\n{door}")
    before = contents(folder)
    process = spawn("selftest", "--json")
    assert process.status() == 0, process.out
    checks = {check["test"]: check for check in map(json.loads, process.out.splitlines())}
    assert checks["broker"]["outcome"] == "passed"
    assert checks["gallery_people_and_palms_decrypt"]["note"] == "1 enrolled"
    assert (checks["camera"]["outcome"], checks["camera"]["note"]) == ("skipped", "the config has no [camera]")
    assert contents(folder) == before
    assert not any((tmp_path / "pins").iterdir())


def test_hardware_that_is_configured_but_missing_fails_with_advice(folder, mosquitto, tmp_path):
    absent = tmp_path / "absent"
    folder.config.write_text(
        f"rtc = 'rtc99'\n[mqtt]\nbroker = 'mqtt://127.0.0.1:{mosquitto.port}'\n[camera]\ndevice = '{absent}'\n"
        f"[door]\nchip = '{absent}'\nrelay = 17\n[osdp]\nport = '{absent}'\ninsecure_no_secure_channel = true\n"
    )
    failures = {check.name: check.note for check in runner.run_selftests(folder.path, None).failures}
    advice = {
        "real_time_clock": "Check its overlay and battery",
        "camera": "Check the cable",
        "broker": "Check that the broker runs",
        "gpio_lines_exist": "Set `door.chip`",
        "osdp_port_and_key": "Plug the RS-485 adapter in",
    }
    assert failures.keys() == advice.keys()
    assert all(advice[name] in note for name, note in failures.items()), failures


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("UPDATE palms SET templates = zeroblob(99)", "damaged records: 1, such as ann"),
        ("UPDATE palms SET vector = zeroblob(99)", "damaged records: 1, such as ann"),
        ("UPDATE people SET record = zeroblob(99)", "damaged records: 1, such as ann"),
        ("DELETE FROM people", "gallery.db is damaged"),
        ("INSERT INTO patterns VALUES ('image 640x480', zeroblob(99))", "does not decrypt"),
    ],
)
def test_a_damaged_row_fails(folder, damage, finding):
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as database:
        database.execute(damage)
    assert finding in plain_pytest(folder, "test_gallery")


@pytest.mark.parametrize(
    ("harm", "advice"),
    [
        (lambda folder: folder.database.write_bytes(folder.database.read_bytes()[:-3000]), "palmgate restore"),
        (lambda folder: folder.database.unlink(), "palmgate restore"),
        (lambda folder: folder.key.write_bytes(bytes(32)), "palmgate restore"),
        (lambda folder: folder.key.chmod(0o644), "chmod 600"),
    ],
    ids=["cut short", "missing", "wrong key", "open key"],
)
def test_a_damaged_file_fails(folder, harm, advice):
    harm(folder)
    assert advice in plain_pytest(folder, "test_gallery")


@pytest.mark.parametrize(("flags", "advice"), [("50000", "stronger supply"), ("8", "heat sink")])
def test_throttling_now_or_since_boot_fails(tmp_path, monkeypatch, flags, advice):
    (tmp_path / "soc/soc:firmware").mkdir(parents=True)
    (tmp_path / "soc/soc:firmware/get_throttled").write_text(f"{flags}\n")
    monkeypatch.setattr(test_board, "_PLATFORM", tmp_path)
    with pytest.raises(pytest.fail.Exception, match=advice):
        test_board.test_throttling()


def test_a_hot_board_fails(tmp_path, monkeypatch):
    (tmp_path / "temp").write_text("83200\n")
    monkeypatch.setattr(test_board, "THERMOMETER", tmp_path / "temp")
    with pytest.raises(pytest.fail.Exception, match="83 °C"):
        test_board.test_temperature(lambda *_: None)


def test_without_pytest_the_error_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pytest", None)
    with pytest.raises(PalmgateError, match="`selftest` extra"):
        runner.run_selftests(folder.path, None)
