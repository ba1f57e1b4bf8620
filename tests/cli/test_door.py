"""The daemon as a real process, on simulated GPIO lines."""

import json
import os
import signal
import subprocess

import pytest

from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.hub.site import Site
from tests.mosquitto import eventually
from tests.notify import NotifySocket
from tests.panel import ADDRESS, KEY, AccessPanel, Cable
from tests.pins import Board
from tests.processes import is_running


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "pins")


@pytest.fixture
def configure(board, state):
    def configure(*extra):
        state.mkdir(exist_ok=True)
        (state / "config.toml").write_text(board.toml(*extra))

    configure("pulse_seconds = 0.3")
    return configure


def door_events(state):
    with Store.open(StateFolder(state)) as store:
        return [
            (each.event_type, each.reason, each.detail) for each in store.events.read() if each.reason != "no_camera"
        ]


def test_member_pulses_the_relay_and_reaches_the_panel_and_a_stranger_does_neither(
    palmgate, spawn, hands, board, configure, state, tmp_path
):
    cable = Cable(tmp_path / "rs485")
    (state / "osdp.key").write_text(KEY.hex())
    configure(
        "pulse_seconds = 0.3", "[osdp]", f'port = "{cable.port}"', f"address = {ADDRESS}", 'key_file = "osdp.key"'
    )
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    assert palmgate("rules", "ada", "--card", "65537").status == 0
    camera = SimulatedCamera()
    with serving(state / "bridge.sock", camera):
        daemon = spawn("run").says("The camera is working")
        with AccessPanel(cable) as panel:
            eventually(lambda: panel.is_sc_active(ADDRESS))
            camera.present(Visit(SimulatedHand(3), Modality.IMAGE, 4))
            eventually(lambda: "unknown_palm" in daemon.out)
            assert (board.levels(), panel.cards) == ([0], [])
            camera.present(Visit(SimulatedHand(1), Modality.IMAGE, 4))
            board.reaches(0, 1, 0)
            assert eventually(lambda: panel.cards) == ["1" + "00000001" + "0000000000000001" + "0"]
            assert daemon.stop() == 0
    cable.unplug()
    assert board.levels() == [0, 1, 0]
    assert [kind for kind, *_ in door_events(state)] == ["deny", "accept"]


def test_replay_touches_no_line_and_no_port(palmgate, spawn, hands, board, configure, tmp_path):
    configure("[osdp]", 'port = "missing"', "insecure_no_secure_channel = true")
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    (tmp_path / "probes").mkdir()
    (tmp_path / "probes/a.png").symlink_to(hands.probe(1))
    replay = spawn("run", "--replay", tmp_path / "probes")
    assert (replay.status(), "accept" in replay.out, board.levels()) == (0, True, [])


def test_unlock_logs_who_asked_and_lockdown_refuses_it(palmgate, spawn, board, configure, state, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "zoë")
    assert palmgate("unlock").status == 2
    daemon = spawn("run").says("Ready.")
    assert palmgate("unlock").out == "Unlocked.\n"
    board.reaches(0, 1, 0)
    with Store.open(StateFolder(state)) as store:
        store.set_lockdown(True)
    refused = palmgate("unlock")
    assert (refused.status, "lockdown" in refused.err, board.levels()) == (1, True, [0, 1, 0])
    board.press_exit()
    eventually(lambda: "exit_button" in daemon.out)
    assert door_events(state) == [
        ("unlock", "local_command", "zoë"),
        ("refused", "lockdown", "zoë"),
        ("unlock", "exit_button", None),
    ]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGABRT])
def test_daemon_killed_in_a_pulse_leaves_the_door_locked(spawn, board, configure, blow, tmp_path):
    configure("pulse_seconds = 60")
    daemon = spawn("run", cwd=tmp_path).says("Ready.")
    (controller,) = daemon.children()
    board.press_exit()
    daemon.popen.send_signal(blow)
    board.reaches(0, 1, 0)
    eventually(lambda: not is_running(controller))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_controller_lost_in_a_pulse_is_replaced_by_one_that_is_locked(spawn, board, configure, blow):
    configure("pulse_seconds = 60")
    daemon = spawn("run").says("Ready.")
    board.press_exit()
    os.kill(*daemon.children(), blow)
    board.reaches(0, 1, 0)
    eventually(lambda: "fault_cleared\tno_gpio" in daemon.out)
    assert board.levels() == [0, 1, 0]
    board.press_exit()


