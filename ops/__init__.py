"""Five ONNX operators, written as pykern kernels."""
