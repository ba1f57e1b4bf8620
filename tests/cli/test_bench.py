"""`palmgate bench`, at its smallest. No test looks at how long anything took."""

import json
import os

import pytest

from edge.diagnostics.bench.plan import USUAL_GROUPS, Group
from edge.diagnostics.bench.population import in_clutter
from edge.recognition.capture import acquire
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand
from palmgate_models import locator
from tests.mosquitto import eventually, free_port
from tests.processes import is_running

SMALL = ("--palms", 100, "--large-palms", 100, "--repeats", 2)


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def bench(spawn, scratch):
    return lambda *arguments: spawn("bench", *arguments, env=os.environ | {"TMPDIR": str(scratch)})


def test_every_group_is_measured_with_right_decisions_and_nothing_is_left(bench, scratch, state):
    process = bench("--json", *SMALL, *(f"--only={group}" for group in sorted({*USUAL_GROUPS, Group.GROWTH})))
    assert process.status() == 0, process.err
    rows = [json.loads(line) for line in process.out.splitlines()]
    assert list(dict.fromkeys(row["group"] for row in rows)) == [
        g for g in Group if g not in ("sync", "narrowing", "console")
    ]
    assert [row["work"] for row in rows if "wrong" in row["note"]] == []
    assert all(row["measured"] > 0 for row in rows if row["unit"] in ("ms", "MB"))
    assert [row["measured"] for row in rows if row["unit"] == "files"] == [0, 0]
    assert rows[0]["limit"] == pytest.approx(0.35 * rows[0]["reference_ms"] / 13)
    assert {row["limit"] for row in rows if row["group"] == "decision"} == {None}  # none is stated for 100 palms
    assert "Measuring idle" in process.err
    assert not list(scratch.iterdir())
    assert not state.exists()


def test_the_hubs_groups_run_when_asked_for(bench, scratch, mosquitto):
    process = bench(
        "--json", *SMALL, "--only=sync", "--only=console", "--only=narrowing", "--doors", 2, "--events", 50, "--days", 2
    )
    assert process.status() == 0, process.err
    measured = {row["work"]: row["measured"] for row in map(json.loads, process.out.splitlines())}
    for work in (
        "The hub stores 50 events",
        "100 people reach a new terminal",
        "A decision afterwards",
        "2 terminals sign for an enrolment",
        "2 terminals sign for a removal",
        "Console start, 100 people, 50 events",
        "`/trends`",
        "Narrowing a group of 100 is in force at 2 doors",
    ):
        assert measured[work] > 0
    assert not {Group.SYNC, Group.CONSOLE} & USUAL_GROUPS
    assert not list(scratch.iterdir())


def test_on_a_shared_broker_it_keeps_off_the_doors_topics_and_retains_nothing(bench, mosquitto):
    watcher = mosquitto.start().subscribe()
    process = bench("--only", "change", "--broker", mosquitto.url, *SMALL)
    assert process.status() == 0, process.err
    assert process.out.startswith("| Work ")
    people = [event["person"] for event in watcher.json("event", 5)]
    assert people == ["member-0", "newcomer", None, "member-0", "member-0"]
    assert {message.topic.split("/")[0] for message in watcher.messages} == {"palmgate-bench"}
    for leaf in ("status", "health"):
        eventually(lambda leaf=leaf: watcher.on(leaf)[-1].payload == b"")


def test_a_stop_leaves_no_gallery_and_no_process(bench, scratch):
    process = bench("--only", "idle", "--palms", 100, "--repeats", 10_000)
    children = eventually(lambda: len(found := process.children()) == 2 and found, 120)
    assert process.stop() != 0
    assert not any(map(is_running, children))
    assert not list(scratch.iterdir())


def test_the_hand_behind_the_memory_row_needs_both_networks(monkeypatch):
    names, run = set(), locator.run
    monkeypatch.setattr(locator, "run", lambda name, **inputs: names.add(name) or run(name, **inputs))
    acquire(in_clutter(SimulatedHand(0).frame(Modality.IMAGE, 3)))
    assert names == {locator.SCOUT.name, locator.TRACER.name}


def test_a_broker_that_is_not_there_is_named_before_any_work(bench):
    process = bench("--broker", f"mqtt://127.0.0.1:{free_port()}")
    assert process.status() == 2
    assert process.err.startswith("palmgate: no link to the broker")


@pytest.mark.parametrize("arguments", [("--palms", 99), ("--large-palms", 10**7), ("--repeats", 0), ("--only", "x")])
def test_bad_options_are_refused(palmgate, arguments):
    assert palmgate("bench", *arguments).status == 2
