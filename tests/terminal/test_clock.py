import pytest

from edge.terminal import clock


def test_kernel_gives_one_of_its_clock_states():
    assert clock.kernel_clock_state() in range(-1, 6)


@pytest.mark.parametrize("unsynchronised", [5, -1])
def test_clock_is_trusted_from_the_first_sync_on(monkeypatch, unsynchronised):
    monkeypatch.setattr(clock, "kernel_clock_state", iter([unsynchronised, 0, unsynchronised]).__next__)
    wall = clock.Clock("door")
    assert [wall.stamp().clock_trusted for _ in range(3)] == [False, True, True]
