import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edge.core.errors import PalmgateError
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.selftest import runner, test_board
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.hands import capture


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    made = StateFolder(tmp_path_factory.mktemp("enrolled"))
    with Store.open(made) as store:
        Enroller(Gallery(store), 1e-5).enrol(Candidate("ann", {"palm": capture(0, 0)}))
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
    failures = {check.name: check.text for check in runner.run_selftests(folder.path, None).failures}
    advice = {
        "real_time_clock": "Check its overlay and battery",
        "camera": "Check the cable",
        "camera_shows_shape": "[camera.lamps]",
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


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Writes the kernel's files of a Pi, by default one that is well."""
    monkeypatch.setattr(test_board, "SYSFS", tmp_path)
    monkeypatch.setattr(test_board, "KERNEL_LOG", tmp_path / "kmsg")

    def write(flags="0", alarm="0", logged="Booting Linux"):
        files = {
            "devices/platform/soc/soc:firmware/get_throttled": flags,
            "class/hwmon/hwmon1/name": "rpi_volt",
            "class/hwmon/hwmon1/in0_lcrit_alarm": alarm,
            "kmsg": logged and f"2,412,9120000,-;{logged}\n6,413,13150000,-;hwmon hwmon1: Voltage normalised",
        }
        for name, text in files.items():
            if text:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "signs",
    [
        {"logged": "hwmon hwmon1: Undervoltage detected!"},
        {"logged": "Under-voltage detected! (0x00050005)"},
        {"flags": "50000", "logged": None},
        {"flags": None, "alarm": "1", "logged": None},
    ],
)
def test_low_voltage_fails_even_after_the_kernel_has_cleared_its_flag(pi, signs):
    pi(**signs)
    with pytest.raises(pytest.fail.Exception, match="stronger supply"):
        test_board.test_supply_voltage()


def test_good_supply_passes_only_where_the_kernels_log_can_be_read(pi):
    pi(logged=None)
    with pytest.raises(pytest.skip.Exception, match="sudo dmesg"):
        test_board.test_supply_voltage()
    pi()
    try:
        test_board.test_supply_voltage()
    except pytest.skip.Exception as skip:
        pytest.fail(f"skipped: {skip}")


@pytest.mark.parametrize("flags", ["8", "80000"])
def test_throttling_fails(pi, flags):
    pi(flags)
    with pytest.raises(pytest.fail.Exception, match="heat sink"):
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
