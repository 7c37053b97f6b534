"""Face meshes: MediaPipe's BlazeFace finds the faces, and its face mesh runs on each of them."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import glconv
from examples import web_zoo, zoo

FRAME = 640
"""The side of the square that a frame is fitted into."""
MOST_FACES = 8
SAMPLE_TILTS = (-55, 0, 150)

_DETECTOR_SIDE = 128
_MESH_SIDE = 192
_POINTS = 468
_LEAST_SCORE = 0.7
"""It is above MediaPipe's 0.5, as the turned views give more chances for a false find."""
_EDGE_SLACK = 0.95
"""A third point may lie a little inside an edge's ball, or most quadrilaterals would stay open."""
_MARGIN = 1.5
"""The mesh network was trained on squares this many times as wide as the detector's boxes."""


def sample() -> Image.Image:
    """One portrait, at three tilts."""
    head, disc = zoo.picture("astronaut", 240, 240, (119, 10, 329, 220)), Image.new("L", (960, 960))
    ImageDraw.Draw(disc).ellipse((20, 20, 940, 940), 255)
    picture = Image.new("RGB", (720, 320), (40, 44, 52))
    for place, degrees in enumerate(SAMPLE_TILTS):
        tilted = head.rotate(-degrees, Image.Resampling.BICUBIC)
        picture.paste(tilted, (240 * place, 40), disc.reduce(4))
    return picture


def anchors() -> np.ndarray:
    """The (x, y) of each candidate: 2 in each cell of a fine grid, then 6 in a coarse one's."""
    grids = []
    for stride, repeats in ((8, 2), (16, 6)):
        rows, columns = np.indices((_DETECTOR_SIDE // stride,) * 2).reshape(2, -1)
        grids.append(np.repeat((np.stack([columns, rows], 1) + 0.5) * stride, repeats, 0))
    return np.concatenate(grids).astype(np.float32)


def turned(x: Any, y: Any, angle: Any) -> tuple[Any, Any]:
    """The point (x, y) turned about the origin, clockwise as an image is shown."""
    cos, sin = glconv.cos(angle), glconv.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def pipeline() -> glconv.Model:
    detector = glconv.compile(web_zoo.get_model("blazeface"))
    landmarks = glconv.compile(web_zoo.get_model("facemesh"))

    def detect(frame: Any) -> tuple[Any, Any, Any, Any]:
        """The x and y of each face's centre, its width, and its tilt."""
        # The detector knows only faces that are roughly upright, so it sees all four quarter turns.
        views = [glconv.avg_pool2d(frame, FRAME // _DETECTOR_SIDE).transpose(0, 2, 3, 1) * 2 - 1]
        for _ in range(3):
            views.append(views[-1][:, :, ::-1].transpose(0, 2, 1, 3))
        offsets, logits = detector(glconv.concat(views, 0))
        turns = np.repeat(np.arange(4, dtype=np.float32) * math.pi / 2, len(anchors()))
        centres = (offsets[:, :, :2] + (anchors() - _DETECTOR_SIDE / 2)).reshape(-1, 2)
        x, y = turned(centres[:, 0], centres[:, 1], turns)
        offsets, scores = offsets.reshape(-1, 16), glconv.sigmoid(logits.reshape(-1))
        half = offsets[:, 2] / 2
        boxes = glconv.stack([x - half, y - half, x + half, y + half], 1)
        kept = glconv.nms(boxes, scores, 0.3, score_threshold=_LEAST_SCORE, max_boxes=MOST_FACES)
        right_eye, left_eye = offsets[kept][:, 4:6], offsets[kept][:, 6:8]
        across = left_eye - right_eye
        tilt = glconv.atan2(across[:, 1], across[:, 0]) + glconv.index_select(turns, 0, kept)
        scale = FRAME / _DETECTOR_SIDE
        return (
            x[kept] * scale + FRAME / 2,
            y[kept] * scale + FRAME / 2,
            half[kept] * 2 * scale,
            tilt,
        )

    def meshes(frame: Any) -> dict[str, Any]:
        """Gives 468 points (x, y) for each face, in the frame's pixels, and how sure it is."""
        x, y, width, tilt = detect(frame)
        half = width * (_MARGIN / 2)
        boxes = glconv.stack([x - half, y - half, x + half, y + half], 1)
        upright = glconv.roi_align(
            frame, [boxes], _MESH_SIDE, sampling_ratio=1, aligned=True, angles=tilt
        )
        points, scores, _ = landmarks(upright.transpose(0, 2, 3, 1))
        points = (points.reshape(-1, _POINTS, 3) / (_MESH_SIDE / 2) - 1) * half[:, None, None]
        right, down = turned(points[:, :, 0], points[:, :, 1], tilt[:, None])
        meshes = glconv.stack([x[:, None] + right, y[:, None] + down], 2)
        return {"meshes": meshes, "scores": scores[:, 0]}

    return glconv.compile(meshes, shapes=[(1, 3, FRAME, FRAME)])


def edges() -> list[list[int]]:
    """The pairs of points to join: those with no third one in the ball between them."""
    # On a blank picture, the network gives the average face.
    blank = np.full((1, _MESH_SIDE, _MESH_SIDE, 3), 0.5, np.float32)
    points = glconv.compile(web_zoo.get_model("facemesh"))(blank)[0].reshape(_POINTS, 3)
    squares = ((points[:, None] - points) ** 2).sum(2)
    is_edge = [(own + squares).min(1) >= own * _EDGE_SLACK for own in squares]
    return [[int(a), int(b)] for a, b in np.argwhere(np.triu(is_edge, 1))]


def export(site: Path) -> Any:
    (site / "edges.json").write_text(json.dumps(edges()))
    frame = ImageOps.pad(sample(), (FRAME, FRAME))
    pixels = np.asarray(frame, np.float32).transpose(2, 0, 1)[None] / 255
    return pipeline().export(site / "model", fit="contain", sample={"frame": pixels})
