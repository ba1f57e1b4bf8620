import time
from datetime import UTC, datetime

import pytest

from edge.core.config import Config
from edge.system import clock

HUB_TIME = datetime(2031, 5, 6, 7, 8, tzinfo=UTC)


@pytest.fixture
def unsynchronised(monkeypatch, folder):
    folder.make()
    monkeypatch.setattr(clock, "kernel_clock_state", lambda: 5)


def test_kernel_gives_one_of_its_clock_states():
    assert clock.kernel_clock_state() in range(-1, 6)


@pytest.mark.parametrize("state", [5, -1])
def test_clock_is_trusted_from_the_first_sync_until_the_next_boot(monkeypatch, folder, tmp_path, state):
    folder.make()
    monkeypatch.setattr(clock, "kernel_clock_state", iter([state, 0, state, state, state]).__next__)
    wall = clock.Clock(Config(), folder)
    assert [wall.stamp().clock_trusted for _ in range(3)] == [False, True, True]
    assert clock.Clock(Config(), folder).stamp().clock_trusted
    (tmp_path / "boot").write_text("another")
    monkeypatch.setattr(clock, "BOOT_ID", tmp_path / "boot")
    assert not clock.Clock(Config(), folder).stamp().clock_trusted


def test_hub_time_corrects_the_wall_clock_through_jumps_and_restarts(unsynchronised, monkeypatch, folder):
    clock.Clock(Config(), folder).set_from_hub(HUB_TIME)
    monkeypatch.setattr(clock.time, "time", lambda: 0.0)
    stamp = clock.Clock(Config(), folder).stamp()
    assert stamp.clock_trusted
    assert abs((stamp.time - HUB_TIME).total_seconds()) < 30


@pytest.mark.parametrize(
    ("rtc", "wall", "configured", "trusted"),
    [
        (1_900_000_000, 1_900_000_002, "rtc0", True),
        (1_900_000_000, 1_900_000_000, None, False),
        (1_900_000_000, 1_900_000_000, "rtc1", False),
        (1_900_000_000, 1_800_000_000, "rtc0", False),
        (946_684_800, 946_684_800, "rtc0", False),
    ],
)
def test_only_a_configured_valid_rtc_counts(unsynchronised, monkeypatch, folder, rtc, wall, configured, trusted):
    (folder.path / "rtc0").mkdir()
    (folder.path / "rtc0/since_epoch").write_text(f"{rtc}\n")
    monkeypatch.setattr(clock, "RTC_FOLDER", folder.path)
    monkeypatch.setattr(time, "time", lambda: wall)
    assert clock.Clock(Config(rtc=configured), folder, read_only=True).stamp().clock_trusted is trusted
    assert not folder.clock.exists()


def test_the_operator_may_vouch_for_the_system_clock(unsynchronised, folder):
    assert clock.Clock(Config(), folder).trusted_time() is None
    vouched = clock.Clock(Config(trust_system_clock=True), folder).trusted_time()
    assert abs(vouched.timestamp() - time.time()) < 30
