"""The benchmark. `Op` and `Tolerance` are its whole public interface; its modules are internal."""

from pykern.bench.protocol import Op, Tolerance

__all__ = ["Op", "Tolerance"]
