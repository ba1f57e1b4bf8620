"""Members in bad light, with marks on the palm, or too near. Enrolment is clean."""

import cv2
import numpy as np
import pytest

from edge.core.errors import Refusal
from edge.core.person import Person
from edge.core.reasons import Advice, Fault, Matching
from edge.gallery.packing import pack
from edge.recognition.capture import acquire, in_even_light
from edge.recognition.locator.light import evenly_lit
from edge.recognition.marks import LEAST_MARKED, marked_share, unmarked
from edge.recognition.matching import cascade
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.probe import Comparison, Probe
from edge.recognition.matching.template import Template
from edge.recognition.matching.threshold import gallery_threshold
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Frame, Modality
from tests import hands
from tests.recognition.rois import RATE, palm, roi, samples


def frame(values):
    return Frame(np.rint(np.clip(values, 0, 255)).astype(np.uint8))


def photo(hand=0):
    return hands.frame(hand, hands.PROBE_POSE, Modality.IMAGE).pixels.astype(np.float32)


def centre(grey):
    hand = acquire(frame(grey)).hand
    return (hand.placements[0] @ (64, 64, 1))[:2] * grey.shape[1] / hand.surface.shape[1]


def banded(grey, period=31.3):
    wave = np.tanh(1.5 * np.sin(2 * np.pi * np.arange(len(grey), dtype=np.float32) / period))
    return grey * (0.8 + 0.2 * wave[:, None])


def shaded(grey, degrees=35):
    (x, y), (rows, columns) = centre(grey), np.indices(grey.shape)
    across = (columns - x) * np.cos(np.radians(degrees)) + (rows - y) * np.sin(np.radians(degrees))
    return grey * np.interp(across, (-4, 4), (0.4, 1)).astype(np.float32)


