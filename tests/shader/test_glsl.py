"""The shader writer, which needs no GL. What its code computes is tested by readback elsewhere."""

import re
from functools import partial

import numpy as np
import pytest

import glconv
import glsl
from glconv.shader import Index, InexactIndex, Type, Use
from glconv.shader import link as link_uses
from glconv.shader.comparing import relu_of
from glconv.shader.expressions import ZEROS, Name
from glconv.shader.glsl import GlslRenderer
from glconv.webgl.fragments import BOX_KEYS, FragmentShader
from glsl import DIALECTS


def link(dialect, templates, headers, most):
    box = dict(zip(BOX_KEYS, (0.0, 0.0, 8.0, 8.0), strict=True))
    uses = [Use(template, header, box) for template, header in zip(templates, headers, strict=True)]
    return link_uses(uses, partial(GlslRenderer, DIALECTS[dialect]), most)


def counting_shader(dialect, steps, factor):
    shader = FragmentShader(DIALECTS[dialect])
    start = shader.index("start", shader.pixel()[0], 0, 7)
    total = shader.declare("total", ZEROS)
    shader.let("unused", shader.name(start) * 2)
    with shader.loops(["step"], [range(steps)]) as (step,):
        for _ in range(2):
            shader.assign(total, total + shader.as_float(start * factor + step))
    shader.write(relu_of(total))
    return shader.finish()


def test_code_is_shared_hoisted_and_free_of_dead_lines():
    (program,) = link("es300", [counting_shader("es300", 5, 3)], ["a header"], 16)
    assert program.source.startswith("#version 300 es\n// a header\n")
    assert program.source.index("start * 3.0") < program.source.index("for (")
    assert program.source.count("+ step") == 1
    assert "unused" not in program.source
    assert "relu_of(vec4" in program.source
    assert "tanh_of" not in program.source
    assert program.parameters == ()


def test_shaders_that_differ_in_numbers_share_a_program():
    templates = [counting_shader("es300", 5, 3), counting_shader("es300", 9, 3)]
    first, second = link("es300", templates, ["one", "two"], 16)
    assert first.source == second.source
    assert "start * 3.0" in first.source
    assert (first.parameters, second.parameters) == ((5,), (9,))
    assert len({program.source for program in link("es300", templates, ["a", "a"], 0)}) == 2


def test_webgl1_loops_keep_constant_bounds():
    programs = link("es100", [counting_shader("es100", n, 3) for n in (5, 9)], ["a", "a"], 16)
    assert programs[0].source != programs[1].source
    glsl.validate(program.source for program in programs)
    glsl.validate(glsl.to_desktop(program.source) for program in programs)


@pytest.mark.parametrize("width", [4, 7, 20])
def test_a_program_has_no_division_by_one_and_no_value_twice(width):
    weight = np.ones((8, 6, 3, 3))
    model = glconv.compile(lambda x: glconv.conv2d(x, weight, padding=1), shapes=[(1, 6, 9, width)])
    (source,) = model.plan.programs
    values = re.findall(r"^ +(?:float|vec2|bool) \w+ = (.*);", source, re.MULTILINE)
    assert len(values) == len(set(values)) > 10
    assert not re.search(r"\* 1\.0\b(?!\d)", source)


def test_what_is_known_while_generating_costs_no_code():
    shader = FragmentShader(DIALECTS["es300"])
    block = shader.named_index(Name(Type.INDEX, "block"), 0, 6)
    assert shader.divide(block * 8 + 11, 4) == (block * 2 + 2, Index(3))
    assert shader.divide(block + 14, 7) == (Index(2), block)
    assert shader.within(block * 8 + 7, None, 56) is True
    assert shader.within(block - 7, 0, None) is False
    assert shader.main == []


@pytest.mark.parametrize(
    ("starts", "tests"),
    [([0], []), ([-9], []), ([0, 48], []), ([0, -1], [">="]), ([0, 50], ["<"]), ([0, -9], [">="])],
)
def test_a_check_of_bounds_stays_only_if_a_pass_that_shares_the_program_needs_it(starts, tests):
    def checking(start):
        shader = FragmentShader(DIALECTS["es300"])
        place = shader.index("place", shader.pixel()[0], 0, 7) + start
        shader.write(shader.select(shader.within(place, 0, 56), ZEROS + 1.0, ZEROS))
        return shader.finish()

    programs = link("es300", [*map(checking, starts)], [""] * len(starts), 16)
    (source,) = {program.source for program in programs}
    assert re.findall(">=|<", source) == tests


def test_an_index_that_a_float_cannot_hold_is_never_written():
    shader = FragmentShader(DIALECTS["es300"])
    with pytest.raises(InexactIndex):
        shader.name(shader.named_index(Name(Type.INDEX, "row"), 0, 5000) * 5000)


@pytest.mark.parametrize(
    ("loop", "is_legal"),
    [
        ("for (int i = 0; i < 4; i++) {}", True),
        ("const int n = 3; for (float i = float(n); i > 0.0; i -= 1.0) {}", True),
        ("int n = int(gl_FragCoord.x); for (int i = 0; i < n; i++) {}", False),
        ("for (int i = 1; i < 9; i *= 2) {}", False),
        ("int i = 0; while (i < 4) i++;", False),
    ],
)
def test_the_loop_rules_agree_with_glslang(loop, is_legal):
    source = f"#version 100\nprecision highp float;\nvoid main() {{\n{loop}\n}}\n"
    assert (glsl.loop_violations(source) == []) == is_legal
    if is_legal:
        glsl.validate([source])
    else:
        with pytest.raises(glsl.InvalidShader, match=r"(?s)limitation.*   4 \| "):
            glsl.validate([source])
