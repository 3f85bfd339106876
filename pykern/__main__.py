"""`python -m pykern`."""

import sys

from pykern.cli import main

sys.exit(main())
