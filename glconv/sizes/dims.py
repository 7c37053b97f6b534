"""Numbers that are computed from sizes which are not known yet.

A `Dim` takes Python's and NumPy's arithmetic, so code that is written for numbers also works on
it. Equal results are one object, which makes `==` on shapes cheap:

- A `Dim` of one open size holds its value for each size in the range, and is recognised by that
  table. Where the table is constant, the result is a plain number.
- A whole `Dim` of several sizes is recognised by its polynomial, whose unknowns are the former.

Where the range does not settle a comparison, `bool` and `int` ask the current `Judge`.
"""

from __future__ import annotations

import functools
import itertools
import math
import numbers
import operator
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from glconv.errors import UnsupportedError
from glconv.sizes import polynomials
from glconv.sizes.polynomials import Polynomial, Product

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "divide": np.divide,
    "quotient": lambda a, b: np.floor(np.divide(a, b)),
    "floor": np.floor,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": np.less,
    "equal": np.equal,
    "where": np.where,
    "power": np.power,
    "float32": lambda x: np.asarray(x, np.float32),
}
"""All that a `Dim` is made of. They work in float64, as a page does, which has the same table."""

_ALWAYS_WHOLE = ("quotient", "floor", "less", "equal")
_NEVER_WHOLE = ("divide", "power", "float32")

_serials = itertools.count()
_known: weakref.WeakValueDictionary[Hashable, Dim] = weakref.WeakValueDictionary()

# To a type checker it is an int, so that a shape stays a tuple of ints. At run time it is not, as
# C code would read such an int's value, and never ask.
_Number = int if TYPE_CHECKING else object


