"""Every op again, in plain float64 NumPy: what glconv's results are checked against.

The functions take the same arguments as their twins in `glconv`, and need no GL.
"""

from glconv.ops import OPS
from glconv.reference.twins import twin

# Their signatures are in `__init__.pyi`, which `scripts/write_stubs.py` generates.
globals().update({name: twin(name) for name in OPS})
