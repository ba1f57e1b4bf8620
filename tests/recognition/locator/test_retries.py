"""Simulated hands that the first search does not place: too near, burnt out or nearly black."""

from itertools import product

import cv2
import numpy as np
import pytest

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.capture import acquire
from edge.recognition.locator.light import evenly_lit
from edge.recognition.locator.silhouette import shrink, shrink_roughly
from edge.recognition.locator.tracing import Pose
from firmware_bridge.frame import Frame, Modality
from tests import hands
from tests.recognition.locator.test_find import drawn_hand, grey
from tests.recognition.test_doorstep import banded, real


def photo(hand=0):
    return hands.frame(hand, hands.PROBE_POSE, Modality.IMAGE).pixels


def nearer(hand, spans, below, size=(640, 480)):
    """A frame whose shorter side is so many spans, centred so many spans `below` the valleys."""
    pose = Pose.of(hands.capture(hand).hand.key_points)
    centre, zoom = pose.middle + 1j * below * pose.span, min(size) / spans / abs(pose.span)
    warp = np.array([[zoom, 0, size[0] / 2 - zoom * centre.real], [0, zoom, size[1] / 2 - zoom * centre.imag]])
    return Frame(cv2.warpAffine(photo(hand), warp, size, borderMode=cv2.BORDER_REPLICATE))


def advice(frame):
    try:
        return acquire(frame).advice
    except Refusal as refusal:
        return refusal.reason


def test_palms_with_their_fingers_out_of_view_nearly_all_get_in_and_strangers_do_not(door):
    door.enrol(**{f"p{hand}": [hands.frame(hand, 0, Modality.IMAGE)] for hand in range(3)})
    admitted = 0
    for size, hand in product([(640, 480), (480, 640), (720, 1280)], range(5)):
        frame = nearer(hand, 2, 0.4 + size[0] / min(size), size)
        assert advice(frame) is Advice.TOO_NEAR
        person = door.present(frame).person
        assert person in (None, f"p{hand}")
        admitted += person is not None
    assert admitted >= 8


@pytest.mark.parametrize("hand", range(3))
@pytest.mark.parametrize("spans", [0.9, 1.3])
def test_palm_that_fills_the_frame_is_too_near(hand, spans):
    assert advice(nearer(hand, spans, 0.88)) is Advice.TOO_NEAR


@pytest.mark.parametrize("seed", range(4))
def test_wall_that_fills_the_frame_is_no_hand(seed):
    rng = np.random.default_rng(seed)
    light = cv2.resize(rng.normal(140, 20, (3, 4)), (640, 480), interpolation=cv2.INTER_CUBIC)
    plaster = cv2.resize(rng.normal(0, 3, (60, 80)), (640, 480), interpolation=cv2.INTER_CUBIC)
    assert advice(grey(light + plaster)) is Advice.NO_HAND


def cracked_wall(seed, depth, softness):
    """A wall in uneven light, with five wandering dark lines."""
    rng = np.random.default_rng(seed)
    light = cv2.resize(rng.normal(140, 20, (3, 4)), (640, 480), interpolation=cv2.INTER_CUBIC)
    paths = rng.uniform(0, 500, (5, 1, 2)) + rng.normal(rng.normal(0, 12, (5, 1, 2)), 8, (5, 25, 2)).cumsum(1)
    lines = cv2.polylines(np.zeros((480, 640), np.float32), paths.astype(np.int32), False, depth, 2)
    return light * (1 - cv2.GaussianBlur(lines, (0, 0), softness)) + rng.normal(0, 1, light.shape)


@pytest.mark.parametrize(("depth", "softness"), [(0.4, 1.5), (0.9, 5)], ids=["cracks", "veins"])
def test_wall_with_a_few_dark_lines_is_seldom_a_near_palm(depth, softness):
    answers = [advice(grey(cracked_wall(seed, depth, softness))) for seed in range(40)]
    assert answers.count(Advice.TOO_NEAR) <= 1


