from importlib.resources import files

import numpy as np
import onnx

from edge.recognition.matching import scan
from palmgate_models import build_scan


def test_the_shipped_graph_is_the_one_its_script_builds():
    shipped = onnx.load_from_string(files("models").joinpath("scan.onnx").read_bytes())
    assert shipped.graph == build_scan.build().graph


def test_the_product_is_exact_at_the_extremes_of_both_ranges():
    rng = np.random.default_rng(0)
    queries = rng.choice([-63, 63], (scan.WAYS, 3, 17, scan.PART)).astype(np.int8)
    vectors = rng.choice([-127, 127], (50, scan.SCAN_SIZE)).astype(np.int8)
    parts = vectors.reshape(50, scan.WAYS, scan.PART).astype(int)
    plain = np.einsum("nwd,wsd->nws", parts, queries[:, 0, 1:].astype(int)).max(axis=2).sum(axis=1)
    assert scan.similarities(queries, scan.packed(vectors)).tolist() == plain.tolist()
