import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from edge.core.config import Config
from edge.core.event import EventType, Stamp
from edge.core.hardware import DoorSettings
from edge.core.reasons import Advice, BadMessage, Fault, Unlocking
from edge.core.rules import Site
from edge.system.config_file import load_config
from edge.terminal.decider import PresentationDecider
from edge.terminal.hardware import unlocked_hours
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.supervisor import DoorSupervisor
from edge.terminal.terminal import open_terminal
from tests.pins import Board

MONDAY_NOON_IN_TOKYO = datetime(2027, 1, 4, 3, tzinfo=UTC)


def logged(terminal):
    return [(event.event_type, event.reason) for event in terminal.store.events.read()]


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path / "pins")


@pytest.fixture
def shop(board, folder, monkeypatch):
    monkeypatch.setattr(unlocked_hours, "CHECK_SECONDS", 0)
    config = Config(door=board.settings(unlocked_hours="Mon 09:00-17:00", pulse_seconds=0.1))
    with ControllerClient(config.door) as door, open_terminal(folder, config, None) as terminal:
        terminal.store.site.put(Site("Asia/Tokyo"))
        supervisor = DoorSupervisor(terminal, door)

        def turn(time=MONDAY_NOON_IN_TOKYO, trusted=True):
            terminal.clock.stamp = lambda: Stamp("door", time, trusted)
            supervisor.turn(None, repeated_denials=False)

        yield terminal, turn


def test_unlocked_hours_need_a_trusted_clock_and_yield_to_lockdown(shop, board):
    terminal, turn = shop
    turn(trusted=False)
    assert logged(terminal) == []
    turn()
    board.reaches(0, 1)
    terminal.store.set_lockdown(True)
    turn()
    board.reaches(0, 1, 0)
    terminal.store.set_lockdown(False)
    turn()
    board.reaches(0, 1, 0, 1)
    turn(MONDAY_NOON_IN_TOKYO.replace(hour=8))
    board.reaches(0, 1, 0, 1, 0)
    began = ("unlock", "unlocked_hours")
    assert logged(terminal) == [began, ("relock", "lockdown"), began, ("relock", "unlocked_hours")]


def test_with_a_read_only_store_only_the_exit_button_releases_the_lock(shop, board):
    terminal, turn = shop
    denial = terminal.store.events.append(terminal.clock.stamp(), EventType.DENY, Advice.NO_PALM)
    terminal.store.database.run("PRAGMA query_only = 1")
    turn()
    assert terminal.unlock(Unlocking.LOCAL_COMMAND, "root", time.monotonic() + 10) is Fault.STORE_UNUSABLE
    terminal.recorder.announce(denial)  # the controller obeys in order, so its buzzer marks the end
    board.reaches(0, 1, 0, name="buzzer")
    assert board.levels() == [0]
    board.press_exit()


def test_hub_unlock_pulses_the_relay_unless_it_is_late(shop, board):
    terminal, _ = shop
    assert terminal.unlock(Unlocking.HUB_COMMAND, "ada", time.monotonic() - 1) is BadMessage.DELAYED_MESSAGE
    assert terminal.unlock(Unlocking.HUB_COMMAND, "ada", time.monotonic() + 10) is None
    board.reaches(0, 1, 0)
    assert logged(terminal) == [("refused", "delayed_message"), ("unlock", "hub_command")]


def test_repeated_denials_slow_attempts_and_raise_one_alarm(terminal, stage):
    terminal.config = Config(door=DoorSettings(slow_down_after=2))
    decider, supervisor = PresentationDecider(terminal, lambda: stage.now), DoorSupervisor(terminal)

    def see(acquired):
        decider.see(acquired)
        supervisor.turn(None, repeated_denials=decider.slowdown.is_alarmed(stage.now))

    stage.viewer = see
    stage.enrol("ada", 1)
    for hand in (3, 3, 1):
        stage.visit(hand)
    stage.hold(1, seconds=2)  # still there when the wait ends
    assert logged(terminal) == [
        *[("deny", "unknown_palm")] * 2,
        ("alarm", "repeated_denials"),
        ("deny", "slowed_down"),
        ("accept", "match"),
        ("alarm_cleared", "repeated_denials"),
    ]


def test_advice_asks_for_adjustment_until_the_decision(terminal, stage):
    decider = PresentationDecider(terminal, lambda: stage.now)
    stage.viewer = decider.see
    stage.show(Advice.TOO_FAR, 1)
    assert decider.needs_adjusting
    stage.clear()
    assert not decider.needs_adjusting


@pytest.mark.parametrize("page", ["cameras", "door", "osdp", "home-assistant"])
def test_configs_in_the_manual_load(page, tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[3] / f"docs/{page}.md").read_text(), re.S)
    assert examples
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        assert load_config(tmp_path / "config.toml") != Config()
