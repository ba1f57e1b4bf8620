"""The locator on simulated hands: a change to the frame must move the RoI with the hand, and no further."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.arrays import DEPTH_PITCH
from edge.recognition.locator.find import find_hand
from firmware_bridge.frame import Frame, Geometry, Modality
from firmware_bridge.simulator import SimulatedHand, empty_scene

CORNERS = np.array([[[0, 0], [127, 0], [127, 127], [0, 127]]], float)
BACKDROP = 18
PINHOLE = Geometry(1.0, focal_length=600.0)


def corners(frame):
    """Of the best RoI, clockwise from its top left, in the frame's own pixels."""
    hand = find_hand(frame)
    return cv2.perspectiveTransform(CORNERS, hand.placements[0])[0] * frame.pixels.shape[1] / hand.surface.shape[1]


def assert_same_roi(found, expected, tolerance=0.08):
    assert np.linalg.norm(found - expected, axis=1).max() < tolerance * np.linalg.norm(expected[1] - expected[0])


def refusal(frame):
    with pytest.raises(Refusal) as raised:
        find_hand(frame)
    return raised.value.reason


def grey(pixels):
    return Frame(np.clip(pixels, 0, 255).astype(np.uint8))


def drawn_hand(splay=0.15, seams=True):
    """800×800, white on black, fingers up. The outer valleys are near (340, 380) and (460, 380)."""
    picture = np.zeros((800, 800), np.uint8)
    cv2.rectangle(picture, (280, 380), (520, 620), 200, cv2.FILLED)
    cv2.rectangle(picture, (325, 620), (475, 800), 200, cv2.FILLED)
    for place in (-1.5, -0.5, 0.5, 1.5):
        base = np.array([400 + (60 if splay else 56) * place, 390])
        tip = base + 220 * np.array([np.sin(splay * place), -np.cos(splay * place)])
        cv2.line(picture, base.astype(int).tolist(), tip.astype(int).tolist(), 200, 54 if splay else 58)
    for x in (344, 400, 456) if seams and not splay else ():
        picture[:380, x - 2 : x + 2] = np.minimum(picture[:380, x - 2 : x + 2], 130)
    return picture


