"""Ops that cut computed regions out of images, as the second stage of a pipeline does."""

from __future__ import annotations

from collections.abc import Sequence

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.arguments import Ints, flag, integer, real, sizes
from glconv.ops.regions import Regions, affine_points
from glconv.ops.registry import op
from glconv.sizes import agree


@op
def roi_align(
    x: Value,
    boxes: Value | Sequence[Value],
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    angles: Value | Sequence[Value] | None = None,
) -> Value:
    """Cut each box out of `x` (N, C, H, W), and resize it to `output_size`.

    `boxes` is a list with a (K, 4) tensor for each image, whose rows are (x1, y1, x2, y2), or one
    (K, 5) tensor whose rows start with the image's number. `angles` turns each box about its
    centre, clockwise as the image is shown, in radians.
    """
    if isinstance(boxes, Value):
        if boxes.ndim != 2 or boxes.shape[1] != 5:
            raise ArgumentError(f"boxes must be (K, 5) or a list of (K, 4), not {boxes.shape}")
        images, corners = build.gather(boxes, 1, 0), build.gather(boxes, 1, range(1, 5))
    else:
        if not agree([len(boxes)], x.shape[:1]) or any(own.ndim != 2 for own in boxes):
            shapes = [own.shape for own in boxes]
            raise ArgumentError(f"boxes needs a (K, 4) for each image of {x.shape}, not {shapes}")
        numbers = [build.full(own.shape[:1], number) for number, own in enumerate(boxes)]
        images, corners = build.concat(numbers, 0), build.concat(boxes, 0)
    if angles is not None:
        angles = angles if isinstance(angles, Value) else build.concat(angles, 0)
        if not agree(angles.shape, images.shape):
            raise ArgumentError(f"angles must have shape {images.shape}, not {angles.shape}")
    regions = Regions(
        corners,
        images,
        sizes("output_size", output_size, 2, least=1),
        real("spatial_scale", spatial_scale),
        flag("aligned", aligned),
        angles,
    )
    return regions.pool(x, integer("sampling_ratio", sampling_ratio))


@op
def affine_grid(theta: Value, size: Sequence[int], align_corners: bool | None = None) -> Value:
    """The grid with which `grid_sample` applies the matrices `theta`, (N, 2, 3) or (N, 3, 4).

    `size` is that of the warped images: (N, C, H, W) or (N, C, D, H, W).
    """
    shape = sizes("size", size, least=0)
    if len(shape) not in (4, 5):
        raise ArgumentError(f"size must be (N, C, H, W) or (N, C, D, H, W), not {size!r}")
    sizes("size", shape[1:], least=1)  # only the batch may be empty, as a count may
    return affine_points(theta, shape, flag("align_corners", align_corners or False))
