"""What most tests need: seeded inputs, and one way to compare."""

import zlib

import numpy as np

import glconv
from glconv.engine.compare import difference
from glconv.reference import interpreter
from glconv.schedule.tuning import Schedule


def normal(*shape, seed=0):
    """Seeded by the shape too, so that two tensors of a test differ."""
    generator = np.random.default_rng([seed, zlib.crc32(repr(shape).encode())])
    return generator.standard_normal(shape, np.float32)


def assert_close(actual, expected, tolerance=1e-4):
    """Within `tolerance` of the largest expected value, with NaNs and infinities in place."""
    __tracebackhide__ = True
    found = difference(np.asarray(actual), np.asarray(expected), tolerance)
    assert found.ok, str(found)


def assert_plain_call_matches_reference(model, x, tolerance=None):
    """`compare` runs the GPU's form of a plan. This checks the form that a call runs."""
    __tracebackhide__ = True
    feeds = model.feeds([x])
    (expected,) = interpreter.outputs(model.variant_for(feeds).graph, feeds)
    assert_close(model(x), expected, tolerance or model.profile.tolerance)


def with_uniform_weights(network, shape, block, unroll, device="webgl2"):
    """A model whose products have that schedule, however small they are."""
    jobs = glconv.compile(network, shapes=[shape], device=device).plan.schedules
    tuning = glconv.Tuning(dict.fromkeys(jobs, Schedule(block, unroll, uniform=True)), gpu=True)
    model = glconv.compile(network, shapes=[shape], device=device, tuning=tuning)
    assert any(step.block for step in model.plan.passes)
    return model


def check(device, op, *arguments, **options):
    """Run an op on `device`, and compare what is read back with the reference."""
    __tracebackhide__ = True
    actual = getattr(glconv, op)(*arguments, **options, device=device)
    expected = getattr(glconv.reference, op)(*arguments, **options)
    assert actual.dtype == np.float32
    assert_close(actual, expected, device.profile.tolerance)
    return actual
