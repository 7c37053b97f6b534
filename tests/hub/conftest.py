import json

import onnx
import pytest

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PROCESSOR = {
    "size": {"shortest_edge": 16},
    "do_center_crop": True,
    "crop_size": {"height": 12, "width": 14},
    "resample": 3,
    "do_normalize": True,
    "image_mean": MEAN,
    "image_std": STD,
}
NETWORK = """<ir_version: 8, opset_import: ["" : 17]>
main (float[N,C,H,W] pixel_values) => (float[N,C] logits, float[N,C,H,W] seen) {
    logits = ReduceMean <axes = [2, 3], keepdims = 0> (pixel_values)
    seen = Identity (pixel_values)
}"""


@pytest.fixture
def repository(tmp_path):
    """A folder as on the hub, whose model gives back what it was fed, and its mean colour."""
    folder = tmp_path / "repository"
    (folder / "onnx").mkdir(parents=True)
    onnx.save(onnx.parser.parse_model(NETWORK), folder / "onnx/model.onnx")
    (folder / "preprocessor_config.json").write_text(json.dumps(PROCESSOR))
    labels = {"0": "red", "1": "green", "2": "blue"}
    (folder / "config.json").write_text(json.dumps({"id2label": labels}))
    return folder
