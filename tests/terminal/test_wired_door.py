import os
import signal
import time
from unittest import mock

import pytest

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.door.indicator import Signal
from edge.terminal import keeper, wired_door
from edge.terminal.keeper import Announcement, Standing
from edge.terminal.wired_door import WiredDoor
from tests.mosquitto import eventually
from tests.pins import Board

ADMIT = Announcement(Signal.ACCEPTED, pulse=True)


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "pins")


@pytest.mark.parametrize(("invert", "locked"), [((), 0), (("relay",), 1)])
def test_relay_pulses_only_when_told_in_either_polarity(board, invert, locked):
    with WiredDoor(board.settings(invert=frozenset(invert), pulse_seconds=0.2)) as door:
        door.order(Announcement(Signal.DENIED, pulse=False))
        board.reaches(0, 1, 0, name="buzzer")
        assert board.levels() == [locked]
        door.order(ADMIT)
        board.reaches(locked, 1 - locked, locked)
    assert len(board.levels()) == 3


def test_stopping_ends_a_pulse(board):
    with WiredDoor(board.settings(pulse_seconds=60)) as door:
        door.order(ADMIT)
        board.reaches(0, 1)
    assert board.levels() == [0, 1, 0]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_keeper_lost_in_a_pulse_is_replaced_by_one_that_is_locked(board, blow, monkeypatch):
    monkeypatch.setattr(wired_door, "SILENCE_SECONDS", 1.5)
    with WiredDoor(board.settings(pulse_seconds=60)) as door:
        door.order(ADMIT)
        board.reaches(0, 1)
        os.kill(door._process.pid, blow)
        board.reaches(0, 1, 0)
        eventually(lambda: None in door.news and door.is_working)
        assert board.levels() == [0, 1, 0]
        board.press_exit()


def test_orders_that_were_held_up_open_nothing(board):
    with WiredDoor(board.settings()) as door:
        long_ago = time.monotonic() - keeper.LEASE_SECONDS
        with mock.patch.object(wired_door, "time", mock.Mock(monotonic=lambda: long_ago)):
            door.order(ADMIT)
            door.order(Standing(None, stays_unlocked=True))
        board.reaches(0, 1, 0, name="buzzer")  # out of order
    assert board.levels() == [0]


def test_missing_chip_is_named(tmp_path):
    with pytest.raises(PalmgateError, match="gpiochip9: No such file"):
        WiredDoor(DoorSettings(tmp_path / "gpiochip9", relay=17)).__enter__()
