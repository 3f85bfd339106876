"""The compiler: Python's syntax tree, to tile IR, to thread IR, to WGSL. It is private."""

from pykern.lower.pipeline import lower

__all__ = ["lower"]
