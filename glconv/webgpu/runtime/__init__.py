"""Runs plans through wgpu-py. It knows nothing of operators, and alone imports wgpu."""
