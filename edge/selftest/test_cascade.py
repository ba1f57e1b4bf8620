"""The door's own stages, on simulated hands. They show that this board computes rightly, not how accurate it is."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from edge.core.config import Config
from edge.core.errors import Refusal
from edge.core.reasons import Advice, Matching
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.recognition.arrays import ROI_SIZE
from edge.recognition.capture import acquire
from edge.recognition.hand import Hand
from edge.recognition.locator.backdrop import candidates
from edge.recognition.locator.learned import find_tracing
from edge.recognition.locator.search import search
from edge.recognition.locator.tracing import Pose
from edge.recognition.matching import cascade
from edge.recognition.matching.probe import Probe
from edge.recognition.roi import cut
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator import SimulatedHand, empty_scene
from palmgate_models import runtime

MEMBERS = range(8)  # more than the cascade's finalists, so that the published classifier has a say
STRANGER = 100
FARTHEST_SPANS = 0.25  # between two locators' finger valleys, as a share of the distance across them
SLOWEST_MS = 500.0  # of processor time, from a whole frame to its verdict

_RATE = Config().false_accept_rate
_each_modality = pytest.mark.parametrize("modality", list(Modality), scope="module")


@pytest.fixture(scope="module")
def gallery(modality: Modality, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gallery]:
    """A scratch gallery, never the door's."""
    with Store.open(StateFolder(tmp_path_factory.mktemp("gallery"))) as scratch:
        made = Gallery(scratch)
        for seed in MEMBERS:
            captures = {str(pose): acquire(SimulatedHand(seed).frame(modality, pose)) for pose in (1, 2)}
            assert Enroller(made, _RATE).enrol(Candidate(str(seed), captures)).refusal is None
        yield made


def test_roi_is_cut_where_it_is_placed() -> None:
    """A quarter turn and a shift of whole pixels move every grey level unchanged."""
    surface = np.random.default_rng(0).uniform(50, 150, (200, 200)).astype(np.float32)
    placement = np.array([[0, -1, 20 + ROI_SIZE - 1], [1, 0, 30], [0, 0, 1.0]])
    roi = cut(Hand(surface, np.ones(surface.shape, bool), (placement,)), Modality.IMAGE, placement)
    assert_allclose(roi.values, np.rot90(surface[30:, 20:][:ROI_SIZE, :ROI_SIZE]), atol=0.01)


def test_locator_follows_a_shifted_hand() -> None:
    def centre(frame: Frame) -> list[float]:
        x, y, scale = acquire(frame).hand.placements[0] @ (ROI_SIZE / 2, ROI_SIZE / 2, 1)
        return [x / scale, y / scale]

    frame = SimulatedHand(0).frame(Modality.IMAGE, 0)
    shifted = replace(frame, pixels=cv2.copyMakeBorder(frame.pixels[:-8, :-16], 8, 0, 16, 0, cv2.BORDER_REPLICATE))
    assert_allclose(np.subtract(centre(shifted), centre(frame)), (16, 8), atol=4)


@pytest.mark.parametrize("turns", [0, 1])
def test_learned_locator_agrees_with_the_outline(turns: int) -> None:
    """Before a plain backdrop the outline alone gives the valleys. Any sound pair of networks comes close to them."""
    picture = np.ascontiguousarray(np.rot90(SimulatedHand(0).frame(Modality.IMAGE, 0).pixels, turns))
    tracing = find_tracing(picture)
    assert tracing is not None
    assert tracing.odds > 0
    assert Pose.of(search(candidates(picture))[0].valleys).distance(tracing.pose) < FARTHEST_SPANS


@_each_modality
def test_empty_scene_has_no_hand(modality: Modality) -> None:
    with pytest.raises(Refusal):
        acquire(empty_scene(modality, 0))


@_each_modality
def test_quality_refuses_a_surface_with_no_creases(modality: Modality) -> None:
    scene = empty_scene(modality, 0)
    level = 30_000 if modality is Modality.DEPTH else 128
    with pytest.raises(Refusal) as refused:
        acquire(replace(scene, pixels=np.full((ROI_SIZE, ROI_SIZE), level, scene.pixels.dtype), is_roi=True))
    assert refused.value.reason is Advice.NO_CREASES


def test_scan_products_are_exact() -> None:
    """The first query and palm are as large as can be, which would show a processor's int8 path saturating."""
    random = np.random.default_rng(0)
    palms, queries = random.integers(0, 256, (4, 257, 75), np.uint8), random.integers(-63, 64, (4, 75, 16), np.int8)
    palms[:, 0], queries[..., 0] = 255, 63
    assert_array_equal(runtime.products(palms, queries, 128), (palms.astype(np.int64) - 128) @ queries)


@_each_modality
def test_verifier_recovers_a_known_shift(modality: Modality) -> None:
    probe = Probe(acquire(SimulatedHand(0).frame(modality, 0)), None)
    shift = np.array([[1, 0, 8], [0, 1, -6], [0, 0, 1]])
    (glance,) = probe.at(probe.hand.placements[0] @ shift).glance([probe.template()])
    middle = (ROI_SIZE / 2, ROI_SIZE / 2, 1)
    assert_allclose(shift @ glance.alignment.motion() @ middle, middle, atol=2)


@_each_modality
def test_members_are_accepted(gallery: Gallery, modality: Modality) -> None:
    for seed in MEMBERS[-3:]:
        assert _decide(SimulatedHand(seed).frame(modality, 3), gallery).person == str(seed)


@_each_modality
def test_strangers_are_denied(gallery: Gallery, modality: Modality) -> None:
    for seed in (STRANGER, STRANGER + 1):
        verdict = _decide(SimulatedHand(seed).frame(modality, 3), gallery)
        assert (verdict.reason, verdict.person) == (Matching.UNKNOWN_PALM, None)


@_each_modality
def test_speed(gallery: Gallery, modality: Modality, record_property: Callable[[str, str], None]) -> None:
    """A stranger is the slower case. Only this thread's processor time counts, so a busy door changes nothing."""
    frame = SimulatedHand(STRANGER).frame(modality, 3)

    def milliseconds() -> float:
        began = time.thread_time()
        _decide(frame, gallery)
        return 1000 * (time.thread_time() - began)

    taken = statistics.median(milliseconds() for _ in range(5))
    record_property("frame_to_verdict", f"{taken:.0f} ms from frame to verdict")
    if taken > SLOWEST_MS:
        pytest.fail(
            f"a decision takes {taken:.0f} ms, and the limit is {SLOWEST_MS:.0f}."
            " Check the cooling and the power supply, or use a faster board"
        )


def _decide(frame: Frame, gallery: Gallery) -> cascade.Verdict:
    return cascade.identify(acquire(frame), gallery, _RATE)
