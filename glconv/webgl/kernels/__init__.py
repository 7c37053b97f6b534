"""The kernels that are written for fragment shaders.

Fragment shaders have no shared memory, so speed comes from the fetches that are saved for each
multiplication. A GPU needs about 1,750 fragments in flight, so a deep sum over few pixels is shared
among fragments, and a second pass adds the shares.

A depthwise layer is not fused with the pointwise one after it, as that would leave a fragment one
pixel, and more than double the fetches.
"""
