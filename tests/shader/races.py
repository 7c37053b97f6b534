"""Finds missing barriers in a compute shader's IR.

A software driver runs a workgroup's threads nearly in step, so a missing barrier seldom changes a
result there. This follows the indices of all threads of one workgroup instead. A load is *racy* if
another thread stores to its address between the same two barriers. Kernels may load rubbish and
drop it with a select, so a racy value is a fault only if it reaches the shader's result.
"""

from collections import defaultdict
from functools import reduce

import numpy as np

from glconv.shader.expressions import Name, Type
from glconv.sizes import high_of

NOBODY, SEVERAL = -1, -2
ON_INDICES = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "negative")},
    **{name: getattr(np, name) for name in ("less", "less_equal", "greater", "greater_equal")},
    "equal": np.equal,
    "not_equal": np.not_equal,
    "divide": np.floor_divide,
    "quotient": np.floor_divide,
    "and": np.logical_and,
    "or": np.logical_or,
    "min": np.minimum,
    "max": np.maximum,
    "clamp": np.clip,
    "abs": np.abs,
    "select": np.where,
    "shortcut": lambda applies, special, general: general,
}


class Race(AssertionError):
    pass


def check_barriers(template, late):
    """Raises `Race`. `late` has the values of the template's late numbers."""
    if any(map(is_shared, template.resources)):
        # Whether a load is racy depends on stores that follow it, so a first run collects those.
        Workgroup(template, late, known=Workgroup(template, late).writers)


def is_shared(leaf):
    return isinstance(leaf, Name) and getattr(leaf.detail, "space", None) == "workgroup"


def flattened(statements):
    for statement in statements:
        yield statement
        yield from flattened(statement.body)


def threads_of(template):
    values = (statement.value for statement in flattened(template.main))
    return next((value.detail for value in values if value.op == "thread"), 1)


class Workgroup:
    """One run of the first workgroup. Each array has an entry for each thread."""

    def __init__(self, template, late, known=None):
        self.threads = np.arange(threads_of(template))
        self.late = late
        self.known = known or {}
        self.writers = {}
        """By the barriers passed and the array: the thread that stores to each address."""
        self.barriers = 0
        self.running = np.ones(self.threads.size, bool)
        self.indices = {}
        self.racy = {}
        self.racy_memory = defaultdict(dict)
        self.block(template.main, self.running.copy())

    def index(self, expr):
        """The value of an index or a condition, or None if it depends on the data."""
        match expr.op:
            case "name":
                return self.indices.get(expr)
            case "literal":
                return expr.detail
            case "number":
                (number,) = expr.leaves
                value = number.value if number.late_key is None else self.late[number.late_key]
                return high_of(value)  # open sizes are followed at their largest
            case "thread":
                return self.threads
            case "workgroup":
                return 0
        function = ON_INDICES.get(expr.detail if expr.op == "builtin" else expr.op)
        arguments = [self.index(argument) for argument in expr.args]
        return None if not function or any(x is None for x in arguments) else function(*arguments)

    def address(self, access):
        at = self.index(access.args[1])
        assert at is not None, f"the address in {access} depends on the data"
        return np.broadcast_to(at, self.threads.shape).clip(0, access.args[0].detail.length - 1)

    def is_racy(self, expr):
        if not any(leaf in self.racy or is_shared(leaf) for leaf in expr.leaves):
            return False
        if expr.op == "name":
            return self.racy[expr]
        if expr.op == "load" and is_shared(array := expr.args[0]):
            at = self.address(expr)
            racy = np.array([self.racy_memory[array].get(x, False) for x in at.tolist()])
            if (writers := self.known.get((self.barriers, array))) is None:
                return racy
            return racy | ((writers[at] != NOBODY) & (writers[at] != self.threads))
        parts = [self.is_racy(argument) for argument in expr.args]
        if expr.op == "select" and (condition := self.index(expr.args[0])) is not None:
            return np.where(condition, parts[1], parts[2])
        return reduce(np.logical_or, parts)

    def block(self, statements, entered):
        for statement in statements:
            if not (active := entered & self.running).any():
                return
            if statement.kind == "loop":
                self.loop(statement, active)
            elif statement.kind == "if":
                condition = self.index(statement.value)
                if condition is not None:
                    self.block(statement.body, active & condition)
                elif not any(inner.value.op == "exit" for inner in statement.body):
                    self.block(statement.body, active)
            elif statement.kind == "do":
                self.effect(statement.value, active)
            else:
                self.define(statement, active)

    def loop(self, statement, active):
        bound = self.index(statement.value)
        bound = statement.trips if bound is None else bound
        turns = range(np.max(bound))
        if not any(inner.value.op in ("barrier", "store") for inner in flattened(statement.body)):
            turns = sorted({*turns[:1], *turns[-1:]})  # the turns of a long sum are all alike
        for turn in turns:
            self.indices[statement.name] = turn
            self.block(statement.body, active & (turn < bound))

    def define(self, statement, active):
        name, racy = statement.name, self.is_racy(statement.value)
        if name.type in (Type.INDEX, Type.BOOL) and statement.kind == "let":
            self.indices[name] = self.index(statement.value)
        if statement.kind == "assign":
            racy = np.where(active, racy, self.racy.get(name, False))
        self.racy.pop(name, None)
        if np.any(racy):
            self.racy[name] = racy

    def effect(self, effect, active):
        if effect.op == "exit":
            self.running &= ~active
        elif effect.op == "barrier":
            if not active.all():
                raise Race(f"only some threads reach barrier {self.barriers + 1}")
            self.barriers += 1
        elif effect.op == "store" and is_shared(effect.args[0]):
            self.store(effect, active)
        elif effect.args and np.any(self.is_racy(effect.args[-1]) & active):
            raise Race(
                f"{effect} depends on a load from workgroup memory that no barrier separates "
                "from another thread's store"
            )

    def store(self, effect, active):
        array, key = effect.args[0], (self.barriers, effect.args[0])
        writers = self.writers.setdefault(key, np.full(array.detail.length, NOBODY))
        racy = np.broadcast_to(self.is_racy(effect.args[2]), active.shape)
        rows = (x[active].tolist() for x in (self.threads, self.address(effect), racy))
        for thread, at, is_racy in zip(*rows, strict=True):
            # Spare threads may repeat another's work, so two stores alone are no fault.
            writers[at] = thread if writers[at] in (NOBODY, thread) else SEVERAL
            self.racy_memory[array][at] = is_racy
