"""The one place that opens onnxruntime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import

import onnxruntime


def run(model: str, **inputs: NDArray[Any]) -> NDArray[Any]:
    """The first output of the graph `model`.onnx, computed on the calling thread."""
    output: NDArray[Any] = _session(model).run(None, inputs)[0]
    return output


def products(rows: NDArray[Any], columns: NDArray[Any], zero: int = 0) -> NDArray[Any]:
    """(w, m, d) uint8 less `zero`, times (w, d, n) int8, as int32."""
    return run("products", rows=rows, columns=columns, zero=np.array(zero, np.uint8))


@cache
def _session(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graph = str(Path(__file__).with_name(f"{model}.onnx"))  # given bytes, the session would keep a copy of them
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
