"""The pytest plugin, as a project that installed glconv sees it."""

import pytest

TESTS = """
    import glconv, numpy as np

    def test_network(gl_device, assert_matches_reference):
        model = glconv.compile(lambda x: glconv.relu(x * 1000), device=gl_device)
        assert_matches_reference(model, np.full((1, 3), 100.0))
"""


@pytest.fixture
def project(pytester):
    pytester.makepyfile(TESTS)
    return pytester


def test_the_fixture_runs_over_all_profiles_and_a_phones_failure_shows(project):
    result = project.runpytest_subprocess("-n", "2")
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(["*overflows half floats*"])
    assert "the first layer that diverges is 'output'" in result.stdout.str()


def test_options_choose_the_profiles_and_the_back_end(project):
    options = ["--gl-profile", "webgl1,webgl2", "--gl-backend", "osmesa"]
    project.runpytest_subprocess(*options).assert_outcomes(passed=2)
    result = project.runpytest_subprocess("--gl-profile", "nokia")
    result.stderr.fnmatch_lines(["*unknown profile 'nokia'*"])


def test_a_missing_driver_fails_and_does_not_skip(project):
    result = project.runpytest_subprocess("--gl-profile", "webgl2", "--gl-index", "99")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*cannot make an OpenGL context*"])
