"""ONNX graphs, the code that builds them, and the one place that opens onnxruntime."""
