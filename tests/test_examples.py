import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from examples import classify, refresh_notebooks, train_filter, zoo
from glconv.engine import transfer
from tests.support import assert_close

NOTEBOOKS = pytest.mark.parametrize("path", refresh_notebooks.NOTEBOOKS, ids=lambda path: path.stem)


@pytest.mark.long
def test_the_demo_finds_the_cat():
    result = CliRunner().invoke(classify.main, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    classes = re.findall(r"%  (.*)", result.stdout)
    assert len(classes) == 5 and all("cat" in name for name in classes[:3])
    assert re.search(r"renderer +\S", result.stdout) and " ms" in result.stdout
    assert float(re.search(r"largest error +(\S+)", result.stdout)[1]) < 1e-4


def test_the_demo_takes_an_image_file(tmp_path):
    cat = (zoo.photo("chelsea", 300, 224)[0].transpose(1, 2, 0) * 255).round().astype(np.uint8)
    Image.fromarray(cat).save(tmp_path / "cat.png")
    middle = cat[:, 38:-38].transpose(2, 0, 1)[None] / 255
    assert_close(classify.load(tmp_path / "cat.png"), (middle - classify.MEAN) / classify.STD)
    result = CliRunner().invoke(classify.main, [__file__], catch_exceptions=False)
    assert result.exit_code == 1 and "is no image" in result.stderr


def test_training_finds_the_filter_and_reads_back_only_losses(device, monkeypatch):
    sizes, download = [], transfer.download

    def record(*arguments):
        values = download(*arguments)
        sizes.append(values.size)
        return values

    monkeypatch.setattr(transfer, "download", record)
    assert_close(train_filter.train(device=device), train_filter.TARGET)
    assert sizes == [1] * 6 + [train_filter.TARGET.size]


def kinds_of_output(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [[sorted(output.get("data", ["stream"])) for output in cell.outputs] for cell in cells]


def test_there_are_three_notebooks():
    assert len(refresh_notebooks.NOTEBOOKS) == 3


@NOTEBOOKS
@pytest.mark.long(but="3_from")
def test_a_notebook_runs_and_is_saved_with_its_outputs(path):
    saved = kinds_of_output(nbformat.read(path, as_version=4))
    assert kinds_of_output(refresh_notebooks.execute(path)) == saved
    assert saved.count([["image/png", "text/plain"]]) >= 3


@NOTEBOOKS
def test_a_notebook_is_small_and_names_no_local_file(path):
    text = Path(path).read_text()
    assert len(text) < 400_000
    assert not re.findall(r"(?<![\w+/])/(?:tmp|home|root|Users|work)/|site-packages", text)
