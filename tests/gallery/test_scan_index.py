import numpy as np

from edge.gallery import scan_index
from edge.recognition import scan


def test_chunks_rank_as_one_matrix_would_through_any_changes(monkeypatch):
    monkeypatch.setattr(scan_index, "CHUNK_PALMS", 7)
    rng = np.random.default_rng(0)
    vectors = rng.integers(-127, 128, (200, scan.SCAN_SIZE), np.int8)
    queries = rng.integers(1, 128, (9, scan.SCAN_SIZE), np.uint8)
    scores = scan.similarities(queries, np.ascontiguousarray(vectors.T)).tolist()
    index, present = scan_index.ScanIndex(), set()
    assert index.best(queries, 5) == []
    for start in range(0, 200, 20):
        added = list(range(start, start + 20))
        index.add(added, vectors[added])
        gone = set(rng.choice(200, 90).tolist())
        index.discard(gone)
        present = (present | set(added)) - gone
        assert len(index) == len(present)
        for size in (5, 300):
            assert index.best(queries, size) == sorted(((scores[palm], palm) for palm in present), reverse=True)[:size]
