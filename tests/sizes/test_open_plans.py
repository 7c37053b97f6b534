"""One plan gives, at each size in its ranges, what the network gives at that size."""

import numpy as np
import onnxruntime
import pytest

import glconv
from tests.engine.test_tiling import conv, in_reference
from tests.onnx.models import oracle, parse
from tests.sizes.networks import NETWORKS, STYLE
from tests.support import assert_close, normal

RANGES = (range(1, 4), 2, range(1, 49), range(1, 61))
SHAPES = [(3, 2, 48, 60), (1, 2, 13, 22), (2, 2, 34, 18), (1, 2, 46, 59)]
AS_ON_A_GPU = glconv.Tuning(gpu=True)


def assert_agrees(model, function, shapes):
    network = glconv.compile(function).network
    for shape in shapes:
        feeds = {"x": normal(*shape)}
        try:
            wanted = in_reference(network, feeds)
        except glconv.ArgumentError:
            with pytest.raises(glconv.ArgumentError, match="does not take the shapes"):
                model(feeds)
            continue
        for actual, y in zip(model.run(None, feeds), wanted.values(), strict=True):
            assert_close(actual, y, model.profile.tolerance)


@pytest.mark.parametrize("function", NETWORKS.values(), ids=NETWORKS)
def test_every_size_gives_the_networks_result(target_device, function):
    model = glconv.compile(function, shapes=[RANGES], device=target_device, tuning=AS_ON_A_GPU)
    assert_agrees(model, function, SHAPES)


def test_one_plan_gives_onnxruntimes_results(gl_device):
    model = glconv.compile(STYLE, shapes=[(1, 3, range(1, 81), range(1, 97))], device=gl_device)
    session = onnxruntime.InferenceSession(STYLE.SerializeToString())
    programs = set()
    for size in (9, 30), (41, 96), (80, 95):
        feeds = {"x": normal(1, 3, *size)}
        for y, wanted in zip(model.run(None, feeds), session.run(None, feeds), strict=True):
            assert_close(y, wanted, gl_device.profile.tolerance)
        programs.add(model.plan.programs)
    assert len(programs) == 1
    assert model.compare(normal(1, 3, 23, 17)).ok


def test_a_new_size_compiles_nothing(target_device):
    model = glconv.compile(NETWORKS["excited"], shapes=[RANGES], device=target_device)
    model(normal(*SHAPES[0]))
    programs = target_device.stats().programs
    for shape in SHAPES[1:]:
        model(normal(*shape))
    assert target_device.stats().programs == programs


def test_a_small_size_does_less_work(target_device):
    model = glconv.compile(
        conv, shapes=[(1, 2, range(1, 513), range(1, 513))], device=target_device
    )

    def work(side):
        (step,) = model.variant([(1, 2, side, side)]).plan.passes
        return step.workgroups if step.language == "wgsl" else step.work

    assert work(256) < 0.3 * work(512)


@pytest.mark.parametrize("largest", [4, 8])
def test_one_image_of_an_open_batch_does_only_its_own_work(largest):
    def network(x):
        y = glconv.conv2d(x, normal(240, 80, 1, 1))
        return glconv.conv2d(y, normal(240, 1, 5, 5), padding=2, groups=240)

    ranges = (range(1, largest + 1), 80, 18, 18)
    model = glconv.compile(network, shapes=[ranges], device="webgl2", tuning=AS_ON_A_GPU)

    def work(batch):
        return sum(step.work for step in model.variant([(batch, *ranges[1:])]).plan.passes)

    assert work(1) < 1.1 * work(largest) / largest


@pytest.mark.parametrize("shape", [SHAPES[2], (1, 2, 1, 7)])
def test_tensors_go_in_and_come_out(target_device, shape):
    model, x = glconv.compile(conv, shapes=[RANGES], device=target_device), normal(*shape)
    y = model(model(glconv.tensor(x, device=target_device)))
    assert_close((y + 1).numpy(), glconv.compile(lambda x: conv(conv(x)) + 1)(x))


@pytest.mark.parametrize("profile", ["webgl2", "webgl1", "webgpu"])
def test_tensors_that_take_several_parts(profile):
    small = {"binding_bytes": 2**14} if profile == "webgpu" else {"max_texture_size": 64}
    limited = glconv.Device(profile).profile.derive(**small)
    function = NETWORKS["unet"]
    model = glconv.compile(function, shapes=[(1, *RANGES[1:])], device=limited)
    assert model.plan.inputs[0].layout.parts > 1
    assert_agrees(model, function, [(1, 2, 48, 60), (1, 2, 13, 22), (1, 2, 41, 7)])


def test_winograds_algorithm_follows_the_size(target_device):
    def wide(x):
        return glconv.conv2d(x, normal(128, 128, 3, 3) / 30, padding=1)

    shapes = [(1, 128, range(1, 65), range(1, 65))]
    model = glconv.compile(wide, shapes=shapes, device=target_device, tuning=AS_ON_A_GPU)
    assert any("winograd" in step.description for step in model.plan.passes)
    assert_agrees(model, wide, [(1, 128, 13, 22), (1, 128, 6, 63)])


def test_a_custom_kernel_sees_the_real_size(target_device):
    text = "return read_x(n, c, x_shape2 - 1 - h, w + 1);"
    flipped = glconv.kernel(text, wgsl=text)
    x = normal(*SHAPES[1])
    y = glconv.compile(flipped, shapes=[RANGES], device=target_device)(x)
    assert_close(y, np.pad(x[..., ::-1, 1:], [(0, 0)] * 3 + [(0, 1)]), 0)


CLASSIFIER = parse(
    """main (float[1,3,8,8] x) => (float[1,2] y) {
        features = Conv (x, filter)
        [flatten] flat = Reshape (features, row)
        y = MatMul (flat, classes)
    }""",
    filter=normal(2, 3, 7, 7),
    row=[1, 8],
    classes=normal(8, 2),
)


@pytest.mark.parametrize(
    ("height", "cause"),
    [
        (9, "'flatten'.*cannot reshape"),
        (range(7, 20), r"x\[2\] cannot be open: .*'flatten'.* takes only 8"),
        (range(0, 9), "must rise from 1"),
        (range(1, 10**12), "more than 65,536 sizes"),
    ],
)
def test_a_size_that_the_graph_does_not_allow_is_named(height, cause):
    with pytest.raises(glconv.Error, match=cause):
        glconv.compile(CLASSIFIER, shapes=[(1, 3, height, 8)])


def test_a_files_fixed_size_can_be_replaced():
    text = "main (float[{}] x) => (y) {{ y = Conv <strides = [2,2]> (x, w) }}"
    saved, opened = (parse(text.format(x), w=normal(2, 3, 3, 3)) for x in ("4,3,8,8", "n,3,h,w"))
    feeds = {"x": normal(1, 3, 12, 20)}
    for shape in feeds["x"].shape, (1, 3, range(3, 30), 20):
        assert_close(glconv.compile(saved, shapes=[shape])(feeds), oracle(opened, feeds)[0])


def test_a_size_outside_the_range_is_refused():
    model = glconv.compile(NETWORKS["only even"], shapes=[RANGES])
    assert model.get_outputs()[0].shape == [None, 2, None, None]
    with pytest.raises(glconv.ArgumentError, match=r"must have shape \(1..3, 2, 1..48, 1..60\)"):
        model(normal(1, 2, 50, 8))
    with pytest.raises(glconv.ArgumentError, match=r"x\[2\] = 2..48:2"):
        model(normal(1, 2, 7, 8))
