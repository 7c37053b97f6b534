"""The kernels that are written for fragment shaders."""
