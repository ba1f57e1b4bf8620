"""The hand check at a door whose bridge, cameras and daemon are real processes."""

import json
import os
import re
import signal
import tomllib
from pathlib import Path

import pytest
from paho.mqtt import subscribe

from tests.mosquitto import eventually
from tests.shape_cameras import DEPTH_CORNER, ShapeCameras


@pytest.fixture
def cameras(tmp_path):
    return ShapeCameras(tmp_path / "cameras")


@pytest.fixture
def configure(state):
    state.mkdir()
    return (state / "config.toml").write_text


@pytest.fixture
def door(palmgate, spawn, hands, configure):
    def start(config):
        configure(config)
        assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
        bridge, daemon = spawn("bridge").says("Serving"), spawn("run")
        return bridge, daemon.says("The camera is working")

    return start


def events(daemon):
    return [tuple(line.split("\t")[1:4]) for line in daemon.out.splitlines()]


def logs(daemon, *event):
    eventually(lambda: event in events(daemon), 60)


def test_a_plain_camera_admits_and_enrols_nobody_and_says_what_to_do(door, cameras, spawn):
    _, daemon = door(cameras.plain())
    logs(daemon, "fault", "no_shape", "-")
    daemon.says('hand_check = "none"')
    cameras.show("hand")
    logs(daemon, "deny", "no_shape", "-")
    enrolment = spawn("enroll", "bo")
    assert enrolment.status() != 0
    assert "[camera.lamps]" in enrolment.out + enrolment.err
    assert "accept" not in daemon.out


def test_giving_the_check_up_admits_a_print_and_shows_in_health(door, cameras, mosquitto):
    mosquitto.start()
    _, daemon = door(f'hand_check = "none"\n{cameras.with_depth()}[mqtt]\nbroker = "{mosquitto.url}"')
    cameras.show("print")
    logs(daemon, "accept", "match", "ada")
    health = subscribe.simple("palmgate/door/health", hostname="127.0.0.1", port=mosquitto.port)
    assert json.loads(health.payload)["hand_check"] == "none"


@pytest.mark.parametrize("build", ["with_depth", "with_lamps"])
@pytest.mark.parametrize(("scene", "decision"), [("hand", ("accept", "match")), ("print", ("deny", "not_a_hand"))])
def test_a_hand_enters_and_its_print_does_not(door, cameras, build, scene, decision):
    _, daemon = door(getattr(cameras, build)())
    cameras.show(scene)
    assert eventually(lambda: [each for each in events(daemon) if each[0] in ("accept", "deny")]) == [
        (*decision, "ada")
    ]


def test_a_depth_stream_that_stops_or_shows_nothing_is_a_fault(door, cameras):
    bridge, daemon = door(cameras.with_depth())
    (depth,) = [pid for pid in bridge.children() if Path(f"/proc/{pid}/cmdline").read_text().endswith("depth\0")]
    os.kill(depth, signal.SIGKILL)
    daemon.says("the depth stream")
    cameras.show("no depth")
    logs(daemon, "fault", "no_depth", "-")
    logs(daemon, "deny", "no_depth", "-")
    assert "accept" not in daemon.out


@pytest.mark.parametrize("build", ["with_depth", "with_lamps"])
def test_aim_walks_through_a_hand_and_a_print(spawn, cameras, configure, build):
    configure(getattr(cameras, build)())
    aim = spawn("aim", "--hand-check")
    for prompt, scene in (("Hold your open hand", "hand"), ("Take your hand away", "nobody"), ("a life-size", "print")):
        eventually(lambda prompt=prompt: prompt in aim.out, 60)
        cameras.show(scene)
    assert aim.status() == 0, aim.out + aim.err
    assert "This mounting tells a hand from a print." in aim.out


def test_aim_names_the_right_order_of_lamps_that_are_wired_wrongly(spawn, cameras, configure):
    configure(cameras.with_lamps((2, 3, 1)))
    cameras.show("hand")
    aim = spawn("aim", "--hand-check")
    assert aim.status() == 2
    assert "lamps 3, 1, 2" in aim.err


def test_aim_shows_the_check_and_each_lamps_gain(spawn, cameras, configure):
    configure(cameras.with_lamps())
    cameras.show("hand")
    aim = spawn("aim")
    eventually(lambda: re.search(r"hand check: a hand \(lamps \+\d\d \+\d\d \+\d\d\)", aim.out), 60)
    assert aim.stop() == 0


@pytest.mark.parametrize("crop", [None, (10, 5, 190, 140)])
def test_aim_finds_the_part_of_the_depth_that_the_picture_shows(spawn, cameras, configure, crop):
    configure(cameras.with_depth(crop))
    cameras.show("hand")
    aim = spawn("aim", "--align")
    assert aim.status() == 0
    found = tomllib.loads(aim.out)["camera"]
    assert found["crop"] == pytest.approx([0, 0, 640, 480], abs=2)
    assert found["depth"]["crop"] == pytest.approx([*DEPTH_CORNER, 160, 120], abs=2)


@pytest.mark.parametrize(
    ("config", "status", "words"),
    [
        ("", 0, "sound"),
        ("[camera]", 1, "no palm is admitted"),
        ('hand_check = "none"\n[camera]', 0, "sound"),
        ("[camera.lamps]\nlines = [1, 2, 3]", 0, "sound"),
        ('[camera]\nformat = "z16"\ndepth_unit = 0.01\nfocal_length = 850', 0, "sound"),
        ('[camera]\nhand_check = "none"', 2, "unknown field"),
        ("[camera.lamps]\nlines = [1, 2, 2]", 2, "a GPIO line of its own"),
        ("[camera.lamps]\nlines = [1, 2, 17]\n[door]\nrelay = 17", 2, "line 17 is in both"),
        ("[camera.depth]", 2, "z16"),
        ('[door]\nneeds = "card+palm"', 2, "[card_reader]"),
        ("[card_reader]", 2, "either `device`"),
    ],
)
def test_check_config_says_whether_the_door_would_work(palmgate, configure, state, config, status, words):
    configure(config)
    result = palmgate("check-config")
    assert (result.status, words in result.out + result.err) == (status, True), result
    assert [path.name for path in state.iterdir()] == ["config.toml"]


def test_check_config_asks_a_driver_that_the_config_does_not_name(palmgate, spawn, cameras, tmp_path):
    (tmp_path / "driver.toml").write_text(cameras.plain())
    spawn("bridge", "--config", tmp_path / "driver.toml").says("Serving")
    eventually(lambda: palmgate("check-config").status == 1)
