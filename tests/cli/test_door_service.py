"""The door controller as a service beside the daemon: real processes, on simulated GPIO lines."""

import signal
import socket
from datetime import UTC, datetime

import pytest

from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.transport import connect
from tests.mosquitto import eventually
from tests.pins import Board

WRONG_CONFIGS = ["[door", "termnial = 'front'", "[door]\nchip = '/dev/gpiochip99'\nrelay = 17"]


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "pins")


@pytest.fixture
def start(board, state, spawn):
    """Starts the service and then a daemon."""

    def start(*settings):
        state.mkdir()
        (state / "config.toml").write_text(board.toml(*settings or ["pulse_seconds = 0.3"]))
        return spawn("door").says("Ready."), spawn("run").says("Ready.")

    return start


def presses(state):
    with Store.open(StateFolder(state)) as store:
        return [event for event in store.events.read() if event.reason == "exit_button"]


def holds_lines(board):
    """Only a controller lights the red LED, and it puts it out as it stops."""
    eventually(lambda: board.levels("red_led")[-1])


def lets_out(board):
    before = board.levels()
    board.press_exit()
    board.reaches(*before, 1, 0)


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_presses_while_the_daemon_is_away_are_logged_once_at_their_own_time(start, spawn, board, state, blow):
    _, daemon = start()
    assert daemon.children() == []
    lets_out(board)
    eventually(lambda: "exit_button" in daemon.out)
    daemon.popen.send_signal(blow)
    daemon.popen.wait()
    left = datetime.now(UTC)
    lets_out(board)
    lets_out(board)
    returned = datetime.now(UTC)
    for _ in range(2):
        daemon = spawn("run").says("Ready.")
        eventually(lambda: len(presses(state)) >= 3)
        assert (daemon.stop(), "exit_button" in daemon.out) == (0, False)  # none is announced as live
    assert [left < press.time < returned for press in presses(state)] == [False, True, True]


def test_press_that_a_hung_daemon_never_read_is_logged_by_the_next(start, spawn, board, state):
    _, daemon = start()
    daemon.popen.send_signal(signal.SIGSTOP)
    lets_out(board)
    daemon.popen.kill()
    daemon.popen.wait()
    spawn("run").says("Ready.")
    assert len(eventually(lambda: presses(state))) == 1


@pytest.mark.parametrize("config", WRONG_CONFIGS)
def test_exit_button_works_with_a_wrong_config_before_and_after_a_reboot(start, spawn, board, state, config):
    service, daemon = start()
    assert daemon.stop() == 0
    (state / "config.toml").write_text(config)
    assert spawn("run").status() == 2
    lets_out(board)
    assert service.stop() == 0
    spawn("door").says("Using the last good wiring")
    holds_lines(board)
    lets_out(board)


def test_daemons_death_ends_unlocked_hours_even_after_a_pulse(spawn, board, state, palmgate):
    state.mkdir()
    door = board.toml("pulse_seconds = 0.3", "unlocked_hours = 'Mon-Sun 00:00-24:00'")
    (state / "config.toml").write_text(f"trust_system_clock = true\n{door}")
    spawn("door").says("Ready.")
    daemon = spawn("run")
    board.reaches(0, 1)
    daemon.popen.kill()
    board.reaches(0, 1, 0)
    daemon = spawn("run")
    board.reaches(0, 1, 0, 1)
    assert palmgate("unlock").status == 0
    daemon.popen.kill()
    board.reaches(0, 1, 0, 1, 0)


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_service_lost_in_a_pulse_leaves_the_door_locked_and_the_daemon_finds_the_next(
    start, spawn, palmgate, board, blow
):
    service, daemon = start("pulse_seconds = 60")
    board.press_exit()
    service.popen.send_signal(blow)
    board.reaches(0, 1, 0)
    service.popen.wait(60)
    spawn("door")
    eventually(lambda: "fault_cleared\tno_gpio" in daemon.out)
    assert (board.levels(), daemon.children()) == ([0, 1, 0], [])
    assert palmgate("unlock").status == 0
    board.reaches(0, 1, 0, 1)


def test_lock_yields_to_a_daemon_ends_a_pulse_and_mends_a_kill_under_a_wrong_config(start, palmgate, board, state):
    service, daemon = start("pulse_seconds = 60", "invert = ['relay']")
    board.press_exit()
    refused = palmgate("lock")
    assert (refused.status, "holds the door's lines" in refused.err, board.levels()) == (2, True, [1, 0])
    assert daemon.stop() == 0
    assert (palmgate("lock").out, board.levels()) == ("Locked.\n", [1, 0, 1])
    holds_lines(board)
    board.press_exit()
    service.popen.kill()
    service.popen.wait()
    (state / "config.toml").write_text("[door")
    assert (palmgate("lock").status, board.levels()) == (0, [1, 0, 1, 0, 1])


def test_wiring_that_is_taken_out_of_the_config_is_freed_and_forgotten(start, spawn, board, state):
    service, daemon = start()
    assert daemon.stop() == 0
    (state / "config.toml").write_text("")
    daemon = spawn("run").says("Ready.")
    assert (board.levels("red_led")[-1], service.stop(), daemon.stop()) == (0, 0, 0)
    (state / "config.toml").write_text("[door")
    spawn("door").says("Waiting for the door's lines")


def test_service_takes_over_from_a_daemon_that_started_without_it(spawn, board, state):
    state.mkdir()
    (state / "config.toml").write_text(board.toml("pulse_seconds = 0.3"))
    daemon = spawn("run").says("Ready.")
    spawn("door").says("holds the door's lines")
    assert spawn("door").says("another `palmgate door`").status() == 2
    assert daemon.stop() == 0
    holds_lines(board)
    lets_out(board)


@pytest.mark.parametrize("packet", [b"\xff", b'{"type":"ShowDecision","time":1e99,"signal":"?","pulse":true}'])
def test_nonsense_ends_the_connection_and_opens_nothing(start, board, state, packet):
    _, daemon = start()
    assert daemon.stop() == 0
    with connect(StateFolder(state).door_socket, socket.SOCK_SEQPACKET) as client:
        client.settimeout(60)
        client.send(packet)
        assert client.recv(1) == b""
    assert board.levels() == [0]
    lets_out(board)
