"""Turns a graph into shaders, as far as that is the same for every target.

A layer is a result that gets stored, and has the name of the last tensor that it computes. Biases,
batch norms, activations and residual additions cost no pass: they become the epilogue of the
convolution, product, pool or reduction before them. Reshapes, transposes, slices, pads and nearest
resizes are lazy `Operand`s, which their reader evaluates where it can. A join, or a gather by
computed indices, is a pass that takes the elementwise work after it too.

A dry run first collects the jobs of all layers, so that they can agree on schedules that let them
share programs. Constants and inputs take the layout that their first reader asks for.

Lanes past a tensor's edge hold zeros, and each group of a convolution starts a new vector. Padding
is a select, never a product with zero. Together these keep a NaN where the arithmetic puts it. A
load may lie outside its tensor if a select then drops the value: a texture clamps the address, and
WebGPU keeps it inside the buffer.

Kernels see only float32s. A layout says how its vectors are stored, a load widens them, and a store
rounds them with `nearest_half`, which turns an overflow into a NaN. A *wide* tensor keeps all 32
bits on a half-float profile: in a float32 buffer on WebGPU, an integer texture on WebGL2, and four
RGBA8 pixels on WebGL1.
"""
