import cv2
import numpy as np
import pytest

from edge.recognition.arrays import ROI_SIZE
from edge.recognition.capture import hand_in
from edge.recognition.hand_check.depth import heights_from_depth
from edge.recognition.hand_check.palm_shape import measure
from edge.recognition.locator.placement import place_on_image
from edge.recognition.roi import cut
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Geometry

UNIT, FOCAL_LENGTH = 0.125, 476.007
OPTIONS = ("--depth", "--depth-unit", UNIT, "--focal-length", FOCAL_LENGTH)


@pytest.fixture
def open_hands(real_palms):
    paths = sorted((real_palms / "depth-camera-frames").glob("open_*.png"))
    assert len(paths) == 8
    return paths


def test_the_roi_lies_on_the_palm_in_front_of_the_body(open_hands):
    for path in open_hands:
        frame = read_frame(path, geometry=Geometry(UNIT, None, FOCAL_LENGTH))
        hand = hand_in(frame)
        roi = cut(hand, frame.modality, hand.placements[0])
        nearest = np.quantile(frame.pixels[frame.pixels > 0], 0.001) * UNIT
        centre = cv2.perspectiveTransform(np.full((1, 1, 2), ROI_SIZE / 2), roi.placement)[0, 0]
        to_valleys = np.linalg.norm(hand.key_points - centre, axis=1) * np.median(roi.values) / FOCAL_LENGTH
        assert roi.skin.mean() > 0.98, path.name
        assert np.median(roi.values) - nearest < 100, path.name
        assert 25 < to_valleys.min() <= to_valleys.max() < 70, path.name


def test_every_open_hand_has_the_shape_of_a_palm(open_hands):
    """Under the RoI that a picture with these finger valleys would get."""
    for path in open_hands:
        frame = read_frame(path, geometry=Geometry(UNIT, None, FOCAL_LENGTH))
        hand = hand_in(frame)
        assert measure(heights_from_depth(frame, hand, place_on_image(hand.key_points))).flaw is None, path.name


def test_inspect_and_enroll_say_that_the_sensor_is_too_coarse(palmgate, open_hands, tmp_path):
    assert "advice\ttoo_coarse" in palmgate("inspect", open_hands[0], "--out", tmp_path / "out.png", *OPTIONS).out
    result = palmgate("enroll", "ann", *OPTIONS, *open_hands)
    assert (result.status, result.err.count("too_coarse"), palmgate("list").out) == (1, len(open_hands), "")
