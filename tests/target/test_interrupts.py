"""Ctrl-C, at every point where Python can raise it, leaves a device fit for use."""

import contextlib
import inspect
import itertools
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest

import glconv
from glconv.caches import LruCache
from glconv.target.lock import DeviceLock
from glconv.target.pool import Pool
from tests.support import normal

# An interrupt inside a finalizer is reported and dropped.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def interrupt_everywhere(work):
    """Run `work` again and again, with Ctrl-C one point later each time, and yield after each.

    Python looks for signals when a function starts and when a call of C code returns.
    """
    for point in itertools.count():
        left = point

        def count_down(frame, event, argument):
            nonlocal left
            starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
            if starts or event == "c_return":
                left -= 1
                if left < 0:
                    raise KeyboardInterrupt

        kept = None
        try:
            sys.setprofile(count_down)
            work()
        except KeyboardInterrupt as interrupt:
            kept = interrupt  # as a notebook keeps it, with all its frames
        finally:
            sys.setprofile(None)
        if left >= 0:
            assert point > 5
            return
        yield kept


def on_another_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(60)
    assert results, "the other thread hangs or fails"
    return results[0]


def test_nested_locks_are_released_and_their_switches_undone():
    current = [None]

    class Switch:
        def __init__(self):
            self.before = current[0]

        def enter(self):
            current[0] = self

        def leave(self):
            current[0] = self.before

    first, second = DeviceLock(Switch), DeviceLock(Switch)

    def work():
        with first, first, second, first:
            return current[0] is not None

    for _ in interrupt_everywhere(work):
        assert current == [None]
        assert on_another_thread(work)
    with contextlib.ExitStack() as stack:
        stack.enter_context(first)
        with pytest.raises(glconv.DeviceError, match="cannot be closed inside"):
            first.close_device(list)
    first.close_device(list)
    with pytest.raises(glconv.DeviceError, match="is closed"):
        work()


@dataclass(eq=False)
class Buffer:
    spec: int
    nbytes: int
    is_freed: bool = False


class Buffers(Pool):
    def _allocate(self, spec):
        return Buffer(spec, spec)

    def _free(self, storage):
        assert not storage.is_freed
        storage.is_freed = True


def test_a_pool_never_lends_twice_or_loses_count():
    pool = Buffers()
    held = pool.lease(4)

    def work():
        for _ in range(2):
            leases = [pool.lease(size) for size in (4, 4, 8)]
            lent = {lease.storage for lease in (held, *leases) if not lease.storage.is_freed}
            assert len(lent) == 4
            del leases
        pool.trim(keep_spares=False)

    for interrupt in interrupt_everywhere(work):
        work()
        interrupt.__traceback__ = None
        work()
        assert (pool.count, pool.nbytes) == (1, 4)


def test_a_cache_keeps_its_order_and_size():
    @dataclass(frozen=True)
    class Key:
        number: int

    cache = LruCache(2)

    def work():
        return [cache.get(Key(n), lambda n=n: n) for n in (1, 2, 1, 3, 4)]

    for _ in interrupt_everywhere(work):
        assert work() == [1, 2, 1, 3, 4]
        assert len(cache) == 2


def test_a_device_gives_the_same_result_on_any_thread_afterwards(pytestconfig):
    x, weight = normal(1, 5, 3, 4), normal(2, 5, 1, 1)
    halve = glconv.kernel("return read_x(n, c, h, w) / 2.0;")
    with glconv.Device(index=pytestconfig.getoption("gl_index")) as device:
        model = glconv.compile(lambda x: halve(glconv.conv2d(x, weight, chunk=1)), device=device)
        wanted, held = model(x), device.stats()[:3]
        assert any(step.blend for step in model.plan.passes)
        for _ in interrupt_everywhere(lambda: model(x)):
            np.testing.assert_array_equal(on_another_thread(lambda: model(x)), wanted)
        assert device.stats()[:3] == held
