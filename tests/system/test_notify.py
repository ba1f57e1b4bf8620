import pytest

from edge.system.notify import Notifier
from tests.notify import NotifySocket


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("n") / "notify" if request.param == "path" else None
    with NotifySocket(path, watchdog_seconds=40) as listening:
        for name, value in listening.environment.items():
            monkeypatch.setenv(name, value)
        yield listening


def test_the_watchdog_is_fed_four_times_in_its_period_however_fast_the_loop(systemd, monkeypatch):
    notifier = Notifier()
    notifier.ready()
    for second in range(40):
        monkeypatch.setattr("time.monotonic", lambda now=second: now)
        notifier.alive()
    notifier.stopping()
    assert systemd.waiting() == ["READY=1", *["WATCHDOG=1"] * 4, "STOPPING=1"]


def test_a_child_does_not_feed_its_parents_watchdog(systemd, monkeypatch):
    monkeypatch.setenv("WATCHDOG_PID", "1")
    Notifier().alive()
    assert systemd.waiting() == []


def test_a_full_socket_never_holds_up_the_door(systemd, caplog):
    notifier = Notifier()
    for _ in range(2000):
        notifier.ready()
    assert caplog.text.count("systemd cannot be notified") == 1


def test_outside_systemd_nothing_happens(monkeypatch, caplog):
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    Notifier().ready()
    assert not caplog.text
