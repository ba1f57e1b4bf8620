import csv
import os
import shutil
import signal

import pytest
from PIL import Image

from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit, empty_scene
from tests.hands import INPUT_OPTIONS
from tests.mosquitto import eventually
from tests.processes import is_running

MEMBER, STRANGER = SimulatedHand(1), SimulatedHand(3)


def save(frame, path):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(frame.pixels).save(path, compress_level=0)
    return path


def decisions(events):
    return [(event["event_type"], event["reason"], event["person"]) for event in events]


@pytest.fixture
def enrol(palmgate, hands):
    def enrol(modality=Modality.IMAGE):
        assert palmgate("enroll", "ada", *hands.samples(MEMBER.seed, modality), *INPUT_OPTIONS[modality]).status == 0

    return enrol


@pytest.fixture
def probes(tmp_path):
    return save(MEMBER.frame(Modality.IMAGE, 4), tmp_path / "probes" / "a.png").parent


@pytest.mark.parametrize("modality", Modality)
def test_replay_gives_one_event_for_each_file_in_name_order(enrol, spawn, mosquitto, tmp_path, modality):
    enrol(modality)
    probes = tmp_path / "probes"
    frames = [MEMBER.frame(modality, 4), STRANGER.frame(modality, 4), empty_scene(modality, 0)]
    for name, frame in zip("abce", [*frames, frames[0]], strict=True):
        save(frame, probes / f"{name}.png")
    (probes / "d.png").write_text("not a picture")
    (tmp_path / "numpy.py").write_text("raise SystemExit('imported from the current folder')")
    subscriber = mosquitto.start().subscribe()

    replay = spawn("run", "--replay", probes, "--broker", mosquitto.url, *INPUT_OPTIONS[modality], cwd=tmp_path)

    assert replay.status() == 0
    events = subscriber.json("event", 5)
    accepted = ("accept", "match", "ada")
    denied = [("deny", why, None) for why in ("unknown_palm", "no_hand", "bad_file")]
    assert decisions(events) == [accepted, *denied, accepted]
    assert all(event["replay"] and "score" not in event for event in events)
    assert subscriber.json("log", 5) == events
    assert replay.out.splitlines()[:2] == ["a.png\taccept\tmatch\tada", "b.png\tdeny\tunknown_palm\t-"]
    with Store.open(StateFolder(tmp_path / "state")) as store:
        assert store.events.backlog() == 0


def test_real_palms_replayed_admit_members_and_no_stranger(real_palms, palmgate, spawn, mosquitto, tmp_path):
    folder, probes = real_palms / "polyu-ccd-hand", tmp_path / "probes"
    rows = sorted(csv.DictReader((folder / "manifest.csv").read_text().splitlines()), key=lambda row: row["path"])
    members = sorted({row["palm"] for row in rows})[::2]
    samples = [f"{r['palm']},{folder / r['path']}" for r in rows if r["role"] == "enrol" and r["palm"] in members]
    (tmp_path / "people.csv").write_text("\n".join(["person,path", *samples]))
    palmgate("enroll", "--csv", tmp_path / "people.csv")
    probes.mkdir()
    shown = [row for row in rows if row["role"] == "probe"]
    for row in shown:
        shutil.copy(folder / row["path"], probes)
    subscriber = mosquitto.start().subscribe()

    assert spawn("run", "--replay", probes, "--broker", mosquitto.url).status() == 0

    answers = list(zip(shown, subscriber.json("event", len(shown)), strict=True))
    assert all(event["person"] in (None, row["palm"]) for row, event in answers)
    admitted = [event["event_type"] == "accept" for row, event in answers if row["palm"] in members]
    assert sum(admitted) >= 0.93 * len(admitted)


@pytest.mark.parametrize("broker", ["unset", "absent", "frozen"])
def test_replay_needs_no_broker(spawn, mosquitto, probes, broker):
    if broker == "frozen":
        mosquitto.start().freeze()
    replay = spawn("run", "--replay", probes, *([] if broker == "unset" else ["--broker", mosquitto.url]))
    assert (replay.status(), replay.out) == (0, "a.png\tdeny\tunknown_palm\t-\n")


def test_replay_fails_if_the_broker_refuses_the_log(spawn, mosquitto, probes):
    (mosquitto.folder / "acl").write_text("topic write palmgate/+/status\n")
    mosquitto.start(f"allow_anonymous true\nacl_file {mosquitto.folder / 'acl'}")
    replay = spawn("run", "--replay", probes, "--broker", mosquitto.url)
    assert (replay.status(), "Not authorized" in replay.err) == (1, True)


def test_replays_bridge_dies_with_it(spawn, mosquitto, probes):
    mosquitto.start().freeze()  # keeps the replay waiting
    replay = spawn("run", "--replay", probes, "--broker", mosquitto.url)
    (bridge,) = eventually(replay.children)
    replay.popen.kill()
    eventually(lambda: not is_running(bridge))


