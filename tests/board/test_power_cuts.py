"""Nothing that was reported done is undone.

A boot takes minutes. So each cut goes on from one saved moment, at which three enrolments and three suspensions are
about to write, and the host reads the card. The last test boots again.
"""

import random
import re
import time
from pathlib import Path

import pytest

from tests.board.board import MEMBER, MEMBERS_HAND
from tests.board.card import Card
from tests.board.disks import BUILD
from tests.board.machine import eventually
from tests.board.pictures import PROBE, SAMPLES
from tests.board.saved import running, saved

TO_SUSPEND, TO_ENROL = (3, 4, 5), (6, 7, 8)  # each hand's number is also its person's id
REPORTS = {
    "accept": r'relay high|"event_type":"accept"',
    "enrolment": r"Enrolled (\d)",
    "suspension": r"Suspended (\d)",
}


def samples(hand):
    return " ".join(f"/srv/pictures/{hand}-{pose}.png" for pose in SAMPLES)


@pytest.fixture(scope="session")
def about_to_write(installed):
    def hold_commands(board):
        rows = [f"{hand},{path}\n" for hand in TO_SUSPEND for path in samples(hand).split()]
        board.write("/run/people.csv", "".join(["person,path\n", *rows]))
        board.run("palmgate enroll --csv /run/people.csv")
        held = {hand: f"gallery.db suspend {hand}" for hand in TO_SUSPEND}
        held |= {hand: f"{hand}-{SAMPLES[-1]}.png enroll {hand} {samples(hand)}" for hand in TO_ENROL}
        for hand, arguments in held.items():
            board.run(
                'python="$(dirname "$(realpath /usr/local/bin/palmgate)")/python"\n'
                f"$python /srv/guest/held.py {arguments} >/dev/ttyS1 2>/run/{hand}.err & echo $! >/run/{hand}.pid\n"
                "while grep -q '^State:.[RSD]' /proc/$!/status; do sleep 0.1; done; grep -q stopped /proc/$!/status"
            )

    return saved("about-to-write", installed, [Path(__file__)], hold_commands)


def set_off(board, chance):
    steps = [f"kill -CONT $(cat /run/{hand}.pid)" for hand in (*TO_SUSPEND, *TO_ENROL)]
    steps.append(f"ln -sf /srv/pictures/{MEMBERS_HAND}-{PROBE}.film /run/showing")
    chance.shuffle(steps)
    board.start("".join(f"{step}; sleep {chance.uniform(0, 0.4):.2f}\n" for step in steps))


def wait_for_a_write(board):
    disk, deadline = board.folder / "var.img", time.monotonic() + 5
    before = disk.stat().st_mtime_ns
    while disk.stat().st_mtime_ns == before and time.monotonic() < deadline:
        time.sleep(0.0002)


def assert_nothing_undone(wire, rows):
    people = {row["person"]: row for row in rows("list")}
    assert people.keys() >= {MEMBER, *map(str, TO_SUSPEND), *re.findall(REPORTS["enrolment"], wire.text)}
    assert all(people[person]["suspended"] for person in re.findall(REPORTS["suspension"], wire.text))
    assert all(person["palms"] == 1 and person["samples"] > 0 for person in people.values())
    log = rows("events")
    assert {event["id"] for event in wire.messages("event")} <= {event["id"] for event in log}
    assert "high" not in wire.levels or any(event["event_type"] == "accept" for event in log)
    return people


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("moment", ["at_once", "in_the_next_write"])
@pytest.mark.parametrize("report", REPORTS)
def test_a_cut_after_a_report_undoes_nothing(about_to_write, folder, report, moment, seed):
    with running(folder, about_to_write) as board:
        wire = board.watch()
        set_off(board, random.Random(f"{report} {moment} {seed}"))
        wire.expect(REPORTS[report])
        if moment == "in_the_next_write":
            wait_for_a_write(board)
    card = Card(folder)
    people = assert_nothing_undone(wire, card.rows)
    assert card.is_sound()

    hands = (*TO_SUSPEND, *TO_ENROL)
    verdicts = card.rows("identify", *(BUILD / f"srv/pictures/{hand}-{PROBE}.png" for hand in hands))
    let_in = {person for person in map(str, hands) if person in people and not people[person]["suspended"]}
    assert {verdict["person"] for verdict in verdicts if verdict["decision"] == "accept"} == let_in


def test_a_cut_does_lose_what_was_not_synced(board):
    board.run("cd /var/lib/palmgate; echo kept >synced; sync synced .; echo lost >unsynced")
    board.cut_power()
    state = Card(board.folder).state
    assert (state / "synced").read_text() == "kept\n"
    assert not (state / "unsynced").exists() or not (state / "unsynced").read_text()


def test_the_door_comes_back_locked_after_a_cut_in_a_pulse(about_to_write, folder):
    with running(folder, about_to_write) as board:
        before = board.watch()
        board.run(f"cd /run; kill -CONT $(cat {TO_SUSPEND[0]}.pid {TO_ENROL[0]}.pid)")
        eventually(lambda: all(re.search(REPORTS[kind], before.text) for kind in ("enrolment", "suspension")), "both")
        board.show(MEMBERS_HAND)
        before.expect("relay high")
        board.cut_power()

        after = board.watch()
        board.power_on()
        after.health(camera="ok", faults=[])
        assert after.levels == ["low"]
        assert_nothing_undone(before, board.rows)
        assert board.present(TO_SUSPEND[0])[:2] == ("deny", "suspended")
        assert board.present(TO_ENROL[0]) == ("accept", "match", str(TO_ENROL[0]))
