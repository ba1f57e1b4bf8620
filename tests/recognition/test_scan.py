import numpy as np

from edge.recognition.matching import scan
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import palm_vector
from tests import hands


def test_the_rough_similarity_is_exact_at_the_extremes_of_both_ranges():
    rng = np.random.default_rng(0)
    queries = rng.choice([-63, 63], (scan.WAYS, 3, 17, scan.PART)).astype(np.int8)
    vectors = rng.choice([-127, 127], (50, scan.SCAN_SIZE)).astype(np.int8)
    parts = vectors.reshape(50, scan.WAYS, scan.PART).astype(int)
    plain = np.einsum("nwd,wsd->nws", parts, queries[:, 0, 1:].astype(int)).max(axis=2).sum(axis=1)
    found = scan.rough_similarities(queries, scan.packed(vectors))
    np.testing.assert_allclose(found / found[0], plain / plain[0], rtol=1e-6)


def test_the_three_similarities_are_on_one_scale():
    vectors = np.array([palm_vector([Probe(hands.capture(hand, 0), None).template()]) for hand in range(6)])
    queries = scan.queries(Probe(hands.capture(0, 0), None).field)
    condensed = sum(map(scan.condensed_similarities, scan.condensed_queries(queries), scan.condensed(vectors))) / 2
    rough = scan.rough_similarities(queries, scan.packed(vectors))
    close = scan.close_similarities(queries, scan.packed(vectors))
    assert all(0.8 < each[0] < 1.05 for each in (condensed, rough, close))  # the first may be a cell off
    assert max(*condensed[1:], *rough[1:], *close[1:]) < 0.8 - scan.FAR_BEHIND
