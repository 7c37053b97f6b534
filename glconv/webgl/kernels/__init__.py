"""One algorithm a file: operands in, draws out. Kernels speak in logical coordinates only."""
