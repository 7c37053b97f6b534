import onnx.printer
import pytest

from glconv.webgl.profiles import PROFILES
from tests.onnx.models import assert_agrees
from tests.onnx.random_graphs import RandomGraph

GROUPS = 3


@pytest.mark.parametrize("group", range(GROUPS))
def test_random_graphs_agree_with_onnxruntime(gl_device, group, long):
    """Each profile gets graphs of its own."""
    names = list(PROFILES)
    start = names.index(gl_device.profile.name) if gl_device.profile.name in names else 0
    first = (start * GROUPS + group) * 1000
    failures = []
    for seed in range(first, first + (100 if long else 3)):
        graph = RandomGraph(seed)
        try:
            assert_agrees(graph.model, graph.feeds, gl_device)
        except Exception as error:
            failures.append(f"seed {seed}: {error!r}\n{onnx.printer.to_text(graph.model.graph)}")
    assert not failures, "\n".join(failures)
