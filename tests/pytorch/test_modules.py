"""PyTorch modules, against torch itself."""

import numpy as np
import pytest
import torch
from torch import nn

import glconv
from tests.support import assert_close, normal


def in_torch(module, *arrays):
    with torch.no_grad():
        return module.eval()(*map(torch.from_numpy, arrays))


def convnet():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 6, 3, 2, 1), nn.BatchNorm2d(6), nn.GELU(), nn.Dropout()
    network = nn.Sequential(*layers, nn.Conv2d(6, 5, (1, 3)))
    network(torch.randn(4, 3, 9, 9) * 3)  # which moves the norm's statistics
    return network


def test_a_module_runs_as_in_eval_mode_and_is_left_as_it_was(target_device):
    module, x = convnet(), normal(2, 3, 11, 14)
    model = glconv.compile(module, shapes=[x.shape], device=target_device)
    assert all(part.training for part in module.modules())
    wanted = in_torch(module, x).numpy()
    module[0].weight.data.zero_()
    assert_close(model(x), wanted)
    assert [x.name for x in (*model.get_inputs(), *model.get_outputs())] == ["input", "output"]


@pytest.mark.parametrize(
    "shape", [(None, 3, None, None), (range(1, 5), 3, range(8, 65), range(8, 33, 4))]
)
def test_open_sizes_are_dynamic_shapes(device, shape):
    module = convnet()
    model = glconv.compile(module, shapes=[shape], device=device)
    for x in (normal(1, 3, 9, 12), normal(3, 3, 40, 32)):
        assert_close(model(x), in_torch(module, x).numpy())


class Branching(nn.Module):
    def forward(self, x):
        return x * 2 if x.shape[1] > 100 else x * 3


def test_a_size_on_the_other_side_of_a_branch_is_refused(device):
    model = glconv.compile(Branching(), shapes=[(1, None)], device=device)
    assert_close(model(np.ones((1, 150))), np.full((1, 150), 2))
    with pytest.raises(glconv.ArgumentError, match=r"only where 101 <= x.shape\[1\]"):
        model(np.ones((1, 50)))


def test_a_range_keeps_to_its_side_of_a_branch(device, tmp_path):
    model = glconv.compile(Branching(), shapes=[(1, range(2, 200))], device=device)
    assert_close(model(np.ones((1, 150))), np.full((1, 150), 2))
    assert_close(model(np.ones((1, 101))), np.full((1, 101), 2))
    assert "101..199" in str(model.export(tmp_path))
    with pytest.raises(glconv.ArgumentError, match="101"):
        model(np.ones((1, 50)))


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(10, 6)

    def forward(self, ids, unused=None, *, gain):
        vectors = self.table(ids) * gain
        return {"embedding": vectors.mean(1), "relu": vectors.relu(), "same": vectors, "no": None}


def test_samples_give_types_and_sizes_and_a_dict_names_the_outputs(device):
    module, sample = Words(), {"ids": np.array([[1, 7, 3]]), "gain": np.float32([2])}
    model = glconv.compile(module, samples=[sample], device=device)
    assert [y.name for y in model.get_outputs()] == ["embedding", "relu", "same"]
    wanted = module(torch.tensor([[9, 0, 4]]), gain=3)
    for y, name in zip(model(ids=[[9, 0, 4]], gain=[3.0]), wanted, strict=False):
        assert_close(y, wanted[name].detach().numpy())


class DependsOnData(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("module", "shapes", "cause"),
    [
        (nn.ReLU(), None, "add shapes="),
        (nn.ReLU(), [(1, 2), (1, 2)], "forward cannot take"),
        (nn.ReLU(), {"y": (1, 2)}, "forward cannot take"),
        (nn.ReLU(), (1, 2), "forward cannot take"),
        (nn.ReLU(), [(1, range(0))], "empty range"),
        (nn.Linear(3, 2), [(1, 4)], "torch cannot export Linear: .*reduction dim"),
        (DependsOnData(), [(1, 4)], "torch cannot export DependsOnData: .*data-dependent"),
    ],
)
def test_a_mistake_gets_a_message(module, shapes, cause):
    with pytest.raises(glconv.Error, match=cause):
        glconv.compile(module, shapes=shapes)
