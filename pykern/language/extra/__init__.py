"""What Triton keeps apart from its core language."""

from pykern.language.extra import cuda, libdevice

__all__ = ["cuda", "libdevice"]
