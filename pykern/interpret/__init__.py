"""Runs a kernel's Python function itself on NumPy tiles, and catches what a GPU would hide."""

from pykern.interpret._launch import launch
from pykern.interpret._memory import Pointer

__all__ = ["Pointer", "launch"]
