"""Kernels that every target can run. Each has one algorithm, and speaks in coordinates only.

A kernel takes a `Builder`, operands and an `Epilogue`. It puts its inputs on the device with
`builder.store`, and gives `builder.launch` a function that computes one thread's vectors.
`accumulate` handles long sums. A convolution's algorithm is listed in its target's `target.py` and
in `ops/convolution.py`, and any other kernel in `lowering/lower.py`.
"""
