"""The real installer, users, wheel and commands, in a mount namespace. No systemd runs there."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import cv2
import pytest

from edge.core.config import Config
from edge.system.config_file import load_config
from edge.terminal.bridge import recipe_from
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand
from tests.mosquitto import eventually, free_port
from tests.notify import NotifySocket
from tests.pins import Board
from tests.systemd.machine import PROJECT, Machine

STATE = "/var/lib/palmgate"
UNITS = [f"palmgate{part}.service" for part in ("", "-door", "-bridge", "-hub", "-broker", "-backup@palmgate")]
NOISE = "hand_check = 'none'\n[camera]\nsource = 'command'\nformat = 'grey'\ncommand = {}\n".format(
    ["sh", "-c", "while head -c 307200 /dev/urandom; do sleep 0.1; done"]
)
LINK_MADE_LATER = f"""
import os, pathlib, edge.store.database
os.chdir("{STATE}")
edge.system.owner.become_owner(pathlib.Path("{STATE}"))
os.symlink("/run/mark", "link")
try:
    open("link", "w")
except OSError as error:
    print(error.strerror)
os.symlink("/run/roots.db", "link.db")
try:
    edge.store.database.Database(pathlib.Path("{STATE}/link.db"))
except edge.core.errors.StoreFault as fault:
    print(fault)
os.unlink("link.db")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=PROJECT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    made = Machine(tmp_path_factory.mktemp("machine"))
    try:
        made.install("--wheel", wheel, "--terminal", "--hub")
        yield made
    finally:
        made.close()


@pytest.fixture
def machine(installed):
    """As just after the installation."""
    yield installed
    installed.stop_services()
    installed.run("rm", "-rf", "/run/palmgate-bridge", "/run/palmgate")
    installed.run("find", STATE, f"{STATE}-hub", "-mindepth", "1", "-delete")
    installed.run("install", "-o", "palmgate", "-g", "palmgate", PROJECT / "systemd/config.toml", STATE)


@pytest.fixture
def palm(tmp_path):
    """A file that only root can read."""
    file = tmp_path / "palm.png"
    cv2.imwrite(str(file), SimulatedHand(0).frame(Modality.IMAGE, 0).pixels)
    file.chmod(0o600)
    return file


def owners(machine, folder):
    return set(machine.run("find", folder, "-printf", "%u:%g\n").split())


def test_the_installed_config_is_all_defaults_until_its_reference_build_is_uncommented(tmp_path):
    shipped = PROJECT / "systemd/config.toml"
    assert load_config(shipped) == Config()
    (tmp_path / "config.toml").write_text(re.sub(r"(?m)^#(?! )", "", shipped.read_text()))
    reference = load_config(tmp_path / "config.toml")
    assert (recipe_from(reference.camera).layout.width, reference.door.relay) == (768, 17)
    assert reference.camera.shows_shape


def test_what_the_installer_wrote_is_on_the_card_when_it_ends(machine):
    written = machine.run("find", "/etc", "/usr/local/bin", "-path", "*palmgate*").splitlines()
    assert {*written, f"{STATE}/config.toml"} <= set(machine.path("/run/synced").read_text().splitlines())


def test_the_units_verify_cleanly(machine):
    assert machine.run("systemd-analyze", "verify", *UNITS, "palmgate-backup@palmgate.timer") == ""


