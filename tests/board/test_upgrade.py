from tests.board import config, manual
from tests.board.board import MEMBER, MEMBERS_HAND, STRANGERS_HAND


def test_an_upgrade_from_the_release_keeps_everything_and_outlasts_a_power_cut(blank_board):
    board = blank_board
    manual.type_in(board, "sudo systemd/install.sh", clone="/srv/release")
    board.write(config.PATH, config.released_text())
    board.run(f"palmgate enroll {MEMBER} --name 'Zoë Núñez' /srv/pictures/{MEMBERS_HAND}-[123].png")
    wire = board.watch()
    board.run("systemctl restart palmgate")
    wire.health(camera="ok", faults=[])
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)
    wire.expect("relay low")
    people, events = board.rows("list"), board.rows("events")
    passphrase = board.run("cat /etc/palmgate/backup-passphrase")

    wire = board.watch()
    board.write(config.PATH, config.text(**config.AS_RELEASED))
    board.run("sync; /srv/clone/systemd/install.sh")
    board.cut_power()
    assert wire.levels == []

    wire = board.watch()
    board.power_on()
    manual.compile_palmgate(board)
    assert board.run("systemctl is-system-running --wait") == "running"
    assert board.run("systemctl is-active palmgate palmgate-door palmgate-bridge").split() == ["active"] * 3
    wire.health(camera="ok", faults=[])
    assert wire.levels == ["low"]
    assert len(board.run("ls /opt/palmgate").split()) == 1
    assert board.run("cat /etc/palmgate/backup-passphrase") == passphrase
    for old, new in zip(people + events, board.rows("list") + board.rows("events")[: len(events)], strict=True):
        assert old.items() <= new.items()
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)
    assert board.present(STRANGERS_HAND)[0] == "deny"
