"""A hub and its broker, added to the door's own machine, and the door paired with it."""

from pathlib import Path

import pytest

from tests.board import config, manual, sandbox
from tests.board.board import MEMBER, MEMBERS_HAND
from tests.board.machine import eventually
from tests.board.saved import running, saved

HUB = "/var/lib/palmgate-hub"
NEWCOMER, NEWCOMERS_HAND = "0042", 3


@pytest.fixture(scope="session")
def with_hub(installed):
    def install(board):
        for line, (status, output) in manual.follow(board, "A hub").items():
            assert status == 0, f"{line}\n{output}"

    return saved("with-hub", installed, manual.commands("A hub"), install)


@pytest.fixture(scope="session")
def paired(with_hub):
    def pair(board):
        board.run(
            "systemd-run -p StandardOutput=append:/dev/ttyS1 mosquitto_sub -h localhost -p 8883 -v"
            " -t palmgate/front/event -t palmgate/front/health"
            f" --cafile {HUB}/ca.pem --cert {HUB}/watcher-client.pem --key {HUB}/watcher-client.pem\n"
            "palmgate hub add-terminal front --out /run/front.json; palmgate pair /run/front.json"
        )
        board.write(config.PATH, config.text(is_paired=True))
        wire = board.watch()
        board.run("systemctl restart palmgate")
        wire.health(camera="ok", faults=[])
        eventually(lambda: "online" in board.run("palmgate hub terminals"), "the hub to see the door")
        board.shut_door_and_case()

    return saved("paired", with_hub, [Path(__file__)], pair)


@pytest.fixture
def board(paired, folder):
    with running(folder, paired) as board:
        yield board


def test_the_hubs_changes_reach_the_door_and_its_events_come_back(board):
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)
    board.run(f"palmgate enroll {NEWCOMER} /srv/pictures/{NEWCOMERS_HAND}-[123].png --doors front --state {HUB}")
    eventually(lambda: NEWCOMER in board.run("palmgate list"), "the newcomer to reach the door")
    assert board.present(NEWCOMERS_HAND) == ("accept", "match", NEWCOMER)
    board.run(f"palmgate suspend {NEWCOMER} --state {HUB}")
    eventually(lambda: [row for row in board.rows("list") if row["suspended"]], "the suspension to reach the door")
    assert board.present(NEWCOMERS_HAND)[:2] == ("deny", "suspended")
    eventually(lambda: len(board.rows(f"events --type accept --state {HUB}")) == 2, "both accepts to reach the hub")


def test_the_hub_opens_the_door(board):
    wire = board.watch()
    board.run("palmgate hub unlock front")
    wire.event("unlock", reason="hub_command")
    wire.expect("relay high")


def test_the_console_answers(board):
    fetch = "import urllib.request as r; print(r.urlopen('http://localhost:8470').read().decode())"
    assert 'type="password"' in board.run(f'timeout 120 sh -c \'until python3 -c "$0"; do sleep 2; done\' "{fetch}"')


@pytest.mark.parametrize(
    ("unit", "needs"), [("palmgate-hub", {"network", "hub's key"}), ("palmgate-broker", {"network"})]
)
def test_a_service_reaches_only_what_it_needs(board, unit, needs):
    assert sandbox.reach(board, unit) == needs


def test_the_hubs_backup_runs_in_its_sandbox(board):
    board.run("systemctl start palmgate-backup@palmgate-hub; test -s /var/backups/palmgate-hub/day-$(date +%u).backup")
