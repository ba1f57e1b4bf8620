from importlib.resources import files

import numpy as np
import onnx
import pytest

from palmgate_models import build_products, runtime


def test_the_shipped_graph_is_the_one_its_script_builds():
    shipped = onnx.load_from_string(files("models").joinpath("products.onnx").read_bytes())
    assert shipped.graph == build_products.build().graph


@pytest.mark.parametrize("height", [1, 3, 48])
def test_the_product_is_exact_at_the_extremes_of_digits_and_counts(height):
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 227], (3, height, 900)).astype(np.uint8)
    columns = rng.choice([-72, 72], (3, 900, 50)).astype(np.int8)
    assert np.array_equal(runtime.products(rows, columns), rows.astype(int) @ columns)
