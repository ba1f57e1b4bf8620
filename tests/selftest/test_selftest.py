import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.state import StateFolder
from edge.gallery.enrolment import Candidate, Enrolment
from edge.gallery.gallery import Gallery
from edge.gallery.store import Store
from edge.selftest import runner, test_board
from tests.hands import capture


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    made = StateFolder(tmp_path_factory.mktemp("enrolled"))
    with Store.open(made) as store:
        Enrolment(Gallery(store), 1e-5).enrol(Candidate(Person("ann"), {"palm": capture(0, 0)}))
    return made


@pytest.fixture
def folder(enrolled, tmp_path):
    return StateFolder(shutil.copytree(enrolled.path, tmp_path / "state"))


@pytest.fixture
def gallery_failures(folder, monkeypatch, capsys):
    """What pytest prints of the gallery's checks, which must fail. It runs in this process, to save time."""

    def run():
        monkeypatch.setenv(runner.STATE_VARIABLE, str(folder.path))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        module = Path(runner.__file__).with_name("test_gallery.py")
        assert pytest.main(["--capture=no", "-p", "no:faulthandler", str(module)]) == 1
        return capsys.readouterr().out

    return run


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
def test_a_damaged_row_fails(folder, gallery_failures, damage, finding):
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as database:
        database.execute(damage)
    assert finding in gallery_failures()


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
def test_a_damaged_file_fails(folder, gallery_failures, harm, advice):
    harm(folder)
    assert advice in gallery_failures()


def test_plain_pytest_runs_the_checks(folder):
    folder.key.chmod(0o644)
    command = [sys.executable, "-m", "pytest", "--pyargs", "edge.selftest.test_gallery"]
    environment = {runner.STATE_VARIABLE: str(folder.path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ended = subprocess.run(command, env=environment, cwd=folder.path.parent, capture_output=True, text=True)
    assert (ended.returncode, "chmod 600" in ended.stdout) == (1, True), ended.stdout + ended.stderr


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
