import pytest

from tests.board import manual, sandbox
from tests.board.board import MEMBER, MEMBERS_HAND


@pytest.mark.parametrize(
    ("unit", "needs"),
    [
        ("palmgate", {"gpio", "serial port", "network", "door's key"}),
        ("palmgate-door", {"gpio", "door's key"}),
        ("palmgate-bridge", {"camera", "gpio"}),
    ],
)
def test_a_service_reaches_only_what_it_needs(board, unit, needs):
    assert sandbox.reach(board, unit) == needs


@pytest.mark.parametrize("unit", ["palmgate", "palmgate-bridge"])
def test_the_watchdog_restarts_a_hung_daemon_or_bridge(board, unit):
    """One at a time, since the daemon's restart takes the bridge with it."""
    wire = board.watch()
    board.run(f"systemctl kill --signal=STOP --kill-whom=main {unit}")
    has_fired = f"journalctl --unit={unit} | grep -q 'Failed with result .watchdog.' && systemctl -q is-active {unit}"
    board.run(f'timeout 90 sh -c "until {has_fired}; do sleep 2; done"')
    board.watch().health(camera="ok", faults=[])
    assert wire.levels == []
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)


def test_a_restart_is_no_camera_fault(board):
    earlier = board.rows("events --type fault")
    board.configure().health(camera="ok", faults=[])
    assert board.rows("events --type fault") == earlier


def test_the_timer_makes_a_backup_that_restores(board):
    board.run(
        "printf '[Timer]\\nRandomizedDelaySec=0\\n' | systemctl edit --stdin palmgate-backup@palmgate.timer\n"
        "date --set='tomorrow 02:59:57'"
    )
    backup = board.run("echo /var/backups/palmgate/day-$(date +%u).backup")
    board.run(f"timeout 60 sh -c 'until [ -e {backup} ]; do sleep 1; done'")
    board.run(f"palmgate restore {backup} --passphrase-file /etc/palmgate/backup-passphrase --state /run/restored")
    assert board.rows("list --state /run/restored") == board.rows("list") != []
    assert board.unit("palmgate-backup@palmgate", "Result") == "success"


def test_the_udev_rule_opens_old_and_new_chips_to_the_daemon(board):
    board.run("cd /sys/kernel/config/gpio-sim; mkdir -p new/bank; echo 1 >new/live; udevadm settle")
    assert board.run("stat --format='%G %a' /dev/gpiochip*").splitlines() == ["gpio 660"] * 3


def test_uninstalling_leaves_the_door_locked_and_the_gallery(board):
    wire = board.watch()
    assert manual.type_in(board, "sudo systemd/install.sh --uninstall")[0] == 0
    assert board.attempt("pgrep --list-full --uid palmgate,palmgate-bridge") == (1, "")
    assert board.run("find /etc/systemd /etc/udev /opt /usr/local/bin -name '*palmgate*'") == ""
    board.run("test -s /var/lib/palmgate/gallery.db")
    assert wire.levels == []