@pytest.mark.parametrize("unit", UNITS)
def test_each_unit_is_hardened(machine, unit):
    report = machine.run("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 2.5


def test_the_wheels_selftests_pass_with_nothing_configured_and_fail_on_a_damaged_model(machine, tmp_path):
    assert " 0 failed" in machine.run("palmgate", "selftest", "--junit", tmp_path / "junit.xml")
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("failures") == "0"
    assert machine.run("ls", STATE) == "config.toml\n"

    (model,) = machine.path("/opt/palmgate").glob("*/lib/*/site-packages/palmgate_models/products.onnx")
    intact = model.read_bytes()
    try:
        model.write_bytes(intact.replace(b"products", b"produCts"))  # it still loads, and computes the same
        assert "models/products.onnx does not match" in machine.run("palmgate", "selftest", status=1)
    finally:
        model.write_bytes(intact)


def test_sudo_uses_the_services_gallery_and_the_users_own_files(machine, palm, tmp_path):
    (tmp_path / "passphrase").write_text("several plain words")
    saved = (tmp_path / "saved", "--passphrase-file", tmp_path / "passphrase")
    machine.run("palmgate", "enroll", "ann", palm)
    assert "accept" in machine.run("palmgate", "run", "--replay", tmp_path)
    machine.run("palmgate", "backup", *saved)
    machine.run("palmgate", "remove", "ann")
    machine.run("palmgate", "restore", "--replace", *saved)
    assert "ann" in machine.run("palmgate", "list", user="palmgate")
    assert owners(machine, STATE) == {"palmgate:palmgate"}
    assert owners(machine, "/opt/palmgate") == {"root:root"}


def test_under_sudo_nothing_that_the_config_names_gets_roots_rights(machine, palm):
    config, mark = machine.path(f"{STATE}/config.toml"), machine.path("/run/mark")
    command = ["sh", "-c", "touch /run/mark; touch /var/lib/palmgate/ran"]
    config.write_text(
        f"[camera]\nsource = 'command'\ncommand = {command}\n[door]\nsimulate = '/run'\nrelay = 17\n"
        f"[mqtt]\nbroker = 'mqtt://127.0.0.1:{free_port()}'\nusername = 'door'\n"
        "password_file = '/etc/palmgate/backup-passphrase'\n"
    )
    assert "the bridge is not running" in machine.run("palmgate", "aim", "--seconds", "0", status=2)
    machine.run("palmgate", "enroll", "ann", palm)
    backup = ["backup", "/run/saved", "--passphrase-file", "/etc/palmgate/backup-passphrase"]
    for arguments in (["lock"], ["wiring"], ["run"], ["run", "--replay", palm.parent], backup):
        assert "Permission denied" in machine.run("palmgate", *arguments, status=2)
    assert not machine.path(f"{STATE}/ran").exists()

    machine.run("install", "-d", "-o", "palmgate-bridge", "-m", "2750", "/run/palmgate-bridge")
    machine.background("palmgate", "bridge")
    eventually(machine.path(f"{STATE}/ran").exists, 60)
    assert not mark.exists()


def test_under_sudo_a_link_in_the_state_folder_leads_to_nothing_of_roots(machine):
    machine.run("ln", "-s", "/run/mark", f"{STATE}/run.lock", user="palmgate")
    assert "run.lock is a link" in machine.run("palmgate", "run", status=2)
    machine.run("rm", f"{STATE}/run.lock")

    (python,) = machine.run("find", "/opt/palmgate", "-path", "*/bin/python").split()
    machine.run("touch", "/run/roots.db")
    by_the_kernel, by_sqlite = machine.run(python, "-c", LINK_MADE_LATER).splitlines()
    assert by_the_kernel == "Too many levels of symbolic links"
    assert "link.db is a link" in by_sqlite
    assert not machine.path("/run/mark").exists()


@pytest.mark.parametrize("user", ["nobody", "palmgate-bridge", "palmgate-hub"])
def test_a_user_without_permission_gets_an_error_and_no_second_gallery(machine, user):
    machine.run("install", "-d", "-m", "777", "/run/home")
    for command in (["list"], ["enroll", "ann", "/etc/hostname"], ["run"]):
        assert "run this command with sudo" in machine.run("palmgate", *command, user=user, status=2)
    assert machine.run("find", "/run/home", "-name", "palmgate") == ""


def test_the_services_run_as_their_own_users_and_report_to_systemd(machine):
    machine.path(f"{STATE}/config.toml").write_text(NOISE)
    services = {}
    with NotifySocket() as bridge, NotifySocket() as daemon:
        for unit, notify in {"palmgate-bridge": bridge, "palmgate": daemon}.items():
            services[notify] = machine.start(unit, notify)
            assert [notify.next() for _ in range(3)] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]
        lines = machine.run("palmgate", "selftest", "--json", user="palmgate").splitlines()[:-1]
        assert {"test": "camera", "outcome": "passed", "note": "image 640×480"} in map(json.loads, lines)
        assert "already" in machine.run("palmgate", "bridge", status=2)
        for user in ("nobody", "palmgate-hub"):
            assert "Permission denied" in machine.run("ls", "/run/palmgate-bridge", user=user, status=2)
        machine.run("test", "-w", "/run/palmgate-bridge", user="palmgate", status=1)
        for notify, service in services.items():
            notify.waiting()  # a full socket would lose what comes next
            service.terminate()
            assert set(iter(notify.next, "STOPPING=1")) <= {"WATCHDOG=1"}
            assert service.wait(60) == 0


def test_the_enabled_services_serve_the_exit_button_after_a_reboot_with_a_wrong_config(machine):
    board, config = Board(machine.path(f"{STATE}/pins")), machine.path(f"{STATE}/config.toml")
    machine.run("chown", "-R", "palmgate:", f"{STATE}/pins")
    config.write_text(board.toml("pulse_seconds = 0.3").replace(str(board.folder), "pins"))
    wanted = machine.path("/etc/systemd/system/multi-user.target.wants").glob("palmgate*.service")
    units = sorted({unit.stem for unit in wanted} - {"palmgate-hub"}, reverse=True)
    for unit in units:
        with NotifySocket() as systemd:
            machine.start(unit, systemd)
            assert [systemd.next() for _ in range(2)] == ["READY=1", "WATCHDOG=1"]
    machine.stop_services()
    config.write_text("[door")
    *_, daemon = [machine.start(unit) for unit in units]
    assert daemon.wait(60) == 2
    eventually(lambda: board.levels("red_led")[-1])  # something holds the lines
    board.press_exit()
    board.reaches(0, 1, 0)
    assert "Locked." in machine.run("palmgate", "lock")


