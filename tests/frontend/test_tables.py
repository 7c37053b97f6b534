from pathlib import Path

import pytest

from glconv.tfjs import table as tfjs
from glconv.tflite import table as tflite


@pytest.mark.parametrize(("name", "table"), [("tflite", tflite), ("tfjs", tfjs)])
def test_the_table_of_operators_is_current(name, table):
    page = f"docs/operators-{name}.md"
    text = (Path(__file__).parents[2] / page).read_text()
    assert text == table.markdown(), f"python -m glconv.{name}.table > {page}"
