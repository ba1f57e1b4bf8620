from dataclasses import replace

import numpy as np
import pytest

from edge.core.reasons import Advice, Fault
from edge.recognition.capture import acquire
from edge.recognition.matching.fixed_pattern import FEWEST_PALMS, FixedPattern, estimate_patterns, palm_details
from firmware_bridge.frame import Modality
from tests import hands
from tests.recognition.rois import noise, palm, roi, samples

CROWD = range(FEWEST_PALMS + 2)
STRANGERS = range(30, 36)


def ripple(shape):
    y, x = np.indices(shape)
    return np.sqrt(2) * np.sin((x + 0.3 * y) / 1.6)


def bent_ripple(shape):
    return np.sqrt(2) * np.sin(np.indices(shape)[1] / 1.7 + 3 * noise(20, shape))


def columns(shape):
    return np.broadcast_to(np.random.default_rng(0).normal(size=shape[1]), shape)


def dirt(shape):
    return noise(1.5, shape)


def corner_dirt(shape):
    return 2 * dirt(shape) * (np.indices(shape).sum(axis=0) < shape[0])


def spoilt(frame, strength, pattern=dirt):
    """The frame through a dirty window, or from a depth sensor with a fixed error in millimetres."""
    error = strength * pattern(frame.pixels.shape)
    if frame.geometry:
        pixels = np.where(frame.pixels > 0, frame.pixels + error / frame.geometry.depth_unit, 0)
    else:
        pixels = np.clip(frame.pixels * (1 + error), 0, 255)
    return replace(frame, pixels=pixels.astype(frame.pixels.dtype))


@pytest.mark.parametrize("modality", Modality)
@pytest.mark.parametrize("pattern", [dirt, corner_dirt, ripple, bent_ripple, columns])
@pytest.mark.parametrize("strength", [0.04, 0.1, 0.3])
def test_no_pattern_lets_a_stranger_in_as_the_only_member(door, modality, pattern, strength):
    frames = [spoilt(frame, strength, pattern) for frame in samples(0, modality)]
    if (pattern, strength, modality) == (columns, 0.3, Modality.DEPTH):
        assert {door.present(frame).reason for frame in frames} == {Advice.TOO_NOISY}
        return
    door.enrol(ann=frames)
    assert door.gallery.count(modality) == 1
    for hand in STRANGERS:
        assert door.present(spoilt(roi(palm(hand, modality=modality), modality), strength, pattern)).person is None


@pytest.mark.parametrize("modality", Modality)
def test_no_pattern_lets_a_stranger_in_from_whole_frames(door, modality):
    door.enrol(ann=[spoilt(hands.frame(0, pose, modality), 0.12) for pose in hands.ENROL_POSES])
    assert door.gallery.count(modality) == 1
    assert {door.present(spoilt(hands.frame(hand, 0, modality), 0.12)).person for hand in STRANGERS} == {None}


@pytest.mark.parametrize("period", [24, 32])
@pytest.mark.parametrize("strength", [0.08, 0.14])
def test_a_mesh_lets_no_stranger_in_who_holds_the_hand_a_period_away(door, period, strength):
    def mesh(shape):
        return np.tile(noise(1.5, (period, period)), (40, 40))[: shape[0], : shape[1]]

    door.enrol(ann=[spoilt(hands.frame(0, pose, Modality.IMAGE), strength, mesh) for pose in hands.ENROL_POSES])
    assert door.gallery.count(Modality.IMAGE) == 1
    for frame in (hands.frame(hand, 0, Modality.IMAGE) for hand in STRANGERS):
        for shift in (-period, period):
            moved = replace(frame, pixels=np.roll(frame.pixels, shift, axis=1))
            assert door.present(spoilt(moved, strength, mesh)).person is None


@pytest.mark.parametrize("stray", range(3))
@pytest.mark.parametrize("strength", [0.04, 0.1])
def test_dirt_does_not_carry_a_strangers_sample_into_a_palm(door, stray, strength):
    frames = samples(0)
    frames[stray] = roi(palm(1, 0))
    door.enrol(ann=[spoilt(frame, strength) for frame in frames])
    assert (door.present(roi(palm(0))).person, door.present(roi(palm(1))).person) == ("ann", None)


def test_dirt_does_not_let_a_palm_in_under_a_second_name(door):
    first, *others = (spoilt(frame, 0.2) for frame in samples(0))
    _, second = door.enrol(ann=[first], alias=others)
    assert second.refusal.reason is Fault.FIXED_PATTERN


@pytest.mark.parametrize("strength", [0.02, 0.1, 0.2])
def test_two_hands_with_little_contrast_are_not_one_picture_behind_dirt(door, strength):
    def washed_out(hand):
        return spoilt(roi(140 + 0.15 * (palm(hand) - palm(hand).mean())), strength)

    door.enrol(ann=[washed_out(0)])
    assert door.gallery.count(Modality.IMAGE) == 1
    assert {door.present(washed_out(hand)).person for hand in STRANGERS} == {None}


def test_a_denial_names_the_pattern(door):
    door.enrol(ann=[spoilt(frame, 0.1) for frame in samples(0)])
    assert door.present(spoilt(roi(palm(1)), 0.1)).reason is Fault.FIXED_PATTERN


@pytest.mark.parametrize("modality", Modality)
def test_a_bulk_enrolment_removes_the_pattern_and_survives_its_cleaning(door, modality):
    door.enrol(**{f"p{hand}": [spoilt(roi(palm(hand, 0, modality), modality), 0.12)] for hand in CROWD})
    for strength in (0.12, 0):
        for hand in (0, 1, 2, *STRANGERS):
            verdict = door.present(spoilt(roi(palm(hand, modality=modality), modality), strength))
            assert verdict.person == (f"p{hand}" if hand in CROWD else None)


def test_dirt_that_comes_after_a_bulk_enrolment_lets_no_stranger_in(door):
    door.enrol(**{f"p{hand}": [roi(palm(hand, 0))] for hand in CROWD})
    door.enrol(late=[spoilt(frame, 0.1) for frame in samples(29)])
    assert {door.present(spoilt(roi(palm(hand)), 0.1)).person for hand in STRANGERS} == {None}


def test_a_pattern_is_kept_only_if_it_is_there_and_averages_enough_palms():
    def estimate(count, strength):
        return estimate_patterns(
            palm_details([acquire(spoilt(roi(palm(hand, 0)), strength))])[0] for hand in range(count)
        )

    assert estimate(FEWEST_PALMS, 0) == estimate(FEWEST_PALMS - 1, 0.1) == {}
    (pattern,) = estimate(FEWEST_PALMS, 0.1).values()
    stored = FixedPattern.from_bytes(pattern.to_bytes())
    assert np.corrcoef(stored.detail.ravel(), dirt((128, 128)).ravel())[0, 1] > 0.9


def test_a_repeated_picture_is_not_a_pattern():
    assert estimate_patterns(palm_details([acquire(roi(palm(0)))]) * len(CROWD)) == {}
