import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import palmgate
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand
from tests.processes import PALMGATE

PROJECT = Path(__file__).parents[2]
HOST = """
import logging, signal, sys, threading, warnings
def settings():
    levels = {name: each.level for name, each in logging.root.manager.loggerDict.items() if getattr(each, "level", 0)}
    signals = list(map(signal.getsignal, (2, 15)))
    return levels, logging.root.handlers[:], logging.root.level, signals, cv2.getNumThreads()
import palmgate
assert "numpy" not in sys.modules
import cv2, models
before = settings()
{examples}
assert settings() == before
assert models.IS_THEIRS and "installed" in palmgate.__file__ and "installed" in sys.modules["palmgate_models"].__file__
"""


def picture(hand, pose):
    return SimulatedHand(hand).frame(Modality.IMAGE, pose).pixels


def as_depth(frame):
    return palmgate.Depth(frame.pixels, frame.geometry.depth_unit, frame.geometry.focal_length)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_guide_runs_outside_the_checkout_beside_a_models_package(tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    alone = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *alone, "--wheel-dir", tmp_path, PROJECT], check=True)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "--git-dir", tmp_path / "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.run([*git, "init", "--quiet", "--bare"], check=True)
        subprocess.run([*git, "--work-tree", PROJECT, "add", "--all"], check=True)
        subprocess.run([*git, "--work-tree", PROJECT, "commit", "--quiet", "--message", "As it stands"], check=True)
        package = f"git+{(tmp_path / 'repository').as_uri()}"
    subprocess.run([*pip, "install", *alone, "--target", tmp_path / "installed", package], check=True)
    assert not (tmp_path / "installed/models").exists()

    (tmp_path / "models").mkdir()
    (tmp_path / "models/__init__.py").write_text("IS_THEIRS = True")
    for pose, name in enumerate(("first", "second", "third", "visitor")):
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture(1, pose))
    cv2.imwrite(str(tmp_path / "stranger.png"), picture(2, 0))
    np.save(tmp_path / "visitor.depth.npy", SimulatedHand(1).frame(Modality.DEPTH, 3).pixels)
    examples = "".join(re.findall(r"```python\n(.*?)```", (PROJECT / "docs/library.md").read_text(), re.DOTALL))
    path = f"{tmp_path / 'installed'}:{Path(np.__file__).parents[1]}:{sysconfig.get_path('purelib')}"
    script = [sys.executable, "-S", "-c", HOST.replace("{examples}", examples)]
    done = subprocess.run(script, cwd=tmp_path, env={"PYTHONPATH": path}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_folder_is_the_commands_own_and_its_rules_hold(tmp_path):
    with palmgate.Gallery(tmp_path / "state") as gallery:
        enrolled = gallery.enroll("ada", [picture(1, 0), np.zeros((480, 640), np.uint8), picture(1, 1)], name="Ada")
        assert (enrolled.samples, list(enrolled.refused)) == (2, [1])
        subprocess.run([PALMGATE, "suspend", "ada", "--state", tmp_path / "state"], check=True)
        found = gallery.identify(picture(1, 3))
        assert (found.person, found.reason) == (None, "suspended")


def test_a_gallery_in_memory_serves_threads_and_every_kind_of_array():
    grey = picture(1, 3)
    kinds = [grey, grey[..., None], np.dstack([grey] * 3), np.dstack([grey] * 4), grey.astype(np.uint16) << 4]
    kinds += [np.asfortranarray(grey), palmgate.extract_roi(grey), picture(2, 3), picture(3, 3)]
    with palmgate.Gallery() as gallery, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda hand: gallery.enroll(f"p{hand}", [picture(hand, pose) for pose in range(3)]), (1, 2)))
        alone = list(map(gallery.identify, kinds))
        assert [each.person for each in alone] == [*["p1"] * 7, "p2", None]
        assert list(pool.map(gallery.identify, kinds * 4)) == alone * 4
        with pytest.raises(palmgate.Refusal, match="someone else"):
            gallery.enroll("p3", grey)
        gallery.remove("p1")
        assert (gallery.people(), gallery.identify(grey).person) == (["p2"], None)
        with pytest.raises(palmgate.NoSuchPerson):
            gallery.remove("p1")


def test_depth_is_matched_and_a_flat_copy_is_refused():
    depths = {
        (hand, pose): as_depth(SimulatedHand(hand).frame(Modality.DEPTH, pose)) for hand in (1, 2) for pose in (0, 1)
    }
    assert [palmgate.compare(depths[1, 0], depths[hand, 1]).match for hand in (1, 2)] == [True, False]
    method = palmgate.FusionCr().fit([depths[1, 0], depths[2, 0]], [1, 2])
    assert list(method.predict([depths[2, 1], palmgate.extract_roi(depths[1, 1])])) == [2, 1]

    paired = SimulatedHand(1).paired(3)
    flat = palmgate.Depth(np.full(paired.depth.pixels.shape, 180.0), focal_length=paired.depth.geometry.focal_length)
    verdicts = [
        palmgate.compare(picture(1, 0), palmgate.Picture(paired.pixels, each))
        for each in (as_depth(paired.depth), flat)
    ]
    assert [each.reason for each in verdicts] == ["match", "not_a_hand"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "OpenCV gives None"),
        ("missing.png", "missing.png: the file does not exist"),
        (np.zeros((200, 200)), "uint8 or uint16"),
        (np.zeros(9, np.uint8), "uint8 or uint16"),
        (np.zeros((0, 0), np.uint16), "too small"),
        (palmgate.Depth(np.zeros((200, 200))), "pixel pitch or a focal length"),
    ],
)
def test_a_bad_picture_names_the_cause(bad, cause):
    with palmgate.Gallery() as gallery, pytest.raises(palmgate.BadPicture, match=cause):
        gallery.identify(bad)
