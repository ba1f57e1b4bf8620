"""The one place that opens onnxruntime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import

import onnxruntime


def run(model: str, **inputs: NDArray[Any]) -> NDArray[Any]:
    """The first output of the graph `model`.onnx, computed on the calling thread."""
    output: NDArray[Any] = _session(model).run(None, inputs)[0]
    return output


@cache
def _session(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graph = str(Path(__file__).with_name(f"{model}.onnx"))  # given bytes, the session would keep a copy of them
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
