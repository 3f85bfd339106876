"""A peer's process: answers pickled requests on stdin until that closes."""

import functools
import os
import pickle
import sys
from pathlib import Path

from pykern.bench._catalog import Catalog
from pykern.bench._errors import describe

_MAX_REASON = 200


@functools.cache
def _peer() -> object:
    name, *modules = sys.argv[1:]
    if name == "ort":
        from pykern.bench._peers.ort import OrtPeer

        return OrtPeer()
    from pykern.bench._peers.torch import TorchPeer

    return TorchPeer(Catalog([Path(module) for module in modules]), compiled=name == "compile")


def _answer(method: str, *arguments: object) -> tuple[str, object]:
    try:
        return "done", getattr(_peer(), method)(*arguments)
    except NotImplementedError as error:
        outcome, reason = "refused", str(error) or "it has no such op"
    except Exception as error:
        outcome, reason = "failed", describe(error)
    return outcome, reason.splitlines()[0][:_MAX_REASON]


def main() -> None:
    # Whatever the peer prints must stay out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # There are many of these processes already; each need not start a pool of its own.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    with open(0, "rb") as requests:
        while requests.peek(1):
            pickle.dump(_answer(*pickle.load(requests)), answers)
            answers.flush()


if __name__ == "__main__":
    main()
