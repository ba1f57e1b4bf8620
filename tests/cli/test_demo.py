import json
import os
import sys
from dataclasses import replace

from edge.demo import door


def test_demo_shows_a_subscribers_events_and_leaves_nothing_behind(spawn, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    demo = spawn("demo", cwd=scratch, env=os.environ | {"TMPDIR": str(scratch), "HOME": str(scratch)})
    assert (demo.status(), demo.err) == (0, "")
    assert "simulated" in demo.out
    events = [json.loads(line.split(" ", 3)[3]) for line in demo.out.splitlines() if "/event " in line]
    assert [event["person"] for event in events] == ["member-1", None, "member-1", "member-2", None, None]
    assert (events[2]["event_type"], events[2]["reason"]) == ("deny", "not_a_hand")
    assert (list(scratch.iterdir()), (tmp_path / "state").exists()) == ([], False)


def test_demo_fails_on_a_wrong_decision(palmgate, monkeypatch):
    member, stranger = door.STEPS[:2]
    monkeypatch.setattr(door, "STEPS", [replace(member, admits=None), stranger, replace(stranger, admits="member-1")])
    result = palmgate("demo")
    assert (result.status, "2 wrong decisions" in result.err) == (1, True)


def test_demo_names_its_extra(palmgate, monkeypatch):
    monkeypatch.setitem(sys.modules, "amqtt", None)
    result = palmgate("demo")
    assert (result.status, "palmgate[demo]" in result.err) == (2, True)
