"""Results go to stdout, and progress to stderr when that is a terminal."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(what: str, total: int) -> "tqdm[NoReturn]":
    return tqdm(desc=what, total=total, disable=None, leave=False, dynamic_ncols=True)


def say(text: str) -> None:
    tqdm.write(text, file=sys.stdout)
    sys.stdout.flush()
