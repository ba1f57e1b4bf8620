from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.recognition.capture import acquire
from edge.recognition.matching import cascade
from edge.recognition.matching.combining import combined
from edge.recognition.matching.probe import Probe
from firmware_bridge.companions import ShapeSource
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator import SimulatedHand
from tests import hands
from tests.recognition.rois import RATE, noise


def film(pixels, count=7, grain=22, window=1):
    """A hand that drifts behind a window, with fresh noise in each frame."""
    random = np.random.default_rng(0)
    for number in range(count):
        move = np.array([[1, 0, 4 * np.sin(number)], [0, 1, 4 * np.cos(0.7 * number) - 4]])
        moved = cv2.warpAffine(pixels, move, pixels.shape[::-1], borderMode=cv2.BORDER_REPLICATE) * window
        yield Frame(np.clip(moved + random.normal(0, grain, moved.shape) * (moved > 50), 0, 255).astype(np.uint8))


def picture(hand, pose=hands.PROBE_POSE):
    return hands.frame(hand, pose, Modality.IMAGE).pixels


def test_noisy_frames_together_show_more_than_one():
    tried, *others = map(acquire, film(picture(0)))
    template, together = Probe(hands.capture(0, 0), None).template(), combined(replace(tried, neighbours=others))
    alone, both = (Probe(each, None).compare([template], 1).score for each in (tried, together))
    assert tried.is_grainy
    assert not hands.capture(0).is_grainy
    assert both > alone + 0.05


@pytest.mark.parametrize("other", range(1, 5))
def test_another_hands_frames_are_left_out(other):
    (tried,) = map(acquire, film(picture(0), 1))
    assert combined(replace(tried, neighbours=[*map(acquire, film(picture(other), 3))])) is None


def test_a_frame_that_fails_the_hand_check_is_left_out():
    hand = SimulatedHand(0).frame(Modality.IMAGE, 3, shape=ShapeSource.DEPTH)
    flat = replace(hand.depth, pixels=np.where(hand.depth.pixels, hand.depth.pixels.max(), 0).astype(np.uint16))
    tried = acquire(hand)
    assert combined(replace(tried, neighbours=[acquire(hand)])) is not None
    assert combined(replace(tried, neighbours=[acquire(replace(hand, depth=flat))])) is None


@pytest.mark.parametrize("strength", [0.04, 0.1])
def test_dirt_that_the_alignment_has_moved_lets_no_stranger_in(door, strength):
    window = 1 + strength * noise(1.5, picture(0).shape)
    door.enrol(ann=list(film(picture(0, 0), 1, 0, window)))
    assert door.gallery.count(Modality.IMAGE) == 1
    for hand in range(1, 5):
        still, _, tried = map(acquire, film(picture(hand, 0), 3, 10, window))
        assert cascade.identify(replace(tried, neighbours=[still] * 6), door.gallery, RATE).person is None
