"""The real gpiod driver, on the kernel's simulated chips."""

import pytest

from tests.board import config
from tests.board.board import MEMBERS_HAND

UNITS = "palmgate palmgate-door"


def test_only_the_headers_chip_is_used(board):
    assert "consumer" not in board.run("gpioinfo --chip gpiochip0")
    assert board.run("gpioinfo --chip gpiochip1").count("consumer") == len(config.LINES)


def test_the_exit_button_gives_one_pulse(board):
    wire = board.watch()
    board.press_exit_button()
    wire.event("unlock", reason="exit_button")
    wire.expect("relay low")
    assert wire.levels == ["high", "low"]


@pytest.mark.parametrize(("switch", "alarm"), [("contact", "forced_open"), ("tamper", "tamper")])
def test_an_opened_switch_raises_its_alarm(board, switch, alarm):
    wire = board.watch()
    board.switch(switch, closed=False)
    wire.event("alarm", reason=alarm)
    board.switch(switch, closed=True)
    wire.event("alarm_cleared", reason=alarm)
    assert wire.levels == []


@pytest.mark.parametrize(("invert", "locked", "released"), [([], "low", "high"), (["relay"], "high", "low")])
def test_the_relay_stays_locked_through_restarts_and_a_crash_ends_a_pulse(board, invert, locked, released):
    board.configure(door={"invert": invert, "pulse_seconds": 60}).health(camera="ok", faults=[])
    assert board.is_high("relay") == (locked == "high")

    wire = board.watch()
    board.run(f"systemctl stop {UNITS}; palmgate lock; systemctl start {UNITS}")
    wire.health(camera="ok", faults=[])
    assert wire.levels == []

    board.present(MEMBERS_HAND)
    assert wire.levels == [released]
    crashed = board.watch()
    board.run(f"systemctl kill --signal=KILL {UNITS}")
    crashed.expect("palmgate/front/status online")
    crashed.health(camera="ok", faults=[])
    assert wire.levels == [released, locked]


def test_a_hung_controller_does_not_hold_the_door_open(board):
    board.configure(door={"pulse_seconds": 60}).health(camera="ok", faults=[])
    wire = board.watch()
    board.press_exit_button()
    wire.expect("relay high")
    board.run("systemctl kill --signal=STOP palmgate-door; sleep 10")
    assert wire.levels == ["high", "low"]


def test_the_exit_button_works_while_the_config_is_wrong(board):
    board.write(config.PATH, "this is not TOML")
    board.attempt(f"systemctl restart {UNITS}")
    wire = board.watch()
    board.press_exit_button()
    wire.expect("relay high")
    wire.expect("relay low")