def scanned_hand(tilt):
    """The drawn hand at 0.35 mm a pixel, 400 mm away, turned about its vertical axis; and its plane's axes."""
    axes = np.array([[np.cos(tilt), 0, 0], [0, 1, 0], [np.sin(tilt), 0, 400]])
    lens = np.array([[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
    to_millimetres = np.array([[0.35, 0, -140], [0, 0.35, -150], [0, 0, 1]])
    skin = cv2.warpPerspective(drawn_hand(), lens @ axes @ to_millimetres, (640, 480)) > 100
    depth = 400 / (1 - np.tan(tilt) * (np.arange(640) - 319.5) / 600)
    return np.where(skin, depth, 0).astype(np.float32), lens @ axes


@pytest.fixture(scope="module")
def photo():
    return SimulatedHand(2).frame(Modality.IMAGE, 0).pixels


@pytest.mark.parametrize("modality", Modality)
@pytest.mark.parametrize("seed", range(6))
def test_roi_lies_on_the_palm_upright_and_unmirrored(modality, seed):
    frame = SimulatedHand(seed).frame(modality, seed)
    hand = find_hand(frame)
    top_left, top_right, _, bottom_left = corners(frame)
    assert (
        cv2.warpPerspective(hand.skin.view(np.uint8), hand.placements[0], (128, 128), flags=cv2.WARP_INVERSE_MAP).mean()
        > 0.97
    )
    down = bottom_left - top_left
    assert abs(np.arctan2(down[1], down[0])) < 0.4  # simulated fingers point left
    assert np.linalg.det([top_right - top_left, down]) > 0


def test_key_points_are_the_outer_valleys():
    assert np.abs(find_hand(Frame(drawn_hand())).key_points - [[340, 380], [460, 380]]).max() < 18


@pytest.mark.parametrize(("angle", "scale"), [(37, 1), (90, 0.5), (180, 2), (251, 0.7), (315, 1.4)])
def test_roi_turns_and_grows_with_the_hand(photo, angle, scale):
    warp = cv2.getRotationMatrix2D((320, 240), angle, scale)
    side = round(800 * max(scale, 1))
    warp[:, 2] += (side / 2 - 320, side / 2 - 240)
    moved = cv2.warpAffine(photo, warp, (side, side), borderValue=BACKDROP)
    assert_same_roi(corners(Frame(moved)), cv2.transform(corners(Frame(photo))[None], warp)[0])


def test_other_hand_gets_the_mirrored_square(photo):
    expected = (corners(Frame(photo)) * (1, -1) + (0, 479))[[1, 0, 3, 2]]
    assert_same_roi(corners(Frame(photo[::-1])), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: np.dstack([pixels, pixels * 0.8, pixels * 0.6]).astype(np.uint8),
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels.astype(np.uint16) * 16,
        lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0),
        lambda pixels: cv2.resize(pixels, (4000, 3000)),
        lambda pixels: pixels // 4,
    ],
    ids=["colour", "16-bit", "12-bit", "jpeg", "12-megapixel", "dim"],
)
def test_format_does_not_move_the_roi(photo, convert):
    pixels = convert(photo)
    assert_same_roi(corners(Frame(pixels)) * 640 / pixels.shape[1], corners(Frame(photo)), 0.04)


@pytest.mark.parametrize("tone", [0.3, 0.6, 0.85])
def test_bright_backdrop_with_a_shadow_suits_every_skin_tone(tone):
    hand = drawn_hand()
    shadow = (1 - tone) * cv2.GaussianBlur(np.roll(hand, 50, axis=1), (0, 0), 30)  # never as dark as the skin
    skin = tone * cv2.GaussianBlur(hand, (0, 0), 4)  # darker where it curves away
    assert_same_roi(corners(grey(np.where(hand, skin, 250 - 0.6 * shadow))), corners(Frame(hand)))


def test_fingers_held_together_are_parted_at_their_seams():
    assert_same_roi(corners(Frame(drawn_hand(splay=0))), corners(Frame(drawn_hand())), 0.14)


def test_dark_ring_and_wide_sleeve_do_not_move_the_roi():
    hand = cv2.rectangle(drawn_hand(), (400, 345), (465, 362), 0, cv2.FILLED)
    cv2.rectangle(hand, (230, 660), (570, 800), 150, cv2.FILLED)
    assert_same_roi(corners(Frame(hand)), corners(Frame(drawn_hand())), 0.14)


def test_fingers_may_be_cut_off_by_the_frame():
    assert_same_roi(corners(Frame(drawn_hand()[290:])) + np.array([0, 290]), corners(Frame(drawn_hand())))


def test_surface_is_the_frame_itself(photo):
    assert np.array_equal(find_hand(Frame(photo)).surface, photo)


@pytest.mark.parametrize("degrees", [0, 25, -40])
def test_depth_roi_is_a_metric_square_however_the_palm_tilts(degrees):
    depth, plane_to_frame = scanned_hand(np.radians(degrees))
    square = cv2.perspectiveTransform(corners(Frame(depth, PINHOLE))[None], np.linalg.inv(plane_to_frame))[0]
    assert np.linalg.norm(square - np.roll(square, 1, axis=0), axis=1) == pytest.approx(127 * DEPTH_PITCH, rel=0.01)
    assert np.linalg.norm(square[0] - square[2]) == pytest.approx(127 * DEPTH_PITCH * np.sqrt(2), rel=0.01)
    assert square.mean(axis=0) == pytest.approx([0, 22], abs=5)


def test_depth_on_an_even_grid_is_resampled_to_the_pitch():
    found = corners(Frame(np.where(drawn_hand(), 300, 0).astype(np.uint16), Geometry(1.0, pixel_pitch=0.3)))
    assert np.linalg.norm(found[1] - found[0]) == pytest.approx(127 * DEPTH_PITCH / 0.3)


@pytest.mark.parametrize("behind", [40, 500])
def test_hand_is_picked_from_in_front_of_a_wall(behind):
    depth, _ = scanned_hand(0)
    scene = Frame(np.where(depth > 0, depth, np.float32(400 + behind)), PINHOLE)
    assert_same_roi(corners(scene), corners(Frame(depth, PINHOLE)))
    assert not find_hand(scene).skin[depth == 0].any()


def test_small_holes_are_filled_along_the_slope_and_large_ones_are_not_skin():
    truth, _ = scanned_hand(0.5)
    depth = truth.copy()
    depth[260:263, 300:304] = np.nan
    depth[280:300, 320:340] = 0
    hand = find_hand(Frame(depth, PINHOLE))
    assert hand.surface[260:263, 300:304] == pytest.approx(truth[260:263, 300:304], abs=0.02)
    assert hand.skin[260:263, 300:304].all()
    assert not hand.skin[285:295, 325:335].any()


def test_depth_fingers_held_together_are_parted_at_their_grooves():
    hand = drawn_hand(splay=0)
    depth = np.select([hand == 200, hand > 0], [300, 304]).astype(np.uint16)
    assert np.abs(find_hand(Frame(depth, Geometry(1.0, 0.35))).key_points[:, 1] - 380).max() < 15


def test_hand_in_scraps_is_refused_for_its_holes():
    depth, _ = scanned_hand(0)
    depth[cv2.GaussianBlur(np.random.default_rng(0).normal(size=depth.shape), (0, 0), 2) < 0] = 0
    assert refusal(Frame(depth, PINHOLE)) is Advice.DEPTH_HOLES


def test_palm_without_readings_is_refused():
    depth = cv2.circle(scanned_hand(0)[0], (320, 275), 42, 0, cv2.FILLED)
    assert refusal(Frame(depth, PINHOLE)) is Advice.DEPTH_HOLES


@pytest.mark.parametrize(
    ("pixels", "advice"),
    [
        (drawn_hand(splay=0, seams=False), Advice.SPREAD_FINGERS),
        (drawn_hand(splay=0, seams=False) // 10, Advice.TOO_DARK),
        (drawn_hand()[230:500, 260:390], Advice.TOO_NEAR),
    ],
)
def test_hand_with_no_roi_gets_advice(pixels, advice):
    assert refusal(Frame(pixels)) is advice


@pytest.mark.parametrize(
    "frame",
    [
        empty_scene(Modality.IMAGE, 0),
        empty_scene(Modality.DEPTH, 0),
        grey(np.zeros((480, 640))),
        grey(np.full((480, 640), 255)),
        grey(np.random.default_rng(0).integers(0, 256, (480, 640))),
        grey(np.tile(np.linspace(0, 255, 640), (480, 1))),
        grey(200 - np.hypot(*np.mgrid[-240:240, -320:320]) / 3),
        Frame(np.full((480, 640), np.nan, np.float32), PINHOLE),
        Frame(np.full((480, 640), 600, np.uint16), PINHOLE),
        Frame(np.random.default_rng(0).integers(0, 2000, (480, 640), np.uint16), PINHOLE),
    ],
    ids=["backdrop", "void", "black", "white", "noise", "ramp", "vignette", "nan", "wall", "depth-noise"],
)
def test_empty_scene_has_no_hand(frame):
    assert refusal(frame) is Advice.NO_HAND


@pytest.mark.parametrize("name", ["polyu-ccd-hand", "polyu-nir-hand", "free-pose-hand"])
def test_real_hand_keeps_its_roi_when_turned(real_palms, name):
    paths = sorted((real_palms / name).glob("*_1_01.*"))[:5]
    assert paths
    for path in paths:
        pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        expected = corners(Frame(pixels))[:, ::-1] * (1, -1) + (0, pixels.shape[1] - 1)
        assert_same_roi(corners(Frame(np.rot90(pixels))), expected, 0.12)


def random_frame(rng):
    height, width = np.exp(rng.uniform(2.8, 7, 2)).astype(int) if rng.random() < 0.4 else rng.integers(32, 500, 2)
    source = drawn_hand()[rng.integers(450) :, rng.integers(450) :] / 200
    if rng.random() < 0.5:
        source = rng.random(rng.integers(1, 30, 2)) ** rng.uniform(0.2, 4)
    values = cv2.resize(source, (width, height))
    if rng.random() < 0.3:
        return grey(255 * (values if rng.random() < 0.5 else 1 - values))
    if rng.random() < 0.2:
        return Frame((values * rng.choice([3, 300, 65535])).astype(np.uint16))
    depth = np.where(values > 0.4, 300 + rng.choice([1, 50, 900]) * values + rng.normal(0, 0.5) * np.arange(width), 0)
    depth.flat[rng.integers(0, depth.size, 20)] = rng.choice([np.nan, np.inf, -np.inf, -1, 1e30, 1e-30], 20)
    geometry = replace(PINHOLE, focal_length=width * 10 ** rng.uniform(-1, 1))
    return Frame(depth.astype(np.float32), geometry if rng.random() < 0.5 else Geometry(1.0, 250 / width))


@pytest.mark.filterwarnings("error")
def test_any_frame_gives_a_sound_hand_or_a_refusal():
    rng = np.random.default_rng(0)
    found = 0
    for _ in range(500):
        try:
            hand = find_hand(random_frame(rng))
        except Refusal:
            continue
        found += 1
        assert np.isfinite(hand.surface).all()
        assert hand.skin.shape == hand.surface.shape
        assert 1 <= len(hand.placements) <= 3
        for placement in hand.placements:
            assert np.isfinite(placement).all()
            assert np.linalg.det(placement) > 0
    assert found > 20
