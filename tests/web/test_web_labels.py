"""Labels are read as users save them, and must fit an output."""

import json

import pytest

import glconv
from glconv.web.labels import read_labels
from tests.onnx.models import parse

NAMES = ["red", "sky blue", "grün"]
FILES = {
    "blank lines": "\nred\n\n sky blue \ngrün\n\n",
    "csv.writer on Windows": "\ufeff" + "\r\r\n".join(NAMES),
    "a JSON list": json.dumps(NAMES, indent=1),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_labels(name, tmp_path):
    (path := tmp_path / "labels.txt").write_bytes(FILES[name].encode())
    assert read_labels(path) == NAMES


def exported(shape, count, folder, node="Relu"):
    model = parse(f"main (float{shape} x) => (y) {{ y = {node} (x) }}")
    glconv.compile(model, device="webgl2").export(folder, labels=list(map(str, range(count))))
    return len(json.loads((folder / "model.json").read_text())["labels"])


@pytest.mark.parametrize(
    ("shape", "count", "node"),
    [
        ([1, 21], 21, "Relu"),
        ([1, 1], 2, "Sigmoid"),
        ([1, 8, 9, 21], 21, "Relu"),
        ([1, 21, 8, 9], 21, "ArgMax <axis = 1>"),
        ([1, 25, 40], 21, "Relu"),  # a box beside the scores
        ([1, 10, 6], 21, "Relu"),  # a box, a score and a class
    ],
)
def test_labels_that_fit(shape, count, node, tmp_path):
    assert exported(shape, count, tmp_path, node) == count


@pytest.mark.parametrize(
    ("shape", "node", "message"),
    [
        ([1, 21], "Relu", r"shape \(1, 21\)"),
        ([1, 21, 20, 9], "Relu", r"shape \(1, 21, 20, 9\)"),
        ([1, 21, 8, 9], "ArgMax <axis = 1>", "classes 0 to 20"),
    ],
)
def test_a_wrong_count_is_refused_with_both_numbers(shape, node, message, tmp_path):
    with pytest.raises(glconv.ArgumentError, match=f"there are 20 labels.*{message}"):
        exported(shape, 20, tmp_path / "out", node)
    assert not (tmp_path / "out").exists()
