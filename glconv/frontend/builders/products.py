"""Products that are built from transposes and `build.matmul`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.errors import UnsupportedError
from glconv.graph import Value, build


def swap_last(x: Value) -> Value:
    if x.ndim < 2:
        return x
    return build.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def _arranged(x: Value, labels: str, *groups: Sequence[str]) -> Value:
    """`x` with its axes in the order of `groups`, each of which becomes one axis."""
    sizes = [math.prod(x.shape[labels.index(label)] for label in group) for group in groups]
    order = [labels.index(label) for group in groups for label in group]
    return build.reshape(build.transpose(x, order), sizes)


def _summed(x: Value, labels: str, wanted: str) -> tuple[Value, str]:
    axes = [axis for axis, label in enumerate(labels) if label not in wanted]
    kept = "".join(label for label in labels if label in wanted)
    return build.drop_axes(build.reduce(x, axes, "sum"), axes), kept


def _contract(a: Value, left: str, b: Value, right: str, wanted: str) -> tuple[Value, str]:
    (a, left), (b, right) = _summed(a, left, right + wanted), _summed(b, right, left + wanted)
    batch = [label for label in left if label in right and label in wanted]
    depth = [label for label in left if label not in wanted]
    rows, columns = [c for c in left if c not in right], [c for c in right if c not in left]
    y = _arranged(a, left, *batch, rows, depth) @ _arranged(b, right, *batch, depth, columns)
    sizes = [a.shape[left.index(c)] for c in rows] + [b.shape[right.index(c)] for c in columns]
    return build.reshape(y, (*y.shape[:-2], *sizes)), "".join(batch + rows + columns)


def einsum(equation: str, *operands: Value) -> Value:
    """As `np.einsum`, without diagonals."""
    given, arrow, result = equation.replace(" ", "").partition("->")
    # The axes that an ellipsis stands for get digits, counted from the last.
    terms = [
        term.replace("...", "0123456789"[: x.ndim + 3 - len(term)][::-1])
        for term, x in zip(given.split(","), operands, strict=True)
    ]
    if any(len(set(term)) < len(term) for term in terms):
        raise UnsupportedError(f"the diagonal in {equation!r} is not supported")
    if not arrow:
        result = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    result = result.replace("...", "".join(sorted(set(filter(str.isdigit, "".join(terms))))[::-1]))
    y, labels = operands[0], terms[0]
    for number in range(1, len(terms)):
        wanted = "".join([result, *terms[number + 1 :]])
        y, labels = _contract(y, labels, operands[number], terms[number], wanted)
    return _arranged(*_summed(y, labels, result), *result)
