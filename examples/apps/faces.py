"""Face detection: MediaPipe's BlazeFace, with its decoding and suppression, in one bundle."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

import glconv
from examples import web_zoo

SIZE = 128
MOST_FACES = 16
SAMPLE = ("astronaut", 512, 288, (0, 0, 512, 288))


def anchors() -> np.ndarray:
    """The (x, y) of each candidate: 2 in each cell of a fine grid, then 6 in a coarse one's."""
    grids = []
    for stride, repeats in ((8, 2), (16, 6)):
        rows, columns = np.indices((SIZE // stride,) * 2).reshape(2, -1)
        grids.append(np.repeat((np.stack([columns, rows], 1) + 0.5) * stride, repeats, 0))
    return np.concatenate(grids).astype(np.float32)


def pipeline() -> glconv.Model:
    network = glconv.compile(web_zoo.get_model("blazeface"))

    def detect(image: Any) -> dict[str, Any]:
        """Gives boxes (left, top, right, bottom) and six points a face, in the input's pixels."""
        offsets, logits = network(image)
        offsets, scores = offsets[0], glconv.sigmoid(logits[0, :, 0])
        centres, halves = offsets[:, :2] + anchors(), offsets[:, 2:4] / 2
        boxes = glconv.concat([centres - halves, centres + halves], 1)
        points = offsets[:, 4:] + np.tile(anchors(), 6)
        kept = glconv.nms(boxes, scores, 0.3, score_threshold=0.5, max_boxes=MOST_FACES)
        return {"boxes": boxes[kept], "points": points[kept], "scores": scores[kept]}

    return glconv.compile(detect, shapes=[(1, SIZE, SIZE, 3)])


def export(site: Path) -> Any:
    return pipeline().export(site / "model", mean=0.5, std=0.5, fit="contain")