def scribbled(values):
    page = np.zeros(values.shape, np.uint8)
    for line, words in enumerate(("milk", "eggs", "4 pm", "keys")):
        cv2.putText(page, words, (14, 30 + 27 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 255, 2, cv2.LINE_AA)
    return values * (1 - 0.6 * page / 255)


def real(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(grey, (800, 600), interpolation=cv2.INTER_AREA).astype(np.float32)


@pytest.mark.parametrize(
    "spoil",
    [banded, lambda grey: banded(grey, 13), shaded, lambda grey: shaded(grey, 200)],
    ids=["bands", "narrow bands", "shadow", "other shadow"],
)
def test_uneven_light_is_taken_out_of_the_palm(spoil):
    skin = acquire(frame(photo())).hand.skin
    before, after = (np.log(grey[skin] / photo()[skin]).std() for grey in (spoil(photo()), evenly_lit(spoil(photo()))))
    assert after < before / 4


def test_an_evenly_lit_palm_without_marks_is_searched_once():
    assert in_even_light(hands.capture(0)) is None
    assert marked_share(hands.capture(0).relief.roi) < LEAST_MARKED


def test_ink_hides_less_once_it_is_left_out():
    template, inked = Probe(acquire(samples(0)[0]), None).template(), acquire(roi(scribbled(palm(0))))
    plain, without = (Probe(inked, None, without_marks=flag).compare([template], 1).score for flag in (False, True))
    assert without > plain + 0.05


def test_leaving_out_no_marks_changes_nothing():
    smooth = acquire(roi(cv2.GaussianBlur(palm(0), (0, 0), 2))).relief.roi
    assert unmarked(smooth).values == pytest.approx(smooth.values, abs=0.5)


@pytest.mark.parametrize("shift", [0, 6])
def test_a_copy_of_the_ink_that_a_member_enrolled_with_lets_no_stranger_in(door, shift):
    door.enrol(ann=[roi(scribbled(palm(0, 0)))])
    assert door.present(roi(palm(0))).person == "ann"
    assert {door.present(roi(np.roll(scribbled(palm(hand)), shift, 0))).person for hand in range(1, 8)} == {None}


def test_steep_dirt_in_an_earlier_releases_template_lets_no_stranger_in(door):
    dirty = acquire(roi(scribbled(palm(0, 0))))
    door.gallery.store.people.put(Person("ann"))
    door.gallery.store.palms.add("ann", pack([Template.of(dirty.hand, LineField(dirty.relief))]))
    assert {door.present(roi(scribbled(palm(hand)))).person for hand in range(1, 8)} == {None}


def test_the_second_search_pays_for_itself_from_the_rate(door):
    """The rate at which a palm just passes one search alone is too strict for it as the second of two."""
    door.enrol(ann=samples(0)[:1])
    inked = acquire(roi(scribbled(palm(0))))
    (best, *_) = cascade.compare(Probe(inked, None, without_marks=True), door.gallery, 1)
    just_passing = RATE * 10 ** ((gallery_threshold(RATE, 1) - best[1].score) / 0.01)
    assert cascade.identify(inked, door.gallery, 5 * just_passing).person is None
    assert cascade.identify(inked, door.gallery, 20 * just_passing).person == "ann"


@pytest.mark.parametrize(("score", "reason"), [(0.315, Matching.UNKNOWN_PALM), (0.25, Fault.FIXED_PATTERN)])
def test_the_window_is_blamed_only_for_a_score_that_it_explains(score, reason):
    compared = [(cascade.Palm(1, "ann", ()), Comparison(score, 0.33))]
    assert cascade.decide(hands.capture(0), compared, RATE, 1).reason is reason


@pytest.mark.parametrize("spoil", [banded, shaded])
def test_real_members_get_in_under_uneven_light_and_strangers_do_not(door, real_palms, spoil):
    folder = real_palms / "white-backdrop-hand"
    names = sorted({path.name[:4] for path in folder.glob("*_2_02.jpg")})[:24]
    door.enrol(**{name: [frame(real(next(folder.glob(f"{name}_1_*"))))] for name in names[:16]})
    found = [door.present(frame(spoil(real(folder / f"{name}_2_02.jpg")))).person for name in names]
    assert all(person in (None, name) for person, name in zip(found, names, strict=True))
    assert sum(map(bool, found)) >= 14


def test_a_real_palm_with_its_fingers_out_of_view_gets_in_but_is_not_enrolled(door, real_palms):
    folder, near = real_palms / "white-backdrop-hand", {}
    for name in sorted({path.name[:4] for path in folder.glob("*_2_02.jpg")})[:12]:
        door.enrol(**{name: [frame(real(next(folder.glob(f"{name}_1_*"))))]})
        grey = real(folder / f"{name}_2_02.jpg")
        valleys = acquire(frame(grey)).hand.key_points
        near[name] = frame(grey[: round(valleys[:, 1].min()), 150:650])
    admitted = [name for name, cropped in near.items() if door.present(cropped).person == name]
    assert len(admitted) >= 6
    assert Advice.TOO_NEAR in {acquire(near[name]).advice for name in admitted}


def test_real_hands_burnt_out_on_white_mostly_get_advice(real_palms):
    reasons = []
    for path in sorted((real_palms / "white-backdrop-hand").glob("*_2_02.jpg"))[:20]:
        grey = real(path)
        try:
            acquire(frame(grey * 255 / np.quantile(acquire(frame(grey)).relief.roi.values, 0.25)))
        except Refusal as refusal:
            reasons.append(refusal.reason)
    assert reasons.count(Advice.GLARE) > len(reasons) / 2


def test_real_members_get_in_with_half_the_palm_burnt_out(door, real_palms):
    folder, names = real_palms / "polyu-ccd-hand", [f"{number:04}" for number in range(1, 17)]
    door.enrol(**{name: [*map(read_frame, folder.glob(f"{name}_1_*"))] for name in names[:12]})
    for name in names:
        plain = read_frame(folder / f"{name}_2_01.png")
        sunlit = frame(plain.pixels * (255 / np.median(acquire(plain).relief.roi.values)))
        assert door.present(sunlit).person == (name if name in names[:12] else None)
