from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from edge.core.reasons import Matching
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.gallery.own_palms import OwnPalms
from edge.recognition.capture import acquire
from edge.recognition.hand_check.check import check_hand
from edge.recognition.hand_check.height_map import ALONG_MM, Flaw, HeightMap, onto
from edge.recognition.hand_check.palm_shape import measure
from edge.recognition.matching.cascade import identify
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.companions import ShapeSource
from firmware_bridge.frame import Frame, LampLayout, Modality
from firmware_bridge.simulator import Sheet, SimulatedHand

ADA, BEN, STRANGER = map(SimulatedHand, (0, 1, 2))
RATE = 1e-4
X, Y = np.meshgrid(ALONG_MM, ALONG_MM)
PALM = sum(
    height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * width**2))
    for height, x, y, width in ((-3, 0, -3, 14), (3, 22, 18, 12), (2, -22, 15, 10))
)
each_source = pytest.mark.parametrize("source", ShapeSource)


@pytest.fixture
def gallery(tmp_path):
    with Store.open(StateFolder(tmp_path / "state")) as store:
        yield Gallery(store)


@cache
def shown(hand, source, pose=3):
    return hand.frame(Modality.IMAGE, pose, shape=source)


def enrol(gallery, person, *frames):
    return Enroller(gallery, RATE).enrol(Candidate(person, {str(n): acquire(each) for n, each in enumerate(frames)}))


def verdict(gallery, frame):
    found = identify(acquire(frame), gallery, RATE)
    return found.reason, found.person, found.pictured


def flaw(frame):
    return check_hand(acquire(frame)).flaw


def with_lamps(frame, change):
    """`change` takes the three lit frames and the dark one."""
    *lit, dark = change([*frame.lamps.lit, frame.lamps.dark])
    return replace(frame, lamps=replace(frame.lamps, lit=tuple(lit), dark=dark))


def with_depth(frame, pixels):
    return replace(frame, depth=replace(frame.depth, pixels=pixels))


def moved(pixels, x, y, degrees=0):
    matrix = cv2.getRotationMatrix2D((320, 240), degrees, 1) + np.array([[0, 0, x], [0, 0, y]])
    return cv2.warpAffine(pixels, matrix, pixels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


@each_source
def test_a_hand_is_admitted_and_its_photographs_are_not(gallery, source):
    enrol(gallery, "ada", shown(ADA, source, 1), shown(ADA, source, 2))
    assert verdict(gallery, shown(ADA, source)) == (Matching.MATCH, "ada", None)
    for sheet in Sheet:
        assert verdict(gallery, shown(ADA.printed(sheet), source)) == (Matching.NOT_A_HAND, None, "ada"), sheet
    assert verdict(gallery, shown(STRANGER.printed(), source)) == (Matching.UNKNOWN_PALM, None, None)
    assert verdict(gallery, shown(ADA.printed(), None)) == (Matching.MATCH, "ada", None)


@each_source
def test_a_photograph_is_not_enrolled(gallery, source):
    assert enrol(gallery, "ada", shown(ADA.printed(), source)).refusal.reason is Matching.NOT_A_HAND
    outcome = enrol(gallery, "ada", shown(ADA, source), shown(ADA.printed(), source, 1))
    assert (outcome.samples, outcome.refused["1"].reason) == (1, Matching.NOT_A_HAND)


@each_source
@pytest.mark.parametrize("cupping", [0.6, 1.6])
def test_flatter_and_deeper_palms_pass(source, cupping):
    assert [flaw(shown(SimulatedHand(seed, cupping), source)) for seed in (4, 5)] == [None, None]


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        (PALM, None),
        (0.4 * X + X**2 / 200, Flaw.SHEET),
        (-(X**2 + Y**2) / 200, Flaw.NO_HOLLOW),
        (0.1 * (np.abs(X - 3) + np.abs(Y + 8) - np.abs(X + Y - 20) / 2 + np.abs(X - Y) / 3), Flaw.FOLDED),
        (np.where(np.hypot(X + 10, Y) < 25, 4, PALM), Flaw.EDGE),
    ],
    ids=["palm", "bent", "ball", "crumpled", "card on a hand"],
)
def test_only_a_palms_shape_passes(heights, expected):
    noise = np.random.default_rng(0).normal(0, 0.15, X.shape)
    assert measure(HeightMap(heights + noise, np.ones(X.shape, bool))).flaw is expected


