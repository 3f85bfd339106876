"""ONNX's MaxPool."""

from .op import max_pool

__all__ = ["max_pool"]