def test_hub_commands_find_the_hubs_state_and_a_selftest_leaves_a_paired_door_connected(machine, tmp_path):
    advice = machine.run("palmgate", "hub", "init", "--port", free_port())
    assert ("sudo systemctl restart palmgate-hub" in advice, "mosquitto -c" in advice) == (True, False)
    machine.run("palmgate", "hub", "add-terminal", "front", "--out", tmp_path / "front.json")
    machine.run("palmgate", "pair", tmp_path / "front.json")
    assert owners(machine, f"{STATE}-hub") == {"palmgate-hub:palmgate-hub"}
    assert owners(machine, STATE) == {"palmgate:palmgate"}

    with (tmp_path / "broker.log").open("w") as log, NotifySocket() as hub:
        machine.start("palmgate-broker", stderr=log)
        machine.start("palmgate-hub", hub)
        assert [hub.next() for _ in range(2)] == ["READY=1", "WATCHDOG=1"]
        machine.start("palmgate")
        eventually(lambda: "online" in machine.run("palmgate", "hub", "terminals"), 60)
        assert "passed\tbroker\treached" in machine.run("palmgate", "selftest")
        assert (tmp_path / "broker.log").read_text().count(" as front ") == 1
    assert "systemctl restart palmgate-hub" in machine.run("palmgate", "hub", "remove-terminal", "front")


def test_the_daily_backup_opens_with_the_installed_passphrase(machine, palm, tmp_path):
    machine.run("palmgate", "enroll", "ann", palm)
    assert machine.start("palmgate-backup@palmgate").wait(60) == 0
    (name,) = machine.run("find", "/var/backups/palmgate", "-type", "f").split()
    assert re.fullmatch(r".*/day-[1-7]\.backup", name)
    passphrase = ("--passphrase-file", "/etc/palmgate/backup-passphrase")
    assert "Restored 1 person" in machine.run("palmgate", "restore", name, *passphrase, "--state", tmp_path / "new")


def test_an_upgrade_and_a_removal_keep_the_gallery_until_it_is_purged(tmp_path_factory, wheel, palm, request):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    request.addfinalizer(machine.close)

    def kept():
        return machine.run("find", STATE, "/etc/palmgate", "-type", "f", "-exec", "sha256sum", "{}", "+")

    machine.install("--wheel", wheel)
    machine.path(f"{STATE}/config.toml").write_text("terminal = 'side'\n")
    machine.run("palmgate", "enroll", "ann", palm)
    assert "only a terminal is installed" in machine.run("palmgate", "hub", "init", status=2)
    before, first = kept(), machine.run("ls", "/opt/palmgate").split()

    assert "nothing was changed" in machine.install("--wheel", palm, status=2)
    assert machine.run("ls", "/opt/palmgate").split() == first

    for config, cause in (("[camera]\n", "no palm is admitted"), ("colour = 'red'\n", "unknown field")):
        machine.path(f"{STATE}/config.toml").write_text(config)
        assert cause in machine.install("--wheel", wheel, status=2)
        assert machine.run("ls", "/opt/palmgate").split() == first
    machine.path(f"{STATE}/config.toml").write_text("terminal = 'side'\n")

    machine.install("--wheel", wheel)
    (second,) = machine.run("ls", "/opt/palmgate").split()
    assert ([second] != first, kept()) == (True, before)
    assert "ann" in machine.run("palmgate", "list")
    assert machine.path("/run/systemctl.log").read_text().count("restart palmgate.service") == 2
    assert "restart palmgate-door.service" in machine.path("/run/systemctl.log").read_text()
    for unit in ("palmgate", "palmgate-door"):
        assert machine.path(f"/etc/systemd/system/multi-user.target.wants/{unit}.service").is_symlink()

    machine.install("--uninstall")
    assert (machine.run("find", "/etc/systemd", "/opt", "/usr/local/bin", "-name", "palmgate*"), kept()) == ("", before)

    machine.install("--uninstall", "--purge")
    assert machine.run("find", "/etc", "/var/lib", "/var/backups", "-maxdepth", "2", "-name", "*palmgate*") == ""
    assert "palmgate" not in machine.run("cat", "/etc/passwd", "/etc/group")


@pytest.mark.parametrize("options", [["--purge"], ["--wheel"], ["--uninstall", "--hub"], ["--force"]])
def test_a_mistaken_option_changes_nothing(machine, options):
    assert machine.install(*options, status=2).startswith("install.sh: ")
    machine.run("palmgate", "list")
