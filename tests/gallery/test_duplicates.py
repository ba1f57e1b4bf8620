import numpy as np
import pytest

from edge.gallery.duplicates import owners_of
from edge.recognition.capture import acquire
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Templates
from edge.recognition.matching.verifier import CODE_CELLS, decode
from tests import hands
from tests.recognition.conftest import door  # noqa: F401
from tests.recognition.rois import palm, roi, samples


def test_a_stored_sample_is_compared_at_a_probes_strength():
    probe = Probe(hands.capture(0), None)
    field = decode(Templates([probe.template()]).codes()[0])
    assert np.linalg.norm(field) == pytest.approx(np.linalg.norm(probe.field.fine[CODE_CELLS]) * 2, rel=0.1)


def test_a_duplicate_is_found_from_under_half_of_its_skin_and_no_stranger_is(door):  # noqa: F811
    door.enrol(**{f"p{hand}": samples(hand) for hand in range(4)})
    for hand in range(7):
        values = palm(hand).copy()
        values[:, 56:] = 255
        template = Probe(acquire(roi(values)), None).template()
        assert owners_of([template], door.gallery) == ([f"p{hand}"] if hand < 4 else [])