def test_enrolment_and_removal_reach_a_daemon_whose_broker_is_frozen(enrol, palmgate, spawn, mosquitto, state):
    subscriber = mosquitto.start().subscribe()
    daemon, camera = spawn("run", "--broker", mosquitto.url).says("Ready").says("Connected"), SimulatedCamera()

    def decision():
        before = daemon.out.count("\n")
        assert camera.present(Visit(MEMBER, Modality.IMAGE, 4, hand_frames=2)).wait(60)
        eventually(lambda: daemon.out.count("\n") > before)
        return daemon.out.splitlines()[-1].split("\t")[1]

    with serving(state / "bridge.sock", camera):
        daemon.says("camera is working")
        mosquitto.freeze()
        assert decision() == "deny"
        enrol()
        assert decision() == "accept"
        assert palmgate("remove", "ada").status == 0
        assert decision() == "deny"
        assert daemon.stop() == 0
    mosquitto.thaw()
    eventually(lambda: subscriber.on("status")[-1].payload == b"offline")


def test_missing_camera_is_one_fault_until_the_bridge_comes(enrol, palmgate, spawn, mosquitto):
    enrol()
    subscriber = mosquitto.start().subscribe()
    daemon = spawn("run", "--broker", mosquitto.url).says("No camera")
    health = eventually(lambda: [each for each in subscriber.json("health") if each["camera"] == "fault"])[0]
    assert (health["faults"], health["people"], health["revision"]) == (["no_camera"], 1, 1)
    live = palmgate("enroll", "bo")
    assert (live.status, "no_camera" in live.err) == (1, True)

    bridge = spawn("bridge", "--simulate", "image", "--hand", 1).says("simulated")
    assert decisions(subscriber.json("event", 3)[:3]) == [
        ("fault", "no_camera", None),
        ("fault_cleared", "no_camera", None),
        ("accept", "match", "ada"),
    ]
    assert subscriber.json("health")[-1]["camera"] == "ok"
    for second in (palmgate("run"), palmgate("bridge", "--simulate", "image")):
        assert (second.status, "already using" in second.err) == (2, True)

    bridge.popen.send_signal(signal.SIGSTOP)
    daemon.says("No camera", times=2)
    bridge.popen.send_signal(signal.SIGCONT)
    daemon.says("camera is working", times=2)
    assert bridge.stop() == 0
    daemon.popen.kill()
    eventually(lambda: subscriber.on("status")[-1].payload == b"offline")


def test_bridge_plays_files_as_a_film(enrol, spawn, probes, state):
    enrol()
    (state / "config.toml").write_text('hand_check = "none"')
    daemon = spawn("run").says("Ready")
    spawn("bridge", "--replay", probes)
    daemon.says("played all its files")
    assert daemon.out.count("\taccept\tmatch\tada") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bridge"], "needs one source"),
        (["run", "--roi"], "need --replay"),
        (["run", "--replay", "absent"], "No such file"),
        (["run", "--replay", "."], "no frame file"),
        (["run", "--broker", "localhost"], "mqtt://HOST:PORT"),
        (["enroll", "ada"], "palmgate bridge"),
    ],
)
def test_bad_usage_names_its_cause_and_makes_nothing(palmgate, tmp_path, monkeypatch, state, arguments, cause):
    monkeypatch.chdir(tmp_path)
    result = palmgate(*arguments)
    assert (result.status, cause in result.err, state.exists()) == (2, True, False)


def test_a_deciding_daemon_has_loaded_nothing_that_it_does_not_use(enrol, spawn, mosquitto, state):
    enrol()
    daemon = spawn("run", "--broker", mosquitto.start().url, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    with serving(state / "bridge.sock", camera := SimulatedCamera()):
        daemon.says("Connected").says("camera is working")
        assert camera.present(Visit(MEMBER, Modality.IMAGE, 4, hand_frames=2)).wait(60)
        eventually(lambda: "\taccept\t" in daemon.out)
    imports = (line.rpartition("|")[2] for line in daemon.err.splitlines() if line.startswith("import time:"))
    loaded = {module.strip().partition(".")[0] for module in imports}
    assert "onnxruntime" in loaded
    assert not loaded & {"scipy", "PIL", "pydantic", "rich", "xml", "apprise", "fastapi", "matplotlib", "openpyxl"}


@pytest.mark.parametrize("arguments", [["--broker"], ["--config", "--help", "x"], ["--stat", "x"], ["x", "y"]])
def test_odd_options_are_left_to_the_usual_parser(palmgate, arguments):
    result = palmgate("run", *arguments)
    assert (result.status, "Error:" in result.err) == (2, True)
