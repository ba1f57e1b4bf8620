import itertools
import time

import cv2
import numpy as np
import pytest

from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit, empty_scene


def skin(frame):
    return frame.pixels > (45 if frame.modality is Modality.IMAGE else 0)


def lines(frame):
    """The fine detail of the palm's side of the frame."""
    pixels = frame.pixels.astype(np.float32)
    detail = cv2.GaussianBlur(pixels, (0, 0), 1) - cv2.GaussianBlur(pixels, (0, 0), 3)
    return detail * cv2.erode(skin(frame).astype(np.uint8), np.ones((19, 19), np.uint8))


def likeness(one, other):
    """The best correlation of a patch of one palm anywhere on the other, over small turns."""
    patch = lines(one)[200:280, 350:430]
    turned = (
        cv2.warpAffine(lines(other), cv2.getRotationMatrix2D((390, 240), degrees, 1), (640, 480))[140:340, 290:490]
        for degrees in range(-18, 19, 3)
    )
    return max(cv2.matchTemplate(palm, patch, cv2.TM_CCOEFF_NORMED).max() for palm in turned)


@pytest.mark.parametrize("modality", Modality)
def test_seeds_decide_the_frame(modality):
    frame = SimulatedHand(3).frame(modality, 1)
    assert (frame.modality, frame.pixels.shape) == (modality, (480, 640))
    np.testing.assert_array_equal(frame.pixels, SimulatedHand(3).frame(modality, 1).pixels)
    tremor, other_pose = SimulatedHand(3).frame(modality, 1, moment=1), SimulatedHand(3).frame(modality, 2)
    assert 0 < np.mean(skin(frame) != skin(tremor)) < 0.02 < np.mean(skin(frame) != skin(other_pose))


def test_a_palm_is_like_itself_in_another_pose_and_unlike_others():
    hands = [SimulatedHand(seed) for seed in (0, 2, 4)]
    for one, other in itertools.product(hands, hands):
        score = likeness(one.frame(Modality.IMAGE, 0), other.frame(Modality.IMAGE, 1))
        assert score > 0.45 if one == other else score < 0.3


@pytest.mark.parametrize("seed", range(4))
def test_a_hand_has_four_valleys_and_a_life_sized_palm(seed):
    frame = SimulatedHand(seed).frame(Modality.DEPTH, seed)
    contour = max(cv2.findContours(skin(frame).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    pitch = np.median(frame.pixels[skin(frame)]) * frame.geometry.depth_unit / frame.geometry.focal_length
    defects = cv2.convexityDefects(contour, cv2.convexHull(contour, returnPoints=False)).reshape(-1, 4)
    assert np.sum(defects[:, 3] / 256 * pitch > 25) == 4
    filled = cv2.drawContours(np.zeros((480, 640), np.uint8), [contour], 0, 1, -1)
    assert 80 < 2 * cv2.distanceTransform(filled, cv2.DIST_L2, 5).max() * pitch < 98
    assert 0 < 1 - skin(frame).sum() / filled.sum() < 0.01


@pytest.mark.parametrize("modality", Modality)
def test_an_empty_scene_has_no_hand_and_is_never_frozen(modality):
    one, other = empty_scene(modality, 0), empty_scene(modality, 1)
    assert one.modality is modality
    assert skin(one).mean() < 0.001
    assert (one.pixels != other.pixels).any()


def test_the_camera_plays_presented_visits_then_its_script_then_an_empty_scene():
    scripted = Visit(SimulatedHand(0), Modality.DEPTH, 0, hand_frames=1, empty_frames=1)
    camera = SimulatedCamera(script=[scripted], frame_rate=1000)
    over = camera.present(Visit(SimulatedHand(1), Modality.IMAGE, 0, hand_frames=2, empty_frames=1))
    frames = [camera.read() for _ in range(4)]
    assert not over.is_set()
    frames += [camera.read() for _ in range(5)]
    assert over.is_set()
    assert "".join(f.modality[0] if skin(f).mean() > 0.1 else "." for f in frames) == ".ii..d..."
    assert frames[-1].modality is Modality.DEPTH
    assert all(a.sequence < b.sequence for a, b in itertools.pairwise(frames))


def test_the_camera_never_runs_ahead_of_its_frame_rate():
    started = time.monotonic_ns()
    camera = SimulatedCamera(frame_rate=20)
    assert [camera.read() for _ in range(4)][-1].captured_ns - started >= 200_000_000
