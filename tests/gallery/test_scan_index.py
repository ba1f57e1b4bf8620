import numpy as np

from edge.gallery import scan_index
from edge.recognition.matching import scan
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import palm_vector
from tests import hands


def test_the_index_ranks_as_a_fresh_one_would_through_any_changes():
    rng = np.random.default_rng(0)
    vectors = rng.integers(-127, 128, (200, scan.SCAN_SIZE), np.int8)
    queries = rng.integers(-24, 25, (scan.WAYS, 3, 17, scan.PART), np.int8)
    scores = scan.close_similarities(queries, scan.packed(vectors)).tolist()
    index, present = scan_index.ScanIndex(), set()
    assert index.best(queries, 5) == []
    for start in range(0, 200, 20):
        added = list(range(start, start + 20))
        index.add(added, vectors[added])
        gone = set(rng.choice(200, 90).tolist())
        index.discard(gone)
        present = (present | set(added)) - gone
        assert len(index) == len(present)
        for size in (20, 300):
            assert index.best(queries, size) == sorted(((scores[palm], palm) for palm in present), reverse=True)[:size]


def test_the_rough_pass_keeps_the_right_palm_in_a_crowd():
    field = Probe(hands.capture(0), None).field
    vectors = np.random.default_rng(0).normal(0, 30, (10_000, scan.SCAN_SIZE)).clip(-127, 127).astype(np.int8)
    vectors[7777] = palm_vector([Probe(hands.capture(0, 0), None).template()])
    index = scan_index.ScanIndex()
    index.add(range(len(vectors)), vectors)
    assert index.best(scan.queries(field), 1)[0][1] == 7777
    index.discard(range(3000))
    assert index.best(scan.queries(field), 1)[0][1] == 7777


def test_a_plain_favourite_shortens_the_shortlist_but_keeps_all_that_come_near():
    queries = scan.queries(Probe(hands.capture(0), None).field)
    vectors = np.random.default_rng(0).normal(0, 30, (10_000, scan.SCAN_SIZE)).clip(-127, 127).astype(np.int8)
    index = scan_index.ScanIndex()
    index.add(range(len(vectors)), vectors)
    assert len(index.best(queries, 16)) == 16
    own = np.array([palm_vector([Probe(hands.capture(0, pose), None).template()]) for pose in hands.ENROL_POSES] * 2)
    index.add(range(-len(own), 0), own)
    shortlist = [palm for _, palm in index.best(queries, 16)]
    assert set(shortlist[: len(own)]) == set(range(-len(own), 0))
    assert len(own) < len(shortlist) < len(index.best(queries, 16, in_full=True)) == 16


def test_ties_and_blank_vectors_give_a_shortlist_of_the_size_asked_for():
    index = scan_index.ScanIndex()
    index.add(range(3000), np.zeros((3000, scan.SCAN_SIZE), np.int8))
    queries = scan.queries(Probe(hands.capture(0), None).field)
    for each in (queries, np.zeros_like(queries)):
        assert [score for score, _ in index.best(each, 16)] == [0] * 16
