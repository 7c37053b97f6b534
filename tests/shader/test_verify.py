"""The verifier and the check of barriers each refuse the faults that they are for."""

import pytest

import glconv
from glconv.shader import Expr, Type, shader
from glconv.shader.code import Code
from glconv.shader.comparing import relu_of
from glconv.shader.expressions import Name, builtin, cast, literal, vec4, where, whole_number
from glconv.shader.statements import BARRIER, BREAK
from glconv.shader.template import template_of
from glconv.shader.verify import InvalidCode, verify
from glconv.shader.wgsl import Memory
from tests.shader.races import Race, check_barriers

ONE, VECTOR, INDEX = literal(1.0), vec4(1.0), whole_number(1)
HALVES = cast(Type.HALF4, VECTOR)
HALF_BUFFER = Name(Type.RESOURCE, "result", 0, True, Memory("storage", type=Type.HALF4))


@pytest.mark.parametrize(
    "build",
    [
        lambda: ONE & VECTOR,
        lambda: (ONE > 0.0) | (VECTOR > 0.0),
        lambda: (ONE > 0.0) + (ONE > 0.0),
        lambda: VECTOR * INDEX,
        lambda: VECTOR + HALVES,
        lambda: ONE * HALVES,
    ],
)
def test_an_operator_refuses_operands_that_do_not_fit(build):
    with pytest.raises(TypeError, match="cannot"):
        build()


def test_half_floats_keep_their_type():
    product = where(HALVES > 0.0, 2.0, HALVES * HALVES.lanes("x") + 1.0)
    code = Code()
    code.do(Expr("store", Type.VOID, (HALF_BUFFER, INDEX, product)))
    verify([], code.main)
    assert product.type is Type.HALF4


def used_after_its_loop(code):
    with code.loop("turn", INDEX, 1) as turn:
        pass
    code.declare("last", turn)


def branch_on_lanes(code):
    with code.when(VECTOR > 0.0):
        pass


FAULTS = {
    "select": lambda code: code.let("x", where(ONE, VECTOR, VECTOR)),
    "less": lambda code: code.let("x", ONE < INDEX),
    "construct": lambda code: code.let("x", vec4(ONE, ONE, ONE)),
    "swizzle": lambda code: code.let("x", VECTOR.lanes("xy").lanes("z")),
    "cast": lambda code: code.let("x", cast(Type.FLOAT, VECTOR)),
    "builtin": lambda code: code.let("x", builtin("floor", INDEX)),
    "call": lambda code: code.let("x", relu_of(HALVES)),
    "store": lambda code: code.do(Expr("store", Type.VOID, (HALF_BUFFER, INDEX, VECTOR))),
    "unheard_of": lambda code: code.do(Expr("unheard_of", Type.VOID)),
    "assign needs a float": lambda code: code.assign(code.declare("x", ONE), VECTOR),
    "no variable": lambda code: code.assign(code.let("x", ONE), ONE),
    "outside any loop": lambda code: code.do(BREAK),
    "turn is not defined": used_after_its_loop,
    "if needs a bool": branch_on_lanes,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_verifier_names_a_fault(fault):
    FAULTS[fault](code := Code())
    with pytest.raises(InvalidCode, match=fault):
        verify([], code.main)


def test_the_tests_verify_what_they_compile(monkeypatch):
    monkeypatch.setattr(shader.Shader, "select", lambda self, _, a, b: where(ONE, a, b))
    with pytest.raises(InvalidCode):
        glconv.compile(lambda x: glconv.avg_pool2d(x, 3, padding=1), shapes=[(1, 4, 5, 6)])


def passing_values_round(barriers, only_some=False):
    """In each of two turns, 8 threads store a value, and then load their neighbour's."""
    tile = Name(Type.RESOURCE, "tile", 0, True, Memory("workgroup", 9))
    result = Name(Type.RESOURCE, "result", 0, True, Memory("storage"))
    code = Code()
    thread, total = code.let("thread", Expr("thread", Type.INDEX, (), 8)), code.declare("x", VECTOR)
    with code.loop("turn", whole_number(2), 2):
        code.do(Expr("store", Type.VOID, (tile, thread, total)))
        with code.when(thread < (4 if only_some else 8)):
            if "before" in barriers:
                code.do(BARRIER)
        code.assign(total, Expr("load", Type.VEC4, (tile, thread + INDEX)))
        if "after" in barriers:
            code.do(BARRIER)
    code.do(Expr("store", Type.VOID, (result, thread, total)))
    return template_of(code, {tile: "tile", result: "result"})


def test_a_load_needs_a_barrier_on_either_side():
    check_barriers(passing_values_round(["before", "after"]), {})
    for barriers in ["before"], ["after"]:
        with pytest.raises(Race, match="no barrier separates"):
            check_barriers(passing_values_round(barriers), {})


def test_all_threads_must_reach_a_barrier():
    with pytest.raises(Race, match="only some threads"):
        check_barriers(passing_values_round(["before", "after"], only_some=True), {})
