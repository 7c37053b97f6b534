"""A finished shader whose numbers are still open, and the removal of dead code that gives it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from glconv.shader.code import Code
from glconv.shader.expressions import Name, Number
from glconv.shader.statements import Function, Statement


@dataclass(frozen=True, eq=False)
class Template:
    functions: tuple[Function, ...]
    main: list[Statement]
    form: Hashable
    """It is equal for templates that differ only in their numbers, and in what they call things."""
    numbers: tuple[Number, ...]
    """The open numbers, in the order in which the statements use them."""
    resources: Mapping[Name, Hashable]
    """The memory that it uses, in order of first use, with the caller's key for each."""
    loads: int
    """How many times one invocation reads memory."""
    iterations: int


def drop_dead_code(statements: list[Statement], used: set[Name | Number]) -> int:
    """Remove the values that nothing uses, and return the number of loads that remain."""
    kept, loads = [], 0
    for statement in reversed(statements):
        if statement.kind == "let" and statement.name not in used:
            continue
        if statement.body:
            loads += statement.trips * drop_dead_code(statement.body, used)
        used.update(statement.value.leaves)
        loads += statement.loads
        kept.append(statement)
    statements[:] = kept[::-1]
    return loads


def template_of(code: Code, resources: Mapping[Name, Hashable]) -> Template:
    """Finish `code`. Names enter the form as the order in which they appear."""
    form: list[Hashable] = []
    numbers: list[Number] = []
    serials: dict[Name | None, int] = {}

    def add(statements: list[Statement]) -> None:
        for statement in statements:
            value = statement.value
            form.extend((statement.kind, value.form, len(statement.body)))
            for leaf in value.leaves:
                if isinstance(leaf, Name):
                    form.append(serials.setdefault(leaf, len(serials)))
                else:
                    numbers.append(leaf)
            form.append(serials.setdefault(statement.name, len(serials)))
            if statement.body:
                add(statement.body)

    for function in code.functions:
        drop_dead_code(function.body, set())
        form.append(function)
        add(function.body)
    loads = drop_dead_code(code.main, set())
    add(code.main)
    used = {name: resources[name] for name in serials if name is not None and name in resources}
    form += [name.detail for name in used]
    return Template(
        tuple(code.functions), code.main, tuple(form), tuple(numbers), used, loads, code.iterations
    )
