"""The networks on the simulator's hands, which they were not trained on, before clutter from seeds they never saw."""

import cv2
import numpy as np
import pytest

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.diagnostics.bench.population import in_clutter
from edge.recognition.capture import acquire
from edge.recognition.locator.find import find_hand
from edge.recognition.locator.tracing import Pose
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.threshold import threshold
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator import SimulatedHand, empty_scene
from palmgate_models import locator
from palmgate_models.training.clutter import random_clutter


def clutter(seed, shape=(480, 640)):
    return cv2.resize(random_clutter(np.random.default_rng([7, seed])), shape[::-1], interpolation=cv2.INTER_CUBIC)


def pasted(pixels, seed, darkest=45):
    return np.where(pixels > darkest, pixels, clutter(seed, pixels.shape))


def photo(seed, pose=0):
    return SimulatedHand(seed).frame(Modality.IMAGE, pose).pixels


def pose(pixels):
    return Pose.of(find_hand(Frame(pixels)).key_points)


@pytest.fixture
def runs(monkeypatch):
    """The names of the networks that have run."""
    names, run = [], locator.run
    monkeypatch.setattr(locator, "run", lambda name, **inputs: names.append(name) or run(name, **inputs))
    return names


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (65, 0.4), (130, 0.7), (200, 1.1), (270, 0.55), (320, 0.85)])
def test_both_locators_give_the_same_roi(angle, scale, runs):
    warp = cv2.getRotationMatrix2D((320, 240), angle, scale)
    warp[:, 2] += (0, 80)
    plain = cv2.warpAffine(photo(angle % 3), warp, (640, 640), borderValue=18)
    assert pose(plain).distance(pose(pasted(plain, angle))) < 0.12
    assert locator.SCOUT.name in runs


@pytest.mark.parametrize("seed", range(3))
def test_palm_enrolled_before_a_plain_backdrop_is_known_in_clutter_and_a_stranger_is_not(seed):
    template, needed = Probe(acquire(Frame(photo(seed))), None).template(), threshold(1e-5, 1)

    def score(person):
        probe = Probe(acquire(Frame(pasted(photo(person, 1), seed))), None)
        return probe.compare([template], needed).score

    assert score(seed + 2) < needed < score(seed)


@pytest.mark.parametrize("seed", range(4))
def test_silhouette_that_has_taken_in_its_whole_backdrop_is_not_trusted(seed):
    plain = photo(seed, 3)
    assert pose(plain).distance(pose(in_clutter(Frame(plain)).pixels)) < 0.15


def test_clutter_is_not_taken_for_skin():
    plain = photo(0)
    skin = find_hand(Frame(pasted(plain, 1))).skin
    assert (plain[skin] < 45).mean() < 0.02


@pytest.mark.parametrize("seed", range(12))
def test_clutter_alone_has_no_hand(seed):
    with pytest.raises(Refusal) as raised:
        find_hand(Frame(clutter(seed)))
    assert raised.value.reason is Advice.NO_HAND


@pytest.mark.parametrize(("pixels", "reason"), [(photo(0) // 26, Advice.TOO_DARK), (clutter(0) // 26, Advice.NO_HAND)])
def test_nearly_black_frame_draws_advice_only_if_it_has_a_hand(pixels, reason):
    with pytest.raises(Refusal) as raised:
        find_hand(Frame(pixels))
    assert raised.value.reason is reason


def test_hand_before_a_plain_backdrop_runs_no_network(runs):
    for seed in range(3):
        find_hand(Frame(photo(seed)))
    assert runs == []


def test_featureless_frame_runs_no_network(runs):
    with pytest.raises(Refusal):
        find_hand(empty_scene(Modality.IMAGE, 0))
    assert runs == []


def test_real_hand_keeps_its_roi_in_clutter(real_palms):
    paths = sorted((real_palms / "free-pose-hand").glob("*_2_01.*"))
    assert paths
    for seed, path in enumerate(paths):
        plain = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        darkest = 0.8 * cv2.threshold(plain, 0, 1, cv2.THRESH_OTSU)[0]
        assert pose(plain).distance(pose(pasted(plain, seed, darkest))) < 0.15
