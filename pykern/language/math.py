"""The functions of `libdevice`, where older Tritons kept them, with the quicker `exp`."""

from pykern.language._elementary import fdiv as fdiv
from pykern.language._elementary import umulhi as umulhi
from pykern.language.extra.libdevice import *  # noqa: F403

# isort: split
from pykern.language import _arithmetic, _exponentials
from pykern.language.extra.libdevice import __getattr__ as __getattr__

exp = _exponentials.exp
max, min = _arithmetic.maximum, _arithmetic.minimum
