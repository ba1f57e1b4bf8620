"""Builds scan.onnx, which holds no weights. Run it as `python -m models.build_scan`."""

from pathlib import Path

from onnx import ModelProto, checker, parser

SOURCE = """
<ir_version: 8, opset_import: ["" : 17]>
scan (uint8[Q, D] queries, int8[D, N] vectors, uint8 zero) => (int32[N] best) {
    products = MatMulInteger (queries, vectors, zero)
    best = ReduceMax <axes = [0], keepdims = 0> (products)
}
"""


def build() -> ModelProto:
    """best[n] = max over q of (queries[q] − zero) · vectors[:, n]."""
    model = parser.parse_model(SOURCE)
    checker.check_model(model, full_check=True)
    return model


if __name__ == "__main__":
    Path(__file__).with_name("scan.onnx").write_bytes(build().SerializeToString())
