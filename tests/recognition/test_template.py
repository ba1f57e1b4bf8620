import numpy as np
import pytest

from edge.core.errors import PalmgateError
from edge.recognition.matching import scan, verifier
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Template, Templates
from edge.recognition.published import methods
from firmware_bridge.frame import Modality
from tests import hands


@pytest.mark.parametrize("modality", Modality)
def test_a_template_comes_back_whole(modality):
    probe = Probe(hands.capture(0, modality=modality), None)
    template = Template.from_bytes(probe.template().to_bytes())
    assert template.modality is modality
    np.testing.assert_array_equal(Templates([template]).codes()[0], verifier.encode(probe.field.fine))
    np.testing.assert_array_equal(template.sketch, scan.sketch(probe.field))
    roots = np.sqrt([Templates([template]).counts()[0], methods.features(probe.field.roi)], dtype=float)
    assert np.abs(roots[0] - roots[1]).max() <= 0.5


def test_a_cut_or_later_template_is_refused():
    data = Probe(hands.capture(0), None).template().to_bytes()
    with pytest.raises(PalmgateError, match="feature version 9"):
        Template.from_bytes(b"\x09" + data[1:])
    for length in (0, 100, len(data) - 50):
        with pytest.raises(PalmgateError, match="damaged"):
            Template.from_bytes(data[:length])
