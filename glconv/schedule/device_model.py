"""What things cost on one kind of device. The unit is one scalar multiply-add by one thread."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class DeviceModel:
    """A thread is a fragment or a compute shader's invocation. Each target has its own models."""

    load: float
    """The cost of reading one vector."""
    address: float
    """What a load costs more if its place in a cell is not known while compiling."""
    store: float
    carry: float
    """The cost of taking one running sum from a turn of a loop to the next."""
    thread: float
    """The cost of starting a thread."""
    launch: float
    """The cost of a pass that does nothing."""
    registers: int
    """The vectors that a turn can hold. Each one more slows its arithmetic by a hundredth."""
    idle_threads: int
    """Filling and draining the device takes as long as this many threads do."""
    busy_threads: int
    """With this many threads the device is busy, and sharing a sum among more repays nothing."""
    waiting: float = 0
    """Each thread short of that many costs this share of one, as the others wait for loads."""
    few_vectors: int
    """Reducing this many vectors in one pass costs less than a second pass would."""
    few_steps: int = 64
    """And so does reducing this many into each result."""
    blocks_rows: bool = True
    """Whether one thread may take neighbours in a row, and not leave them to its neighbours."""
    unrolls_columns: bool = False
    """Whether a window's columns may be written out alone, for pixels above each other."""
    folds_inputs: bool = False
    """Whether a convolution may work out a cheap input as it reads it."""
    empty_program: float
    """Compiling anything at all takes as long as compiling a loop body of this cost."""
    longest_body: float
    """No loop body may cost more than this, as the time to compile it grows with it."""
    program_price: float
    """One program less to compile is worth this share of every run."""
    least_program_price: float
    """However small a plan is, saving one program is worth at least this cost."""
    least_upgrade_price: float = 0
    """A schedule that needs its input in another layout has to save at least this cost."""