def test_a_noisy_sensor_does_not_make_a_sheet_a_palm():
    random = np.random.default_rng(0)
    for noise in np.linspace(0, 1.5, 60):
        grain = cv2.GaussianBlur(random.normal(size=X.shape), (0, 0), 0.7)
        assert measure(HeightMap(X**2 / 200 + noise * grain / grain.std(), np.ones(X.shape, bool))).flaw


def test_depth_that_is_missing_under_the_palm_is_a_denial():
    frame = shown(ADA, ShapeSource.DEPTH)
    half = frame.depth.pixels.copy()
    half[:, :95] = 0
    assert flaw(with_depth(frame, half)) is flaw(with_depth(frame, 0 * half)) is Flaw.NO_READINGS
    assert flaw(with_depth(frame, np.full(half.shape, np.nan, np.float32))) is Flaw.NO_READINGS
    assert flaw(with_depth(frame, frame.depth.pixels // 4)) is Flaw.WRONG_SIZE


def test_depth_that_resolves_creases_must_be_the_same_persons(gallery):
    for person, hand in (("ada", ADA), ("ben", BEN)):
        assert enrol(gallery, person, *(hand.paired(pose, coarseness=1) for pose in (1, 2))).refusal is None
    assert [gallery.count(modality) for modality in Modality] == [2, 2]
    own = ADA.paired(3, coarseness=1)
    assert verdict(gallery, own) == (Matching.MATCH, "ada", None)
    smooth = cv2.medianBlur(cv2.medianBlur(own.depth.pixels, 5), 5).astype(np.float32)
    cast = cv2.GaussianBlur(smooth, (0, 0), 6) / (cv2.GaussianBlur(np.float32(smooth > 0), (0, 0), 6) + 1e-6)
    for pixels in (STRANGER.frame(Modality.DEPTH, 3).pixels, cast * (smooth > 0)):
        assert flaw(with_depth(own, pixels)) is None
        assert verdict(gallery, with_depth(own, pixels)) == (Matching.NOT_A_HAND, None, "ada")


def test_depth_whose_detail_does_not_repeat_is_not_enrolled(gallery):
    noise = replace(ADA.paired(2), depth=STRANGER.frame(Modality.DEPTH, 2))
    assert enrol(gallery, "ada", ADA.paired(1, coarseness=1), noise).samples == 2
    assert (gallery.count(Modality.IMAGE), gallery.count(Modality.DEPTH)) == (1, 0)


def test_one_members_picture_with_anothers_depth_is_denied(gallery):
    enrol(gallery, "ada", ADA.paired(1, coarseness=1))
    enrol(gallery, "cy", STRANGER.paired(1, coarseness=1))
    depth = STRANGER.frame(Modality.DEPTH, 3)
    assert verdict(gallery, depth) == (Matching.MATCH, "cy", None)
    assert verdict(gallery, replace(shown(ADA, None), depth=depth)) == (Matching.NOT_A_HAND, None, "ada")


def test_a_card_does_not_excuse_anothers_depth(gallery):
    enrol(gallery, "ada", shown(ADA, None, 1))
    enrol(gallery, "cy", STRANGER.paired(1, coarseness=1))
    mixed = with_depth(ADA.paired(3, coarseness=1), STRANGER.frame(Modality.DEPTH, 3).pixels)
    assert flaw(mixed) is None
    assert verdict(OwnPalms(gallery, "ada"), mixed) == (Matching.NOT_A_HAND, None, "ada")


@each_source
@pytest.mark.parametrize(
    "part", [np.s_[26:102, 26:102], np.s_[:48], np.s_[:, :48]], ids=["middle", "fingers' side", "one side"]
)
def test_a_part_of_a_picture_that_shows_no_shape_does_not_borrow_a_strangers(gallery, source, part):
    """It gives no depth reading, as a glossy print may, or does not answer the lamps, as a small screen."""
    enrol(gallery, "ada", shown(ADA, None, 1), shown(ADA, None, 2))
    own, frame = shown(ADA, None), shown(SimulatedHand(10), source)
    start, end = (acquire(each).hand.placements[0] for each in (own, frame))
    size, in_roi = frame.pixels.shape[::-1], np.zeros((128, 128), np.uint8)
    in_roi[part] = 1
    covered = cv2.warpPerspective(in_roi, end, size)
    picture = cv2.warpPerspective(own.pixels, end @ np.linalg.inv(start), size)

    def cover(pixels, as_bright_as):
        gain = as_bright_as[covered > 0].mean() / picture[covered > 0].mean()
        return np.where(covered, cv2.convertScaleAbs(picture, alpha=gain), pixels)

    frame = replace(frame, pixels=cover(frame.pixels, frame.pixels))
    if frame.depth:
        frame = with_depth(frame, frame.depth.pixels * (cv2.resize(covered, frame.depth.pixels.shape[::-1]) == 0))
    else:
        frame = with_lamps(frame, lambda frames: [cover(each, frames[3]) for each in frames])
    assert verdict(gallery, frame) == (Matching.NOT_A_HAND, None, "ada")


def test_a_thin_gap_in_the_readings_does_not_hide_the_edge_of_a_card():
    frame = shown(ADA, ShapeSource.DEPTH)
    capture, depth = acquire(frame), frame.depth.pixels
    y, x = np.indices((128, 128))
    on_depth = onto(depth.shape, capture.hand, capture.hand.placements[0])
    card, gap = (
        cv2.warpPerspective(np.uint8(np.hypot(x - 64, y - 64) < radius), on_depth, depth.shape[::-1]) > 0
        for radius in (24, 32)
    )
    raised = np.median(depth[card]) - 2 / frame.depth.geometry.depth_unit
    assert flaw(with_depth(frame, np.where(card, raised, depth * ~gap).astype(depth.dtype))) is Flaw.NO_READINGS


@pytest.mark.parametrize("swapped", [{0}, {1}, {2}, {3}, {0, 1, 2, 3}])
def test_every_lamp_frame_must_show_the_palm_of_the_picture(swapped):
    own, other = (hand.under_lamps(3, dimmed=0.4) for hand in (ADA, STRANGER))
    others = [*other.lamps.lit, other.lamps.dark]
    mixed = with_lamps(own, lambda frames: [others[n] if n in swapped else each for n, each in enumerate(frames)])
    assert flaw(mixed) is Flaw.OTHER_PALM


def test_the_hand_may_drift_between_lamps_but_not_move_away():
    frame = shown(ADA, ShapeSource.LAMPS)
    drifted = with_lamps(frame, lambda frames: [moved(each, 3.3 * n, -2 * n, n / 3) for n, each in enumerate(frames)])
    assert flaw(drifted) is None
    assert flaw(with_lamps(frame, lambda frames: [moved(each, 40, 0) for each in frames])) is Flaw.OTHER_PALM


def test_a_picture_projected_on_a_hand_is_refused():
    picture, frame = shown(ADA, None).pixels, shown(STRANGER, ShapeSource.LAMPS)
    lit = with_lamps(frame, lambda frames: [cv2.addWeighted(each, 0.5, picture, 0.8, 0) for each in frames])
    assert flaw(replace(lit, pixels=picture)) is Flaw.OTHER_PALM


@pytest.mark.parametrize("dimmed", [0, 0.7])
@pytest.mark.parametrize("lamp", range(3))
def test_lamps_may_dim_shallowly_but_none_may_be_dead(dimmed, lamp):
    frame = ADA.under_lamps(lamp, dimmed=dimmed)
    assert flaw(frame) is None
    dead = ADA.lit([dimmed] * 3, lamp, 9).pixels
    assert flaw(with_lamps(frame, lambda frames: [*frames[:lamp], dead, *frames[lamp + 1 :]])) is Flaw.NO_ANSWER


def test_lamps_in_another_order_fit_no_surface():
    frame = shown(ADA, ShapeSource.LAMPS)
    assert flaw(with_lamps(frame, lambda frames: [frames[n] for n in (1, 2, 0, 3)])) is Flaw.NO_SURFACE


def test_lamps_and_depth_measure_the_same_heights_in_any_layout_and_encoding():
    layout = LampLayout(((0, -90), (80, 50), (-60, 60)), distance=250)
    lit = ADA.under_lamps(3, layout=layout)
    encode = np.rint(255 * np.linspace(0, 1, 256) ** (1 / 2.2)).astype(np.uint8)
    video = with_lamps(Frame(encode[lit.pixels], lamps=lit.lamps), lambda frames: [encode[each] for each in frames])
    video = replace(video, lamps=replace(video.lamps, layout=replace(layout, gamma=2.2)))
    true = check_hand(acquire(shown(ADA, ShapeSource.DEPTH))).height_map.level()
    for frame in (lit, video):
        check = check_hand(acquire(frame))
        assert check.flaw is None
        assert np.std(check.height_map.level() - true) < 0.4 * np.std(true)
