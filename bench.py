"""Verify and time the ops: `pykern bench`, from a checkout."""

import sys

from pykern.cli import main

if __name__ == "__main__":
    sys.exit(main(["bench", *sys.argv[1:]]))
