"""Weights in a uniform block, which a GPU reads while it fetches the inputs.

That is fast only if neighbouring fragments read the same weights, and a block is small. So the
result lies in *planes*, each with all the pixels of one or two vectors of channels, and each plane
has a draw and a block of its own. The input must lie in planes too, or else neighbouring
fragments fetch texels that are far apart. So a plan's dry run notes the shapes of such inputs. A
layer of at most four input channels, a repacking and Winograd's transforms then write those shapes
in planes. Other kernels do not, as on an H200 that cost them as much as their readers gained.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from glconv.arrays import Shape
from glconv.boxes import cover, divisors, on_axis
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels import cost, taps
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.uploads import Constant, known_constant
from glconv.schedule.scheduler import Cost
from glconv.schedule.tuning import Schedule
from glconv.shader import ZERO
from glconv.sizes.extents import has_open
from glconv.target.layout import Layout
from glconv.webgl.builder import WebGlBuilder
from glconv.webgl.fragments import FragmentShader
from glconv.webgl.models import FragmentModel
from glconv.webgl.uniform_blocks import UniformLayout

# On an H200, planes of more vectors gained nothing, and turns of more steps took up to 2.5 times
# as long. Short turns also suit llvmpipe, which takes seconds to compile a few hundred reads.
_MOST_PLANE_VECTORS = 2
_MOST_STEPS_A_TURN = 5
# There, a fetch took up to this many times as long where neighbours read texels that are far apart.
_WORST_SCATTER = 5


def wants_planes(builder: Builder, shape: Shape) -> bool:
    """Whether a layer with uniform weights is expected to read a tensor of this shape."""
    sources = builder.scheduler.upgraded_sources
    return _long_axes(shape) in map(_long_axes, sources)


def _long_axes(shape: Shape) -> Shape:
    return tuple(extent for extent in shape if extent != 1)


def _is_in_planes(inputs: Layout, contraction: Contraction) -> bool:
    divided = [axis for axis in inputs.order if inputs.cells[axis] > 1]
    return contraction.axis in divided and divided[-1] in contraction.shared


def _cell_of_weights(contraction: Contraction, vectors: int) -> Shape:
    """The weights of a plane of so many vectors, as a block of their layout."""
    outputs = on_axis(contraction.rank, contraction.axis, vectors)
    return (*outputs, 4 * contraction.slices, *contraction.weight.shape[contraction.rank + 1 :])


class UniformWeights(StoredWeights):
    def __init__(self, builder: Builder, contraction: Contraction, schedule: Schedule) -> None:
        shape, rank, axis = contraction.weight.shape, contraction.rank, contraction.axis
        self._layout = UniformLayout.in_cells(
            shape,
            on_axis(len(shape), axis, 4),
            _cell_of_weights(contraction, schedule.block[axis]),
            (*contraction.shared, *contraction.groups, *range(rank + 1, len(shape)), axis, rank),
        )
        known = known_constant(contraction.weight)
        assert known is not None
        # The operand is a new one, as other readers of the constant must not find it in a block.
        own = replace(contraction, weight=Constant(builder, known))
        super().__init__(builder, own, self._layout)

    def keep_to_plane(self, shader: KernelShader, vector: Coordinates) -> None:
        """A draw covers whole strips, and so may reach into the planes beside its own."""
        assert isinstance(shader, FragmentShader)
        if self._layout.height > 1:
            first = (*self._own(vector), *[ZERO] * (len(self._layout.shape) - len(vector)))
            shader.keep_to_bound_cell(self._layout, first)


def uniform_costs(
    builder: Builder, contraction: Contraction, job: cost.Sliding, inputs: Layout
) -> dict[Schedule, Cost]:
    """The schedules with uniform weights. A dry run assumes that the input will suit them."""
    assert isinstance(builder, WebGlBuilder)
    if (
        not contraction.has_constant_weights
        or contraction.chunk is not None
        or contraction.window.transposed
        or has_open((*contraction.shape, *contraction.x.shape))  # the planes would move
        or contraction.axis == contraction.rank - 1  # plain matrix products have not been timed
        or math.prod(contraction.shape[axis] for axis in contraction.shared) <= 1
        or not (builder.is_dry_run or _is_in_planes(inputs, contraction))
    ):
        return {}
    fitting = builder.uniform_block_vectors // max(math.prod(_cell_of_weights(contraction, 1)), 1)
    most = min(fitting, _MOST_PLANE_VECTORS, job.vectors[contraction.axis])
    if builder.is_dry_run:
        job = job._replace(input_block=(builder.max_block,) * contraction.rank)
    costs = _costs(job, builder.model, builder.max_block, most)
    if math.prod(inputs.block) > 1:
        return costs
    # Inputs from the host have no block. No gain is known for those, so only tuning picks these.
    return dict.fromkeys(costs, Cost(math.inf, math.inf))


def _schedules(job: cost.Sliding, max_block: int, most_vectors: int) -> Iterator[Schedule]:
    assert job.mixing is not None
    axis, slices = job.mixing.axis, job.mixing.slices
    steps = taps.steps(job.window)
    counts = divisors(slices) if math.prod(steps) == 1 else [1]
    unrolls = [(*unroll, count) for unroll in cost.unrolls(steps) for count in counts]
    unrolls = [unroll for unroll in unrolls if math.prod(unroll) <= _MOST_STEPS_A_TURN]
    for vectors in range(1, most_vectors + 1):
        for pixels in cost.blocks(job.vectors, job.shared, max_block // vectors):
            block = (*pixels[:axis], vectors, *pixels[axis + 1 :])
            yield from (Schedule(block, unroll, uniform=True) for unroll in unrolls)


def _scatter(job: cost.Sliding, block: Shape) -> float:
    """How many texels lie from the input of one fragment to that of the next."""
    axis = max((a for a in job.shared if job.vectors[a] > block[a]), default=job.shared[-1])
    strides = (*[1] * (len(block) - job.window.rank), *job.window.stride)
    return min(max(block[axis] * strides[axis] / job.input_block[axis], 1), _WORST_SCATTER)


@lru_cache(maxsize=256)
def _costs(
    job: cost.Sliding, model: FragmentModel, max_block: int, most_vectors: int
) -> dict[Schedule, Cost]:
    costs = {}
    for schedule in _schedules(job, max_block, most_vectors):
        cells = cover(job.vectors, schedule.block)
        turn, turns = cost.turn_of(job, schedule), cost.turns_of(job, schedule)
        scatter = _scatter(job, schedule.block)
        weights = turn.multiplies / (4 * math.prod(schedule.block[a] for a in job.shared))
        delay = max(
            turn.fetches * model.load * (scatter - 1), weights * model.uniform - turn.cost(model)
        )
        planes = math.prod(count for axis, count in enumerate(cells) if axis not in job.shared)
        run, programs = cost.estimate(model, turn, turns, job.vectors, schedule)
        run += math.prod(cells) * turns * delay + (planes - 1) * model.next_draw
        costs[schedule] = Cost(run, programs)
    return costs
