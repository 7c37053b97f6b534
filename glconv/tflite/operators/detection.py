"""Detection."""

from __future__ import annotations

import numpy as np

from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.lookups import take_valid
from glconv.ops.ranking import top_k
from glconv.ops.reductions import position_of
from glconv.ops.suppression import corners_round_centres, pick_boxes
from glconv.tflite.operators.registry import operator


def _has_several_classes(node: Node) -> str | None:
    is_single = node.attributes.get("max_classes_per_detection", 1) == 1
    return None if is_single else "with several classes for each box"


def _decoded(call: Call, encodings: Value, anchors: Value) -> Value:
    """Boxes by their corners, from their offsets to anchors that are centres and sizes."""
    scales = [call[f"{name}_scale"] for name in "yxhw"]
    offsets = build.gather(encodings, 2, range(4)) / build.constant(np.array(scales, np.float32))
    sizes = build.gather(anchors, 1, [2, 3, 2, 3])
    is_centre = build.constant([1, 1, 0, 0])
    boxes = apply("where", is_centre, offsets * sizes + anchors, apply("exp", offsets) * sizes)
    return build.wide(corners_round_centres(boxes), encodings, anchors)


@operator(
    "TFLite_Detection_PostProcess",
    refuses=_has_several_classes,
    note="with one class for each box",
)
def postprocess(call: Call, encodings: Value, scores: Value, anchors: Value) -> list[Value]:
    """Gives the best boxes, their classes, their scores and their number. Spare rows are zero."""
    boxes, most = _decoded(call, encodings, anchors), call["max_detections"]
    _, size, columns = scores.shape
    scores = build.gather(scores, 2, range(columns - call["num_classes"], columns))
    scores = build.transpose(scores, (0, 2, 1))
    # A score that equals the threshold counts.
    least = float(np.nextafter(np.float32(call["nms_score_threshold"]), np.float32(-np.inf)))
    is_by_class = call.get("use_regular_nms")
    rivals = scores if is_by_class else build.reduce(scores, [1], "max")
    bound = call.get("detections_per_class", 100) if is_by_class else most
    picks = pick_boxes(boxes, rivals, min(bound, most), call["nms_iou_threshold"], least)
    _, classes, steps = picks.shape
    rows = build.constant(np.repeat(np.arange(classes), steps))
    picks = build.reshape(picks, [classes * steps])
    box = build.wide(apply("relu", picks), picks)
    where = build.wide(rows * size + box, picks)
    found = take_valid(build.reshape(rivals, [classes * size]), 0, where)
    found = apply("where", apply("less", picks, 0), -np.inf, found)
    best, order = top_k(build.gather(found, 0, range(max(most, classes * steps)), -np.inf), most, 0)
    order = build.wide(apply("minimum", order, classes * steps - 1), order)
    box, is_kept = build.wide(take_valid(box, 0, order), box, order), apply("less", -np.inf, best)
    if is_by_class:
        labels = take_valid(rows, 0, order)
    else:
        labels = take_valid(build.reshape(position_of(scores, 1, "max"), [size]), 0, box)
    corners = apply("where", build.reshape(is_kept, (most, 1)), take_valid(boxes, 1, box), 0)
    lists = [build.reshape(apply("where", is_kept, x, 0), (1, most)) for x in (labels, best)]
    return [corners, *lists, build.reduce(is_kept, [0], "sum")]
