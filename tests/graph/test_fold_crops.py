import pytest

import glconv
from tests.support import normal

X, WEIGHT, BIAS = normal(2, 5, 12, 15), normal(6, 5, 3, 3), normal(6, 1, 1)


def conv(x, **options):
    return glconv.conv2d(x, WEIGHT, **options)


@pytest.mark.parametrize(
    ("function", "layers"),
    [
        (lambda x: glconv.relu(conv(x, dilation=2, padding=2)[..., :-1, :-3] + BIAS), 1),
        (lambda x: glconv.relu(conv(x, stride=2, padding=2)[..., 1:, 1:4]), 1),
        (lambda x: glconv.relu(glconv.max_pool2d(x, 3, stride=1, padding=1)[..., 1:-1]), 1),
        (lambda x: glconv.relu(conv(x, padding=1)[..., 2:]), 2),
        (lambda x: glconv.relu(conv(x, padding=1)[..., ::2]), 2),
        (lambda x: glconv.relu(conv(x, padding=1)[:, :3]), 2),
        (lambda x: glconv.relu(glconv.pad(conv(x), (0, 2))), 2),
        (lambda x: [y := conv(x), glconv.relu(y[..., :4])], 2),
    ],
)
def test_a_crop_joins_its_window_only_where_that_gives_the_same(gl_device, function, layers):
    model = glconv.compile(function, device=gl_device)
    assert model.compare(X).ok
    assert len(model.plan.layers) == layers
