"""The kernels that are written for compute shaders, whose threads can work together."""