class Dim(_Number):  # type: ignore[misc, valid-type]
    """`function` of `arguments`, which lies from `low` to `high`. It never changes."""

    __array_priority__ = 50

    def __init__(
        self,
        function: str,
        arguments: tuple[Any, ...],
        bounds: tuple[float, float],
        table: NDArray[np.float64] | None = None,
    ) -> None:
        self.function, self.arguments = function, arguments
        self.is_whole = _gives_whole(function, arguments)
        ends: list[Any] = [int(x) if self.is_whole and math.isfinite(x) else x for x in bounds]
        self.low, self.high = ends
        self.table = table
        """If it depends on one open size: its value for each value of that size."""
        self.symbols: frozenset[Symbol] = frozenset().union(*map(symbols_of, arguments))
        self.serial = next(_serials)
        """A `Dim` is made after its arguments, so this orders them."""
        self._terms: Polynomial | None = None

    def __add__(self, other: Any) -> Any:
        return _arithmetic("add", self, other)

    def __sub__(self, other: Any) -> Any:
        return self + -other if _is_number(other) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        return _arithmetic("multiply", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        return _arithmetic("divide", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _arithmetic("divide", other, self)

    def __floordiv__(self, other: Any) -> Any:
        return _arithmetic("quotient", self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return _arithmetic("quotient", other, self)

    def __mod__(self, other: Any) -> Any:
        return _remainder(self, other)

    def __rmod__(self, other: Any) -> Any:
        return _remainder(other, self)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __pow__(self, other: Any) -> Any:
        is_product = isinstance(other, int) and 0 <= other <= 4
        return math.prod([self] * other) if is_product else _arithmetic("power", self, other)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return greatest(self, -self)

    def __floor__(self) -> Any:
        return compute("floor", self)

    def __ceil__(self) -> Any:
        return -compute("floor", -self)

    def __trunc__(self) -> Any:
        return select(self < 0, math.ceil(self), math.floor(self))

    def __round__(self, digits: None = None) -> Any:
        """A tie goes to the even number."""
        up = compute("floor", compute("add", self, 0.5))
        return up - compute("equal", up - 0.5, self) * (up % 2)

    def __lt__(self, other: Any) -> Any:
        return _arithmetic("less", self, other)

    def __gt__(self, other: Any) -> Any:
        return _arithmetic("less", other, self)

    def __le__(self, other: Any) -> Any:
        return 1 - (self > other) if _is_number(other) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return 1 - (self < other) if _is_number(other) else NotImplemented

    def __eq__(self, other: object) -> Any:
        """In glconv's own code: whether they are equal at every size. See `users_code`."""
        if _is_users_code.get() and _is_number(other):
            return compute("equal", self, other)
        return self is other

    def __ne__(self, other: object) -> Any:
        return 1 - is_equal if isinstance(is_equal := self == other, Dim) else not is_equal

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        is_true = truth(self)
        with users_code(False):
            return judge().decide(is_true) if isinstance(is_true, Dim) else bool(is_true)

    def __index__(self) -> int:
        if not self.is_whole:
            raise TypeError(f"{self} is not a whole number")
        with users_code(False):
            return judge().fix(self)

    def __int__(self) -> int:
        return operator.index(math.trunc(self))

    def __float__(self) -> float:
        if not self.is_whole:
            raise cannot_fix(self)
        return float(operator.index(self))

    def astype(self, dtype: Any) -> Any:
        """As an array's method. Only float32 rounds, and whole numbers never wrap."""
        return cast(self, np.dtype(dtype))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in NUMPY:
            return NotImplemented
        if all(map(_is_number, inputs)):
            return NUMPY[ufunc.__name__](*inputs)
        return each(NUMPY[ufunc.__name__], *inputs)

    def __repr__(self) -> str:
        return _text(self, depth=4)


class Symbol(Dim):
    """A size that nothing is known of but the values that it can have.

    With a `source`, it depends on the data: it is the value of that scalar of the graph.
    """

    def __init__(
        self, name: str, values: NDArray[Any] | range | tuple[int, int], source: Any = None
    ) -> None:
        """`values` lists them in order, or if there are too many, is the least and the greatest."""
        table = None if isinstance(values, tuple) else np.array(values, np.float64)
        super().__init__("symbol", (), (values[0], values[-1]), table)
        self.name, self.source, self.symbols = name, source, frozenset([self])
        self.checks: list[tuple[Dim, str]] = []
        """With a `source`: the conditions that a run must check, and who needs each."""
        if table is not None:
            _known[self.serial, "whole", table.tobytes()] = self


def _gives_whole(function: str, arguments: Sequence[Any]) -> bool:
    return function in _ALWAYS_WHOLE or (
        function not in _NEVER_WHOLE and all(map(_is_whole, arguments))
    )


def _is_whole(x: Any) -> bool:
    return x.is_whole if isinstance(x, Dim) else isinstance(x, numbers.Integral | np.bool_)


def _is_float32(x: Any) -> bool:
    return x.function == "float32" if isinstance(x, Dim) else isinstance(x, np.float32)


def _is_number(x: Any) -> bool:
    return isinstance(x, Dim | numbers.Real | np.bool_)


def symbols_of(x: Any) -> frozenset[Symbol]:
    return x.symbols if isinstance(x, Dim) else frozenset()


def is_open(*sizes: Any) -> bool:
    return any(isinstance(size, Dim) for size in sizes)


def is_counted(x: Any) -> bool:
    """Whether a size depends on the data."""
    return any(symbol.source is not None for symbol in symbols_of(x))


def low_of(x: Any) -> Any:
    return x.low if isinstance(x, Dim) else x


def high_of(x: Any) -> Any:
    return x.high if isinstance(x, Dim) else x


POSITION = Symbol("", (0, 2**29))
"""The position along an axis, in a formula that gives a number for each position."""


def _text(x: Any, depth: int) -> str:
    if not isinstance(x, Dim) or isinstance(x, Symbol):
        return x.name or "position" if isinstance(x, Symbol) else str(x)
    if not depth:
        return "..."
    texts = [_text(argument, depth - 1) for argument in x.arguments]
    sign = {"add": "+", "multiply": "*", "divide": "/", "quotient": "//"}.get(x.function)
    if sign is None:
        return f"{x.function}({', '.join(texts)})"
    text = f" {sign} ".join(texts).replace("+ -", "- ")
    return text if depth == 4 else f"({text})"


def _arithmetic(function: str, *arguments: Any) -> Any:
    """`compute`, in float32 if an argument is one, as NumPy would."""
    if not all(map(_is_number, arguments)):
        return NotImplemented
    if not any(map(_is_float32, arguments)):
        return compute(function, *arguments)
    result = compute(function, *(compute("float32", x) for x in arguments))
    return result if _is_whole(result) else compute("float32", result)


def _remainder(a: Any, b: Any) -> Any:
    rest = a - a // b * b
    is_loosely_bounded = isinstance(rest, Dim) and rest.table is None and low_of(b) > 0
    return least(greatest(rest, 0), high_of(b) - _is_whole(rest)) if is_loosely_bounded else rest


def float32(x: Any) -> Any:
    """`np.float32`, which also takes a `Dim`. Arithmetic on the result rounds as NumPy's does."""
    return compute("float32", x)


def cast(x: Any, dtype: np.dtype[Any]) -> Any:
    """A number or a `Dim` as `dtype` would hold it."""
    if dtype.kind in "iub":
        return truth(x) if dtype.kind == "b" else math.trunc(x)
    return float32(x) if dtype.itemsize <= 4 else compute("divide", x, 1)


def truth(x: Any) -> Any:
    """1 where `x` is not zero, and otherwise 0."""
    is_flag = _is_whole(x) and low_of(x) >= 0 and high_of(x) <= 1
    return x if is_flag else 1 - compute("equal", x, 0)


def equal(a: Any, b: Any) -> Any:
    """1 at the sizes where `a` is `b`, and otherwise 0."""
    return _arithmetic("equal", a, b) if is_open(a, b) else a == b


def least(*sizes: Any) -> Any:
    """As `min`, but it makes no decision."""
    if not is_open(*sizes):
        return min(sizes)
    return functools.reduce(functools.partial(_arithmetic, "minimum"), sizes)


def greatest(*sizes: Any) -> Any:
    if not is_open(*sizes):
        return max(sizes)
    return functools.reduce(functools.partial(_arithmetic, "maximum"), sizes)


def select(condition: Any, a: Any, b: Any) -> Any:
    """As `a if condition else b`, but it makes no decision."""
    if not isinstance(condition, Dim):
        return np.where(condition, a, b) if np.ndim(condition) else a if condition else b
    return _arithmetic("where", condition, a, b)


NUMPY: dict[str, Callable[..., Any]] = {
    **{
        name: functools.partial(_arithmetic, name)
        for name in ("add", "multiply", "divide", "minimum", "maximum", "less", "equal", "power")
    },
    "subtract": lambda a, b: _arithmetic("add", a, -b),
    "floor_divide": functools.partial(_arithmetic, "quotient"),
    "remainder": _remainder,
    "greater": lambda a, b: _arithmetic("less", b, a),
    "less_equal": lambda a, b: 1 - _arithmetic("less", b, a),
    "greater_equal": lambda a, b: 1 - _arithmetic("less", a, b),
    "sqrt": lambda x: _arithmetic("power", x, 0.5),
    "sign": lambda x: _arithmetic("less", 0, x) - _arithmetic("less", x, 0),
    "negative": lambda x: -x,
    "absolute": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "rint": round,
}
"""The functions of NumPy that take a `Dim`."""


def each(function: Callable[..., Any], *arrays: Any) -> NDArray[np.object_]:
    """`function` of the corresponding entries of arrays, which may hold `Dim`s."""
    given = np.broadcast_arrays(*(np.asarray(x) for x in arrays))
    results = np.empty(given[0].shape, object)
    for index in np.ndindex(results.shape):
        results[index] = function(*(x[index] for x in given))
    return results


def compute(function: str, *arguments: Any) -> Any:
    """One of `FUNCTIONS` of numbers or `Dim`s. It gives a number wherever the ranges allow."""
    arguments = tuple(x if isinstance(x, Dim) else _plain(x) for x in arguments)
    if not is_open(*arguments):
        return _as_number(function, arguments, _evaluate(function, arguments))
    if (short := _shortcut(function, *arguments)) is not None:
        return short
    symbols = frozenset().union(*map(symbols_of, arguments))
    if len(symbols) == 1 and next(iter(symbols)).table is not None:
        return _tabulated(function, arguments, symbols)
    if function in ("add", "multiply") and all(map(_is_whole, arguments)):
        combine = polynomials.plus if function == "add" else polynomials.times
        return _polynomial(function, arguments, combine(*map(terms_of, arguments)))
    low, high = _bounds(function, arguments)
    if low == high:
        return _as_number(function, arguments, low)
    key = (function, *((type(x), x) for x in arguments))
    return _known.setdefault(key, Dim(function, arguments, (low, high)))


def _plain(x: Any) -> Any:
    return int(x) if _is_whole(x) else x if isinstance(x, np.float32) else float(x)


def _evaluate(function: str, arguments: Sequence[Any]) -> Any:
    with np.errstate(all="ignore"):
        operands = (np.asarray(x, np.float64) for x in arguments)
        return np.asarray(FUNCTIONS[function](*operands), np.float64)


def _as_number(function: str, arguments: Sequence[Any], value: Any) -> Any:
    if function == "float32":
        return np.float32(value)
    return int(value) if _gives_whole(function, arguments) and np.isfinite(value) else float(value)


def _shortcut(function: str, a: Any, b: Any = None, c: Any = None) -> Any:
    """A result that needs no new `Dim`, or None."""
    match function:
        case "floor" if _is_whole(a):
            return a
        case "floor" if a.function == "float32" and _is_whole(inner := a.arguments[0]):
            return inner if max(-inner.low, inner.high) <= 2**24 else None
        case "float32" if _is_float32(a):
            return a
        case "where" if not isinstance(a, Dim) or b is c:
            return c if a == 0 else b
        case "quotient" if _is_whole(a) and _is_whole(b):
            return _exact_quotient(a, b)
        case "quotient":
            return compute("floor", compute("divide", a, b))
        case "minimum" | "maximum" | "less" | "equal" if _is_whole(a) and _is_whole(b):
            gap = compute("add", b, compute("multiply", a, -1))
            low, high = low_of(gap), high_of(gap)
            if function in ("minimum", "maximum") and (low >= 0 or high <= 0):
                return a if (low >= 0) == (function == "minimum") else b
            if function == "less" and (low > 0 or high <= 0):
                return int(low > 0)
            if function == "equal" and (low > 0 or high < 0 or low == high):
                return int(low == high == 0)
    return None


def _tabulated(function: str, arguments: tuple[Any, ...], symbols: frozenset[Symbol]) -> Any:
    table = _evaluate(function, [x.table if isinstance(x, Dim) else x for x in arguments])
    # Only a size that is refused, or an empty count, divides by zero. The sum drops a zero's sign.
    table = np.nan_to_num(table, posinf=0, neginf=0) + 0.0
    low, high = float(table.min()), float(table.max())
    if low == high:
        return _as_number(function, arguments, low)
    kind = "whole" if _gives_whole(function, arguments) else function == "float32"
    key = next(iter(symbols)).serial, kind, table.tobytes()
    if (found := _known.get(key)) is None:
        found = _known[key] = Dim(function, arguments, (low, high), table)
    return found


def terms_of(x: Any) -> Polynomial:
    """A whole number as a polynomial. An unknown has no factor that all its values share."""
    if not isinstance(x, Dim):
        return {(): int(x)} if x else {}
    if x._terms is None:
        common = 1 if x.table is None else int(np.gcd.reduce(x.table.astype(np.int64)))
        common *= -1 if x.table is not None and x.table[x.table != 0][-1] < 0 else 1
        unknown = x if common == 1 else _tabulated("quotient", (x, common), x.symbols)
        x._terms = {(unknown,): common}
    return x._terms


def common_factor(size: Dim) -> tuple[int, Dim]:
    """A number that divides a whole `Dim` at every size, and the quotient."""
    factor = math.gcd(*terms_of(size).values())
    return factor, compute("quotient", size, factor)


def _is_tabulated(product: Product) -> bool:
    return all(x.table is not None and x.symbols == product[0].symbols for x in product)


def _normalised(terms: Polynomial) -> Polynomial:
    """Joins the factors of each product that depend on the same size, and then such terms."""
    found: list[tuple[Product, int]] = []
    lone: dict[frozenset[Symbol], Any] = {}
    for product, coefficient in terms.items():
        if product and _is_tabulated(product):
            symbols = product[0].symbols
            lone[symbols] = lone.get(symbols, 0) + math.prod(product) * coefficient
            continue
        joined: dict[Hashable, Any] = {}
        for at, x in enumerate(product):
            key = at if x.table is None else x.symbols
            joined[key] = joined[key] * x if key in joined else x
        parts = [terms_of(x) for x in joined.values()]
        found += functools.reduce(polynomials.times, [terms_of(coefficient), *parts]).items()
    for x in lone.values():
        found += terms_of(x).items()
    return polynomials.total(found)


def _polynomial(function: str, arguments: tuple[Any, ...], terms: Polynomial) -> Any:
    terms = _normalised(terms)
    unknowns = polynomials.product_of(x for product in terms for x in product)
    if _is_tabulated(unknowns):  # the other sizes have cancelled
        return sum(math.prod(product) * coefficient for product, coefficient in terms.items())
    if terms == {unknowns[:1]: 1}:
        return unknowns[0]
    if (found := _known.get(key := frozenset(terms.items()))) is not None:
        return found
    spans = [
        functools.reduce(_span_product, [(n, n), *((x.low, x.high) for x in product)])
        for product, n in terms.items()
    ]
    low, high = _bounds(function, arguments)
    bounds = max(low, sum(x[0] for x in spans)), min(high, sum(x[1] for x in spans))
    found = Dim(function, arguments, bounds)
    if frozenset().union(*(x.symbols for x in unknowns)) != found.symbols:
        # Its own terms give it without the size that has cancelled.
        return sum(math.prod(product) * coefficient for product, coefficient in terms.items())
    found._terms = terms
    return _known.setdefault(key, found)


def _span_product(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def _bounds(function: str, arguments: Sequence[Any]) -> tuple[float, float]:
    spans = [(low_of(x), high_of(x)) for x in arguments]
    if function == "equal":
        return 0, 1
    if function == "where":
        return min(spans[1][0], spans[2][0]), max(spans[1][1], spans[2][1])
    if function == "multiply":
        return _span_product(*spans)
    if function in ("divide", "quotient") and spans[1][0] <= 0 <= spans[1][1]:
        # A count of zero divides nothing that is used.
        if not (_is_whole(arguments[1]) and spans[1][0] == 0):
            return -math.inf, math.inf
        spans[1] = 1, spans[1][1]
    corners = _evaluate(function, [*zip(*itertools.product(*spans), strict=True)])
    return (-math.inf, math.inf) if np.isnan(corners).any() else (corners.min(), corners.max())


def _exact_quotient(a: Any, b: Any) -> Any:
    """`a / b`, if their polynomials show that it is whole at every size. Otherwise None."""
    dividend, divisor = terms_of(a), terms_of(b)
    if not divisor or (isinstance(a, Dim) and a.table is not None and not isinstance(b, Dim)):
        return None
    first = next(iter(divisor.items()))
    quotients = [_term_quotient(term, first) for term in dividend.items()]
    if len(divisor) == 1:
        return None if any(x is None for x in quotients) else sum(quotients)
    return next((x for x in quotients if x is not None and x * b is a), None)


def _term_quotient(a: tuple[Product, int], b: tuple[Product, int]) -> Any:
    factors: list[Any] = list(a[0])
    for unknown in b[0]:
        for at, x in enumerate(factors):
            if x is unknown:
                factors[at] = 1
                break
            is_alike = isinstance(x, Dim) and _is_tabulated((x, unknown))
            if (
                is_alike
                and (whole := _tabulated("quotient", (x, unknown), x.symbols)) * unknown is x
            ):
                factors[at] = whole
                break
        else:
            return None
    return None if a[1] % b[1] else math.prod(factors) * (a[1] // b[1])


def cannot_fix(size: Dim) -> UnsupportedError:
    if is_counted(size):
        return UnsupportedError(
            f"it needs to know {size} while compiling, which depends on the data"
        )
    return UnsupportedError(
        f"it needs to know {size} while compiling, which is an open size: fix that with shapes="
    )


class Judge:
    """Answers what the ranges leave open. Outside `cases.explore`, nothing may be asked."""

    def decide(self, condition: Dim) -> bool:
        raise cannot_fix(condition)

    def fix(self, size: Dim) -> int:
        raise cannot_fix(size)

    def assume(self, condition: Dim) -> bool:
        """Leave out the sizes at which `condition` is false, unless that is all of them."""
        raise cannot_fix(condition)

    def equate(self, a: Any, b: Any) -> bool:
        return holds(compute("equal", a, b))


_judge: ContextVar[Judge | None] = ContextVar("judge", default=None)
_is_users_code = ContextVar("is_users_code", default=False)
_place = ContextVar("place", default="")


def place(otherwise: str = "the function") -> str:
    """The node of a file that is being built, for messages. `with building(text)` sets it."""
    return _place.get() or otherwise


def judge() -> Judge:
    return _judge.get() or Judge()


@contextmanager
def _set(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


judged_by = functools.partial(_set, _judge)
building = functools.partial(_set, _place)
users_code = functools.partial(_set, _is_users_code)
"""Inside `with users_code(True)`, `==` on a size is a decision, as a traced function means it."""


def holds(condition: Any) -> bool:
    """Requires `condition` of the sizes. It is False only if no size can meet it.

    Callers raise their own error then. A condition on a count is checked in each run instead.
    """
    if not isinstance(condition, Dim) or not isinstance(condition := truth(condition), Dim):
        return bool(condition)
    if not is_counted(condition):
        return judge().assume(condition)
    counts = (symbol for symbol in condition.symbols if symbol.source is not None)
    max(counts, key=lambda symbol: symbol.serial).checks.append((condition, place()))
    return True


def agree(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Requires two shapes to be equal. It is False only if they are at no size."""
    if len(a) != len(b):
        return False
    return all(x == y or (is_open(x, y) and _equate(x, y)) for x, y in zip(a, b, strict=True))


def _equate(a: Any, b: Any) -> bool:
    if is_counted(a) or is_counted(b):
        return holds(compute("equal", a, b))
    return judge().equate(a, b)