def test_watchdog_that_aborts_every_process_leaves_the_door_locked(spawn, board, configure, tmp_path):
    configure("pulse_seconds = 60")
    daemon = spawn("run", cwd=tmp_path).says("Ready.")
    board.press_exit()
    daemon.popen.send_signal(signal.SIGSTOP)
    os.kill(*daemon.children(), signal.SIGABRT)
    daemon.popen.kill()
    board.reaches(0, 1, 0)


def test_lock_command_mends_what_killing_both_leaves(palmgate, spawn, board, configure, state):
    configure("pulse_seconds = 60", 'invert = ["relay"]')
    daemon = spawn("run").says("Ready.")
    board.press_exit()
    assert "holds the door's lines" in palmgate("lock").err
    daemon.popen.send_signal(signal.SIGSTOP)
    os.kill(*daemon.children(), signal.SIGKILL)
    daemon.popen.kill()
    assert board.levels() == [1, 0]
    (state / "pairing.json").write_text("damaged")
    assert (palmgate("lock").status, board.levels()) == (0, [1, 0, 1])


def test_frozen_daemon_starves_the_watchdog_but_the_exit_button_works(spawn, board, configure, state):
    with NotifySocket() as systemd:
        daemon = spawn("run", env=os.environ | systemd.environment)
        assert [systemd.next() for _ in range(4)] == ["READY=1", *["WATCHDOG=1"] * 3]  # with no camera
        daemon.popen.send_signal(signal.SIGSTOP)
        board.press_exit()
        systemd.waiting()
        board.reaches(0, 1, 0)
        assert systemd.waiting() == []
        daemon.popen.send_signal(signal.SIGCONT)
        eventually(lambda: "exit_button" in daemon.out)
        systemd.waiting()
        assert daemon.stop() == 0
        assert systemd.waiting()[-1] == "STOPPING=1"


def test_exit_button_works_while_the_key_is_lost_and_the_door_recovers(palmgate, spawn, board, configure, state):
    Store.open(StateFolder(state)).close()
    (state / "gallery.key").rename(state / "elsewhere")
    daemon = spawn("run").says("Only the exit button works")
    board.press_exit()
    board.reaches(0, 1, 0)
    assert palmgate("unlock").status == 2
    (state / "elsewhere").rename(state / "gallery.key")
    daemon.says("Ready.")
    assert (palmgate("unlock").status, daemon.stop()) == (0, 0)
    assert [reason for _, reason, _ in door_events(state)] == ["exit_button", "local_command"]


def test_exit_button_works_while_the_pairing_or_the_brokers_password_is_lost(spawn, board, configure, state, mosquitto):
    configure("pulse_seconds = 0.3", "[mqtt]", f"broker = '{mosquitto.url}'", "username = 'a'", "password_file = 'pw'")
    (state / "pairing.json").write_text("damaged")
    daemon = spawn("run").says("Only the exit button works")
    (state / "pairing.json").unlink()
    daemon.says("Only the exit button works", times=2)
    board.press_exit()
    board.reaches(0, 1, 0)
    (state / "pw").write_text("secret")
    daemon.says("Ready.")


def test_hubs_unlock_pulses_the_relay_unless_the_door_is_in_lockdown(board, tmp_path):
    with Site(tmp_path) as site:
        site.start_broker()
        site.start("hub", "hub", "serve")
        site.pair("front")
        (site.state("front") / "config.toml").write_text(board.toml("pulse_seconds = 0.3"))
        site.start("front", "run").says("Ready.")
        eventually(lambda: site.lines("hub", "hub", "terminals")[0]["online"], 60)
        assert board.levels() == [0]
        site.do("hub", "hub", "unlock", "front")
        board.reaches(0, 1, 0)
        site.store("front").set_lockdown(True)
        assert "lockdown" in site.do("hub", "hub", "unlock", "front", status=1).stderr
        assert board.levels() == [0, 1, 0]


