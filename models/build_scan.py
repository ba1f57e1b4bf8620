"""Builds scan.onnx, which holds no weights. Run it as `python -m palmgate_models.build_scan`."""

from pathlib import Path

from onnx import ModelProto, checker, parser

SOURCE = """
<ir_version: 8, opset_import: ["" : 17]>
scan (uint8[W, N, D] palms, int8[W, D, Q] queries, uint8 zero) => (int32[N] total) {
    products = MatMulInteger (palms, queries, zero)
    best = ReduceMax <axes = [2], keepdims = 0> (products)
    first = Constant <value_ints = [0]> ()
    total = ReduceSum <keepdims = 0> (best, first)
}
"""


def build() -> ModelProto:
    """total[n] = Σ over w of the max over q of (palms[w, n] − zero) · queries[w, :, q]."""
    model = parser.parse_model(SOURCE)
    checker.check_model(model, full_check=True)
    return model


if __name__ == "__main__":
    Path(__file__).with_name("scan.onnx").write_bytes(build().SerializeToString())
