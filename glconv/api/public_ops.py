"""Every public op, as a function that runs on a device or joins a trace."""

from glconv.api.functions import public
from glconv.ops import OPS

# Their signatures are in `public_ops.pyi`, which `scripts/write_stubs.py` generates.
globals().update({name: public(name) for name in OPS})
