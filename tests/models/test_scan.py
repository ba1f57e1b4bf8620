from importlib.resources import files

import numpy as np
import onnx

from edge.recognition import scan
from models import build_scan


def test_the_shipped_graph_is_the_one_its_script_builds():
    shipped = onnx.load_from_string(files("models").joinpath("scan.onnx").read_bytes())
    assert shipped.graph == build_scan.build().graph


def test_the_product_is_exact_at_the_extremes_of_both_ranges():
    rng = np.random.default_rng(0)
    queries = rng.choice([1, 127], (9, scan.SCAN_SIZE)).astype(np.uint8)
    vectors = rng.choice([-127, 127], (scan.SCAN_SIZE, 50)).astype(np.int8)
    plain = ((queries.astype(int) - 64) @ vectors.astype(int)).max(axis=0)
    assert scan.similarities(queries, vectors).tolist() == plain.tolist()
