"""Runs a kernel's Python function itself on NumPy tiles, and catches what a GPU would hide.

It is private: `PYKERN_INTERPRET=1` is the way in.
"""

from pykern.interpret._launch import launch
from pykern.interpret._memory import Pointer

__all__ = ["Pointer", "launch"]
