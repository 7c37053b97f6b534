"""The WebGPU target: buffer storage, compute kernels, and the wgpu runtime."""