def test_alarms_are_logged_and_shown_in_health(spawn, board, configure, mosquitto, state):
    configure("held_open_seconds = 1")
    subscriber = mosquitto.start().subscribe()
    daemon = spawn("run", "--broker", mosquitto.url).says("Ready.")
    board.set("contact", 1)
    eventually(lambda: "held_open" in daemon.out)
    board.set("tamper", 1)
    health = eventually(lambda: [each for each in subscriber.json("health") if len(each["alarms"]) == 3])[0]
    assert (health["door_open"], health["unlocked"]) == (True, False)
    board.set("contact", 0)
    eventually(lambda: daemon.out.count("alarm_cleared") == 2)
    assert [event[:2] for event in door_events(state)] == [
        *[("alarm", reason) for reason in ("forced_open", "held_open", "tamper")],
        *[("alarm_cleared", reason) for reason in ("forced_open", "held_open")],
    ]
    assert board.levels() == [0]


def test_home_assistant_is_told_again_when_it_starts(spawn, configure, mosquitto):
    subscriber = mosquitto.start().subscribe()
    spawn("run", "--broker", mosquitto.url)
    (first,) = eventually(lambda: subscriber.on("config"))
    assert first.topic == "homeassistant/device/door/config"
    assert json.loads(first.payload)["components"]["access"]["state_topic"] == "palmgate/door/event"
    subprocess.run(
        ["mosquitto_pub", "-p", str(mosquitto.port), "-t", "homeassistant/status", "-m", "online"], check=True
    )
    eventually(lambda: len(subscriber.on("config")) == 2)


@pytest.mark.parametrize("has_service", [False, True])
def test_wiring_steps_through_each_line_and_names_what_is_wrong(spawn, board, configure, state, has_service):
    board.set("tamper", 1)
    if has_service:
        spawn("door")
        board.reaches(0, 1, name="red_led")
    wiring = spawn("wiring", stdin=subprocess.PIPE)

    def answer(question, reply=b"y\n"):
        wiring.says(question)
        wiring.popen.stdin.write(reply)
        wiring.popen.stdin.flush()

    answer("Is the lock locked?")
    wiring.says("Release the lock")
    assert board.levels() == [0]
    answer("Release the lock")
    board.reaches(0, 1)
    answer("Did it release?")
    for name in ("green LED", "red LED", "buzzer"):
        answer(f"{name} off?")
        wiring.says(f"{name} on?")
        assert board.levels(name.lower().replace(" ", "_"))[-2:] == [0, 1]
        answer(f"{name} on?", b"n\n" if name == "buzzer" else b"y\n")
    answer("Leave the exit button")
    wiring.says("Press the exit button")
    board.set("exit_button", 0)
    answer("Shut the door")
    wiring.says("Open the door")
    board.set("contact", 1)
    answer("Shut the case")

    assert wiring.status() == 1
    wiring.popen.stdin.close()
    results = [line.split("\t")[2].partition(":")[0] for line in wiring.out.splitlines()]
    assert results == ["ok", "ok", "ok", "it stays off", "ok", "ok", "it reads as open at rest"]
    assert (board.levels(), [event[:2] for event in door_events(state)]) == ([0, 1, 0], [("unlock", "wiring_test")])
    if has_service:
        eventually(lambda: board.levels("red_led")[-1])  # it has taken the lines back


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("[door]\nrelay = 5\nexit_button = 5", "a GPIO line of its own"),
        ('[door]\nrelay = 5\ninvert = ["contact"]', "has no line"),
        ('[door]\nrelay = 5\nunlocked_hours = "9-5"', "ambiguous"),
        ("[door]\npulse_seconds = nan", "pulse_seconds"),
        ('[door]\nrelay = 5\nchip = "gpiochip9"', "No such file"),
        ('[osdp]\nport = "tty"', "`key_file`"),
        ('[osdp]\nport = "tty"\ninsecure_no_secure_channel = true', "could not open port"),
        ('[osdp]\nport = "tty"\ninsecure_no_secure_channel = true\nfacility_code = 256', "above 255"),
    ],
)
def test_bad_or_missing_hardware_names_the_cause(palmgate, tmp_path, table, cause):
    (tmp_path / "door.toml").write_text(table)
    result = palmgate("run", "--config", tmp_path / "door.toml")
    assert (result.status, cause in result.err) == (2, True), result.err
