"""The same functions as `pykern.language.extra.libdevice`."""

from pykern.language.extra.libdevice import *  # noqa: F403
from pykern.language.extra.libdevice import __getattr__ as __getattr__
