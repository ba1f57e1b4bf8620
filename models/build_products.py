"""Builds products.onnx, which holds no weights. Run it as `python -m palmgate_models.build_products`."""

from pathlib import Path

from onnx import ModelProto, checker, parser

SOURCE = """
<ir_version: 8, opset_import: ["" : 17]>
products (uint8[W, M, D] rows, int8[W, D, N] columns, uint8 zero) => (int32[W, M, N] products) {
    products = MatMulInteger (rows, columns, zero)
}
"""


def build() -> ModelProto:
    """(rows − zero) · columns for a stack of integer matrices, which numpy would not hand to vector instructions."""
    model = parser.parse_model(SOURCE)
    checker.check_model(model, full_check=True)
    return model


if __name__ == "__main__":
    Path(__file__).with_name("products.onnx").write_bytes(build().SerializeToString())
