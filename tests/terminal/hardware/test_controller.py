import time

import pytest

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.terminal.hardware.controller import LEASE_SECONDS
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.controller_protocol import SetMode, ShowDecision
from tests.pins import Board


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "pins")


@pytest.mark.parametrize(("invert", "locked"), [((), 0), (("relay",), 1)])
def test_relay_pulses_only_when_told_in_either_polarity(board, invert, locked):
    with ControllerClient(board.settings(invert=frozenset(invert), pulse_seconds=0.2)) as door:
        door.send(ShowDecision(time.monotonic(), "DENIED", pulse=False))
        board.reaches(0, 1, 0, name="buzzer")
        assert board.levels() == [locked]
        door.send(ShowDecision(time.monotonic(), "ACCEPTED", pulse=True))
        board.reaches(locked, 1 - locked, locked)
    assert len(board.levels()) == 3


def test_stopping_ends_a_pulse(board):
    with ControllerClient(board.settings(pulse_seconds=60)) as door:
        door.send(ShowDecision(time.monotonic(), "ACCEPTED", pulse=True))
        board.reaches(0, 1)
    assert board.levels() == [0, 1, 0]


def test_commands_that_were_held_up_open_nothing(board):
    with ControllerClient(board.settings()) as door:
        long_ago = time.monotonic() - LEASE_SECONDS
        door.send(ShowDecision(long_ago, "ACCEPTED", pulse=True))
        door.send(SetMode(long_ago, None, stays_unlocked=True))
        board.reaches(0, 1, 0, name="buzzer")  # out of order
    assert board.levels() == [0]


def test_missing_chip_is_named(tmp_path):
    with pytest.raises(PalmgateError, match="gpiochip9: No such file"):
        ControllerClient(DoorSettings(tmp_path / "gpiochip9", relay=17)).__enter__()
