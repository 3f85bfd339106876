"""The benchmark. `Op` and `Tolerance` are its whole public interface; its modules are private."""

from pykern.bench._protocol import Op, Tolerance

__all__ = ["Op", "Tolerance"]
