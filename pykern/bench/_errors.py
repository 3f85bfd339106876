"""How the benchmark words what went wrong."""

from pykern.errors import PykernError


class UsageError(PykernError):
    """A mistake in a flag or a file, which one line explains."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().removesuffix(":")


def quote(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
