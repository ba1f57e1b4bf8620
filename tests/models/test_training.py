"""The renderer that the locator's networks learn from. Training itself needs PyTorch, and is not run here."""

from contextlib import suppress
from importlib.resources import files

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.recognition.locator.backdrop import candidates
from edge.recognition.locator.search import search
from edge.recognition.locator.tracing import Pose
from palmgate_models.locator import NEAR_SCOUT, SCOUT, TRACER, VIEW_SHAPE
from palmgate_models.training.near_scenes import NearPictureGenerator
from palmgate_models.training.scenes import SCOUT_SHAPE, PictureGenerator, pose_of
from palmgate_models.training.sprites import random_sprite


def test_scout_and_tracer_together_are_under_two_megabytes():
    assert sum(len(files("models").joinpath(f"{net.name}.onnx").read_bytes()) for net in (SCOUT, TRACER)) < 2e6


def test_near_scout_is_under_half_a_megabyte():
    assert len(files("models").joinpath(f"{NEAR_SCOUT.name}.onnx").read_bytes()) < 5e5


def test_shipped_near_scout_tells_new_scenes_with_a_near_hand_from_the_others():
    generator = NearPictureGenerator(np.random.default_rng(1), 20, 10)
    scenes = [generator.near() for _ in range(100)]
    odds = NEAR_SCOUT.read(np.stack([scene.picture for scene in scenes])).odds.max(axis=(1, 2))
    assert np.mean((odds > 1) == [bool(scene.hands) for scene in scenes]) > 0.9


def test_one_seed_gives_the_same_scenes():
    def scenes():
        generator = PictureGenerator(np.random.default_rng(1), 3, 3)
        generator.find_hard_negatives()
        return [render() for render in (generator.wide, generator.close) for _ in range(20)]

    for one, other in zip(scenes(), scenes(), strict=True):
        assert one.picture.shape in (SCOUT_SHAPE, VIEW_SHAPE)
        assert np.array_equal(one.picture, other.picture)
        assert one.hands == other.hands


def test_labels_are_the_poses_that_the_silhouette_gives():
    rng, errors = np.random.default_rng(1), []
    for sprite in (random_sprite(rng) for _ in range(40)):
        with suppress(Refusal):
            best = search(candidates(cv2.copyMakeBorder(sprite.layers[..., 0], 0, 0, 0, 200, cv2.BORDER_CONSTANT)))[0]
            (middle, span), found = pose_of(sprite.landmarks, sprite.splay), Pose.of(best.valleys)
            errors.append([(found.middle - middle) / span, np.log(found.span / span)])
    assert len(errors) > 30
    assert np.abs(np.median(np.array(errors).view(float), axis=0)).max() < 0.03


def test_shipped_tracer_finds_the_labels_of_new_scenes():
    generator = PictureGenerator(np.random.default_rng(1), 20, 10)
    scenes = [scene for scene in (generator.close() for _ in range(60)) if scene.hands]
    reading = TRACER.read(np.stack([scene.picture for scene in scenes]))
    cells = reading.odds.reshape(len(scenes), -1).argmax(axis=1)
    errors = [
        Pose(*scene.hands[0]).distance(Pose(middles.flat[cell], spans.flat[cell]))
        for scene, middles, spans, cell in zip(scenes, reading.middles, reading.spans, cells, strict=True)
    ]
    assert np.median(errors) < 0.07
    assert np.mean((reading.skin > 0) == np.stack([scene.skin[::2, ::2] > 0.5 for scene in scenes])) > 0.9
