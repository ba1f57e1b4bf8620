import cv2
import numpy as np
import pytest

from edge.core.person import Person
from edge.core.reasons import Fault, Matching
from edge.gallery.duplicates import owners_of
from edge.gallery.packing import pack
from edge.recognition.capture import acquire
from edge.recognition.matching import scan
from edge.recognition.matching.cascade import decide
from edge.recognition.matching.finalists import FINALISTS_BY_SCAN, Palm
from edge.recognition.matching.probe import Comparison, Probe
from edge.recognition.matching.threshold import gallery_threshold, threshold
from firmware_bridge.frame import Modality
from tests import hands
from tests.recognition.rois import RATE, noise, palm, roi, samples

Y, X = np.mgrid[:128, :128]


@pytest.mark.parametrize("modality", Modality)
def test_members_are_named_and_strangers_denied(door, modality):
    door.enrol(**{f"p{hand}": samples(hand, modality) for hand in range(8)})
    verdicts = [door.present(roi(palm(hand, modality=modality), modality)) for hand in range(12)]
    assert [verdict.person for verdict in verdicts] == [f"p{hand}" for hand in range(8)] + [None] * 4


def test_the_only_enrolled_picture_matches_itself(door):
    door.enrol(ann=[roi(palm(0))])
    assert door.present(roi(palm(0))).person == "ann"
    assert door.present(roi(palm(0) + 2 * noise(0.1))).person == "ann"


def test_a_palm_stored_for_two_people_opens_for_neither(door):
    door.enrol(ann=samples(0))
    templates = [Probe(acquire(frame), None).template() for frame in samples(0)]
    door.gallery.store.people.put(Person("bob"))
    door.gallery.store.palms.add("bob", pack(templates))
    verdict = door.present(roi(palm(0)))
    assert (verdict.reason, verdict.person) == (Matching.AMBIGUOUS, None)


def test_a_second_owner_whom_the_scan_puts_far_behind_still_makes_a_denial(door):
    door.enrol(ann=samples(0), **{f"p{hand}": samples(hand) for hand in range(1, 20)})
    store = door.gallery.store
    turned = cv2.warpAffine(
        palm(0, 1), cv2.getRotationMatrix2D((64, 64), 10, 1.07), (128, 128), None, 1, cv2.BORDER_REFLECT
    )
    other = Probe(acquire(roi(turned)), None).template()
    for person, template in (("ann", Probe(acquire(roi(palm(0, 0))), None).template()), ("bob", other)):
        store.people.put(Person(person))
        store.palms.add(person, pack([template]))
    queries = scan.queries(Probe(acquire(roi(palm(0, 0))), None).field)
    assert scan.close_similarities(queries, scan.packed(other.sketch[None])) < 0.95 - scan.FAR_BEHIND
    assert door.present(roi(palm(0, 0))).reason is Matching.AMBIGUOUS


def test_a_palm_that_one_person_enrolled_many_times_does_not_hide_its_other_owner(door):
    door.enrol(**{f"p{hand}": samples(hand) for hand in range(1, 20)})
    store = door.gallery.store
    turn = cv2.getRotationMatrix2D((64, 64), 10, 1.07)
    turned = cv2.warpAffine(palm(0, 1), turn, (128, 128), None, 1, cv2.BORDER_REFLECT)
    for person, values in [("bob", turned), *[("ann", palm(0, 0))] * 6]:
        store.people.put(Person(person))
        store.palms.add(person, pack([Probe(acquire(roi(values)), None).template()]))
    assert door.present(roi(palm(0, 0))).reason is Matching.AMBIGUOUS
    (again,) = door.enrol(ann=[roi(palm(0, 0))])
    assert again.refusal.reason is Matching.ALREADY_ENROLLED
    assert owners_of([Probe(acquire(roi(palm(0, 0))), None).template()], door.gallery) == ["ann", "bob"]


def test_a_plain_member_is_compared_with_few_and_a_stranger_with_every_finalist(door):
    door.enrol(**{f"p{hand}": samples(hand) for hand in range(20)})
    assert len(door.present(roi(palm(0))).compared) < FINALISTS_BY_SCAN
    assert len(door.present(roi(palm(30))).compared) >= FINALISTS_BY_SCAN


def test_forgeries_are_denied(door):
    door.enrol(**{f"p{hand}": samples(hand) for hand in range(6)})
    forgeries = [
        np.mean([palm(hand) for hand in range(6, 12)], axis=0),
        *(palm(hand)[:, ::-1] for hand in range(6)),
        *(128 + 30 * noise(sigma) for sigma in (0.1, 1.5, 4)),
        *(128 + 50 * np.sin((X * np.cos(angle) + Y * np.sin(angle)) / 1.7) for angle in (0, 0.6, 1.6)),
    ]
    assert {door.present(roi(forgery)).person for forgery in forgeries} == {None}


@pytest.mark.parametrize("peak", [60, 400])
def test_a_shared_glare_spot_counts_for_nothing(door, peak):
    glare = peak * np.exp(-((X - 70) ** 2 + (Y - 55) ** 2) / 300)
    door.enrol(ann=[roi(palm(0, pose) + glare) for pose in hands.ENROL_POSES])
    assert [door.present(roi(palm(hand) + glare)).person for hand in range(8)] == ["ann"] + [None] * 7


def test_the_threshold_rises_alike_with_the_gallery_and_with_strictness():
    assert threshold(RATE, 0) == threshold(RATE, 1) < threshold(RATE, 100)
    assert threshold(RATE, 100) == pytest.approx(threshold(RATE / 100, 1))


def test_a_small_gallery_is_held_to_the_threshold_of_a_hundred_palms():
    assert gallery_threshold(RATE, 1) == threshold(RATE, 100) < gallery_threshold(RATE, 101)


@pytest.mark.parametrize(
    ("apparent", "other_apparent", "reason"),
    [(0.7, 0.25, Matching.MATCH), (0.7, 0.5, Fault.FIXED_PATTERN), (0.36, 0.25, Fault.FIXED_PATTERN)],
)
def test_a_discounted_score_passes_only_for_a_lone_and_unmistakable_suspect(apparent, other_apparent, reason):
    score = (threshold(RATE, 1) + threshold(RATE, 1000)) / 2
    compared = [
        (Palm(1, "ann", ()), Comparison(score, apparent)),
        (Palm(2, "bob", ()), Comparison(0.24, other_apparent)),
    ]
    assert decide(hands.capture(0), compared, RATE, 1000).reason is reason
