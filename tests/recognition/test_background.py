"""The background model spares an empty scene the search, and never hides a hand."""

import cv2
import numpy as np
import pytest

from edge.core.reasons import REASONS, Advice, Fault
from edge.door.presence import LEAVING_SECONDS
from edge.door.presentation import PATIENCE_SECONDS
from edge.recognition.background import SCENERY_SECONDS, SETTLING_SECONDS, Background
from firmware_bridge.frame import Frame, Geometry, Modality
from firmware_bridge.simulator import SimulatedHand, empty_scene
from palmgate_models.training.clutter import random_clutter

PERIOD = 1 / 15
LOBBY = cv2.resize(random_clutter(np.random.default_rng(3)), (640, 480)) * np.float32(0.6)
NOISE = np.random.default_rng(0).normal(0, 3, (520, 640)).astype(np.float32)


def lobby(moment=0, light=1.0):
    return Frame((LOBBY * light + NOISE[moment % 40 :][:480]).clip(0, 255).astype(np.uint8))


def with_hand(frame, side=480):
    hand = cv2.resize(SimulatedHand(0).frame(Modality.IMAGE, 0).pixels, (side * 4 // 3, side))
    pixels = frame.pixels.copy()
    np.copyto(pixels[:side, : side * 4 // 3], hand, where=hand > 50)
    return Frame(pixels)


class Watch:
    """Feeds frames as the camera does, and counts those that had to be searched."""

    def __init__(self):
        self.background, self.now = Background(), 0.0

    def searched(self, frames, advice=Advice.NO_HAND):
        count = 0
        for frame in frames:
            self.now += PERIOD
            if not self.background.is_all_of(frame, self.now):
                self.background.learn(frame, self.now, advice)
                count += 1
        return count


@pytest.fixture
def watch():
    watch = Watch()
    assert 9 <= watch.searched(map(lobby, range(30))) <= 11
    return watch


@pytest.mark.parametrize("modality", Modality)
def test_plain_empty_scene_is_learned_and_a_hand_is_not_it(modality):
    watch = Watch()
    watch.searched(empty_scene(modality, seed) for seed in range(12))
    assert watch.searched(empty_scene(modality, seed) for seed in range(12, 30)) == 0
    assert watch.searched([SimulatedHand(1).frame(modality, 0)], advice=None) == 1


@pytest.mark.parametrize("side", [480, 120])
def test_near_or_far_hand_in_a_cluttered_scene_is_searched(watch, side):
    assert watch.searched([with_hand(lobby(), side)], advice=None) == 1


def test_change_of_exposure_is_no_visitor(watch):
    assert watch.searched([lobby(1, 1.06), lobby(2, 0.94)]) == 0


def test_slow_uneven_change_of_light_is_followed(watch):
    slope = np.linspace(-0.15, 0.25, 640, dtype=np.float32)
    assert watch.searched(lobby(step, 1 + slope * step / 1000) for step in range(1000)) == 0


def test_changed_scenery_is_learned_again(watch):
    moved = Frame(lobby().pixels[::-1].copy())
    assert 9 <= watch.searched([moved] * 30) <= 11


@pytest.mark.parametrize("from_the_start", [False, True])
def test_hand_that_waits_motionless_is_never_learned(watch, from_the_start):
    watch = Watch() if from_the_start else watch
    assert watch.searched([with_hand(lobby())] * 600, advice=None) == 600
    assert watch.searched(map(lobby, range(30))) <= (11 if from_the_start else 0)


def test_waiting_hand_that_the_locator_loses_now_and_then_is_never_learned(watch):
    hand = with_hand(lobby())
    for _ in range(10):
        assert watch.searched([hand] * 8) + watch.searched([hand], advice=None) == 9


def test_nothing_is_learned_before_the_door_has_seen_the_hand_leave():
    assert SETTLING_SECONDS > 2 * LEAVING_SECONDS
    assert SCENERY_SECONDS > PATIENCE_SECONDS


def test_object_that_draws_advice_now_and_then_is_learned_and_its_advice_explained(watch):
    thing = with_hand(lobby())
    for _ in range(20):
        watch.searched([thing] * 3, Advice.TOO_FAR)
        watch.searched([thing] * 4)
    assert watch.searched([thing] * 30, Advice.TOO_FAR) == 0
    assert list(filter(watch.background.explains, REASONS.values())) == [Advice.TOO_FAR]
    watch.searched([with_hand(thing, 240)], advice=None)
    assert not watch.background.explains(Advice.TOO_FAR)
    watch.searched(map(lobby, range(30)))
    assert not watch.background.explains(Advice.TOO_FAR)


def test_scene_on_which_recognition_fails_is_never_learned(watch):
    assert watch.searched([with_hand(lobby())] * 120, Fault.ERROR) == 120


def test_depth_hand_just_above_a_plate_is_searched():
    plate = np.full((480, 640), 400, np.float32)
    plate[:40], plate[100, :5] = np.nan, (np.inf, -np.inf, -1, 0, 1e30)
    watch, geometry = Watch(), Geometry(1.0, focal_length=600.0)
    assert watch.searched([Frame(plate, geometry)] * 30) <= 11
    hand = SimulatedHand(1).frame(Modality.DEPTH, 0).pixels > 0
    assert watch.searched([Frame(plate - np.float32(12) * hand, geometry)], advice=None) == 1


def test_frame_of_another_format_is_searched(watch):
    colour = Frame(np.dstack([lobby().pixels] * 3))
    assert watch.searched([colour, empty_scene(Modality.DEPTH, 0)]) == 2


def test_noise_around_black_is_no_change():
    frames = [Frame((NOISE[moment:][:480] / 2 + 0.5).clip(0).astype(np.uint8)) for moment in range(30)]
    assert Watch().searched(frames) <= 11


def test_the_largest_change_is_in_a_thing_that_fills_most_of_the_frame():
    watch, pixels = Watch(), np.zeros((480, 640), np.uint8)
    watch.searched([Frame(pixels.copy())] * 12)
    pixels[:, 220:] = 255
    left, top, width, height = watch.background.largest_change(Frame(pixels))
    assert pixels[top : top + height, left : left + width].all()