def test_twig_or_specks_before_a_white_sky_get_no_glare():
    twig, specks = np.full((2, 480, 640), 255, np.uint8)
    cv2.line(twig, (200, 300), (330, 120), 90, 4)
    for place in ((200, 300), (260, 150), (380, 220)):
        cv2.circle(specks, place, 3, 120, cv2.FILLED)
    assert [advice(Frame(twig)), advice(Frame(specks))] == [Advice.NO_HAND] * 2


def test_chequered_floor_is_no_hand():
    y, x = np.indices((480, 640))
    floors = [((x + shift) // side + y // side) % 2 * 255 for side in (200, 215, 230) for shift in (0, 40, 80)]
    assert {advice(grey(cv2.blur(floor.astype(np.uint8), (9, 9)))) for floor in floors} == {Advice.NO_HAND}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [4, 12, 20])
def test_a_few_lit_rows_are_not_taken_for_bands(rows):
    night = np.zeros((480, 640), np.float32)
    night[-rows:] = np.linspace(30, 200, rows)[:, None]
    evened = evenly_lit(night)
    assert evened is None or np.isfinite(evened).all()


@pytest.mark.parametrize("gain", [1.3, 1.8])
def test_hand_burnt_out_on_white_gets_glare(gain):
    hand = drawn_hand(splay=0)
    assert (
        advice(grey(gain * cv2.GaussianBlur(np.where(hand, hand, 255.0) + (hand == 130) * -30, (0, 0), 1)))
        is Advice.GLARE
    )


def test_speck_or_print_on_white_gets_no_glare():
    speck, page = np.full((2, 480, 640), 255, np.uint8)
    cv2.circle(speck, (200, 300), 3, 120, cv2.FILLED)
    for line in range(40, 480, 60):
        cv2.putText(page, "deliveries to the side door, please", (10, line), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 90)
    assert [advice(Frame(speck)), advice(Frame(page))] == [Advice.NO_HAND] * 2


@pytest.mark.parametrize("level", [4, 8])
def test_nearly_black_hand_in_a_guide_is_too_dark(level):
    hand = drawn_hand()[300:630, 210:590].copy()
    hand[:95, 150:230] = 0  # the peg
    assert advice(grey(hand * (level / 200) + np.random.default_rng(0).normal(1, 0.7, hand.shape))) is Advice.TOO_DARK


def test_dim_hand_that_still_has_creases_gets_in(door):
    door.enrol(ann=[hands.frame(0, 0, Modality.IMAGE)])
    dim = [grey(np.rint(photo(hand) * 0.035 + 9)) for hand in (0, 1)]
    assert [advice(frame) for frame in dim] == [Advice.TOO_DARK] * 2
    assert [door.present(frame).person for frame in dim] == ["ann", None]


def test_closed_hand_burnt_out_on_black_gets_glare():
    assert advice(grey(drawn_hand(splay=0) * 2.0)) is Advice.GLARE


def test_edge_that_passes_for_a_shadows_does_not_burn_the_palm_out():
    wall = np.where(np.arange(800) < 700, 150, 240) + np.random.default_rng(0).normal(0, 1, (800, 800))
    palm = evenly_lit(np.where(drawn_hand(), wall + 50, wall).astype(np.float32))[420:580, 320:480]
    assert palm.std() > 0.5


@pytest.mark.parametrize("step", range(1, 9))
def test_rough_shrinking_is_near_the_mean_of_each_block(step):
    pixels = photo()[:477, :633]
    assert np.abs(shrink_roughly(pixels, step).astype(int) - shrink(pixels, step)).mean() < 1.5


def test_real_palm_that_a_band_cuts_off_from_its_outline_is_found_in_even_light(real_palms):
    plain = real(real_palms / "white-backdrop-hand" / "0087_2_02.jpg")
    assert [advice(grey(banded(plain, period))) for period in (15, 17)] == [None, None]


def test_real_hands_own_rim_seldom_passes_for_a_shadows_edge(real_palms):
    paths = sorted((real_palms / "free-pose-hand").glob("*_2_*"))
    evened = [evenly_lit(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)) for path in paths]
    assert sum(each is not None for each in evened) < len(paths) / 4
