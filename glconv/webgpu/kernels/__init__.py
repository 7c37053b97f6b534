"""The kernels that are written for compute shaders, whose threads can work together.

A small layer cannot fill a GPU, and costs about as much as its dispatch. A large one is bound by
its loads. These kernels answer both through workgroup memory. Each may decline a layer, which the
general kernel in `contraction` then takes. `webgpu.timing` decides between schedules, algorithms
and fusions, and scores an idle card and a full one alike. Layers that run in one dispatch are one
layer to `compare`.
"""
