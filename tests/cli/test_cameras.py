"""A real ffmpeg, or a preloaded V4L2 driver, as the camera."""

import csv
import json
import os
import shutil
import signal
import time

import numpy as np
import pytest
from PIL import Image

from edge.door.presence import LEAVING_SECONDS
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import empty_scene
from firmware_bridge.simulator.hand import GEOMETRY
from tests.hands import INPUT_OPTIONS
from tests.mosquitto import eventually
from tests.needs import missing
from tests.processes import is_running

FFMPEG_FORMATS = {"grey": "gray", "yuv420": "yuv420p", "yuyv": "yuyv422", "grey16": "gray16le", "z16": "gray16le"}
REREAD = ["-f", "image2", "-probesize", "32", "-loop", "1", "-framerate", "10"]  # the file is opened for each frame
UNCHECKED = 'hand_check = "none"\n'
DEPTH = f"depth_unit = {GEOMETRY.depth_unit}\nfocal_length = {GEOMETRY.focal_length}"


@pytest.fixture
def film(tmp_path):
    """A config whose camera shows each picture for a second. The last stays.

    With `live`, it shows the first until `show` replaces it, so that a busy machine misses nothing.
    """
    if not shutil.which("ffmpeg"):
        missing("ffmpeg")

    def make(pictures, name="grey", live=False):
        for number, picture in enumerate(pictures):
            picture.save(tmp_path / f"film-{number}.png", compress_level=0)
        source = ["-framerate", "1", "-i", str(tmp_path / "film-%d.png")]
        if live:
            source = [*REREAD, "-i", str(tmp_path / "film-0.png")]
        pace = ["-vf", "tpad=stop=-1:stop_mode=clone,fps=10,realtime", "-pix_fmt", FFMPEG_FORMATS[name]]
        command = json.dumps(
            ["ffmpeg", "-v", "error", "-threads", "1", *source, *pace, "-threads", "1", "-f", "rawvideo", "-"]
        )
        width, height = pictures[0].size
        camera = f'source = "command"\ncommand = {command}\nformat = "{name}"\nwidth = {width}\nheight = {height}'
        (tmp_path / "film.toml").write_text(
            f"[camera]\n{camera}\n{DEPTH}" if name == "z16" else f"{UNCHECKED}[camera]\n{camera}"
        )
        return tmp_path / "film.toml"

    return make


@pytest.fixture
def unchecked(tmp_path):
    (tmp_path / "unchecked.toml").write_text(UNCHECKED)
    return tmp_path / "unchecked.toml"


def show(picture, config):
    picture.save(config.with_name("next.png"), compress_level=0)
    config.with_name("next.png").replace(config.with_name("film-0.png"))


def events(daemon):
    return [tuple(line.split("\t")[1:4]) for line in daemon.out.splitlines()]


def decisions(daemon):
    return [(kind, person) for kind, _, person in events(daemon) if kind in ("accept", "deny")]


@pytest.mark.parametrize("name", ["grey", "yuv420", "yuyv", "grey16"])
def test_film_of_real_palms_gives_one_right_decision_for_each_hand(real_palms, palmgate, spawn, film, name):
    folder = real_palms / "polyu-ccd-hand"
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    first = 3 * list(FFMPEG_FORMATS).index(name)
    palms = sorted({row["palm"] for row in rows})[first : first + 3]

    def files(palm, role):
        return [folder / row["path"] for row in rows if (row["palm"], row["role"]) == (palm, role)]

    for member in palms[::2]:
        assert palmgate("enroll", member, *files(member, "enrol")).status == 0
    hands = [Image.open(files(palm, "probe")[0]).convert("L") for palm in palms]
    empty = Image.new("L", hands[0].size)
    config = film([empty], name, live=True)
    daemon, bridge = spawn("run", "--config", config), spawn("bridge", "--config", config)
    daemon.says("The camera is working")

    for before, hand in enumerate(hands):
        time.sleep(4 * LEAVING_SECONDS if before else 0)
        show(hand, config)
        eventually(lambda before=before: len(decisions(daemon)) > before)
        time.sleep(LEAVING_SECONDS)  # it lingers, and must get no second decision
        show(empty, config)

    assert (daemon.stop(), bridge.stop()) == (0, 0)
    assert decisions(daemon) == [("accept", palms[0]), ("deny", "-"), ("accept", palms[2])]


def test_stopped_or_killed_ffmpeg_raises_a_fault_and_the_door_recovers(palmgate, spawn, film, hands):
    assert palmgate("enroll", "ada", *hands.samples(1, Modality.DEPTH), *INPUT_OPTIONS[Modality.DEPTH]).status == 0
    empty = Image.fromarray(np.zeros_like(empty_scene(Modality.DEPTH, 0).pixels))
    hand = Image.open(hands.probe(1, Modality.DEPTH))
    config = film([hand], "z16", live=True)
    daemon, bridge = spawn("run"), spawn("bridge", "--config", config)
    eventually(lambda: decisions(daemon))

    for blow in (signal.SIGSTOP, signal.SIGKILL):
        show(empty, config)
        before = len(events(daemon))
        (ffmpeg,) = bridge.children()
        os.kill(ffmpeg, blow)
        eventually(lambda before=before: len(events(daemon)) >= before + 2)
        time.sleep(4 * LEAVING_SECONDS)
        show(hand, config)
        eventually(lambda before=before: len(events(daemon)) >= before + 3)
        assert events(daemon)[before:] == [
            ("fault", "no_camera", "-"),
            ("fault_cleared", "no_camera", "-"),
            ("accept", "match", "ada"),
        ]

    (ffmpeg,) = bridge.children()
    assert bridge.stop() == 0
    assert not is_running(ffmpeg)


def test_frozen_palm_gets_one_decision_and_then_a_fault(palmgate, spawn, film, hands, unchecked):
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    daemon = spawn("run", "--config", unchecked).says("Ready.")
    spawn("bridge", "--config", film([Image.open(hands.probe(1))]))
    daemon.says("the picture is frozen")
    eventually(lambda: decisions(daemon) and events(daemon)[-1][0] == "fault")
    assert events(daemon)[-2:] == [("accept", "match", "ada"), ("fault", "no_camera", "-")]
    assert len(decisions(daemon)) == 1


def v4l2_config(device, picture, table=""):
    """For the default source and format, on a driver that pads its rows."""
    height, width = picture.shape
    device.offer("YUYV", width, height, 2 * (width + 16))
    show_yuyv(device, picture)
    config = device.folder / "camera.toml"
    config.write_text(f'[camera]\ndevice = "{device.path}"\nwidth = {width}\nheight = {height}\n{table}')
    return config


def show_yuyv(device, picture):
    luma = np.pad(picture, ((0, 0), (0, 16)))
    device.show(np.dstack([luma, np.full_like(luma, 128)]).tobytes())


@pytest.mark.parametrize(("table", "decision"), [("", ("deny", "-")), ("mirror = true", ("accept", "ada"))])
def test_member_at_a_webcam_that_mirrors_enters_only_with_mirror(
    palmgate, spawn, v4l2_device, hands, unchecked, table, decision
):
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    daemon = spawn("run", "--config", unchecked).says("Ready.")
    mirrored = np.asarray(Image.open(hands.probe(1)).convert("L"))[:, ::-1]
    spawn("bridge", "--config", v4l2_config(v4l2_device, mirrored, table))
    assert eventually(lambda: decisions(daemon)) == [decision]


def test_camera_stuck_on_black_is_a_fault_and_the_first_hand_still_enters(
    palmgate, spawn, v4l2_device, hands, unchecked
):
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    hand = np.asarray(Image.open(hands.probe(1)).convert("L"))
    daemon = spawn("run", "--config", unchecked).says("Ready.")
    spawn("bridge", "--config", v4l2_config(v4l2_device, 0 * hand))
    daemon.says("the picture is blank")
    show_yuyv(v4l2_device, hand)
    eventually(lambda: decisions(daemon))
    assert events(daemon)[-3:] == [
        ("fault", "no_camera", "-"),
        ("fault_cleared", "no_camera", "-"),
        ("accept", "match", "ada"),
    ]


@pytest.mark.parametrize(
    ("name", "modality", "figure"), [("yuyv", Modality.IMAGE, "% of frame"), ("z16", Modality.DEPTH, " mm")]
)
def test_aim_shows_figures_and_advice_and_saves_the_roi(spawn, film, hands, tmp_path, name, modality, figure):
    config = film([Image.open(hands.probe(1, modality))], name)
    aim = spawn("aim", "--config", config, "--snapshot", tmp_path / "aim.png")
    eventually(lambda: "| good" in aim.out)
    assert aim.stop() == 0
    assert figure in aim.out
    assert (np.asarray(Image.open(tmp_path / "aim.png")) == (90, 240, 110)).all(axis=2).sum() > 500  # the RoI's outline


def test_aim_looks_through_a_running_bridge(spawn):
    spawn("bridge", "--simulate", "image").says("Serving")
    aim = spawn("aim")
    eventually(lambda: "no hand is in view" in aim.out)
    assert aim.stop() == 0


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('source = "command"', "needs `command`"),
        ('source = "command"\ncommand = "ffmpeg -i x"', "Expected `array`"),
        ('source = "v4l2-ctl"', "needs `depth_unit`"),
        ('format = "h264"', "`format` is one of"),
        ("focal_length = 400", "has no meaning"),
        ('source = "rpicam-vid"\nwidth = 800', "pads rows"),
        ('source = "rpicam-vid"\nstride = 320', "cannot hold 640 pixels"),
        ("crop = [200, 0, 480, 480]", "must lie within 640x480"),
        ("crop = [0, 0, 8, 480]", ">= 16"),
        ("crop = [-1, 0, 64, 64]", ">= 0"),
        ("width = 50000", "<= 4096"),
    ],
)
def test_bad_camera_table_names_the_cause(palmgate, tmp_path, table, cause):
    (tmp_path / "camera.toml").write_text(f"[camera]\n{table}")
    result = palmgate("bridge", "--config", tmp_path / "camera.toml")
    assert (result.status, cause in result.err) == (2, True), result.err
