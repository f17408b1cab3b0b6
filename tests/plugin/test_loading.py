"""Installing Prompt Gate leaves a project's other tests alone."""

import pytest

FOREIGN = """
    calls = []

    @pytest.mark.regression("BUG-12", ticket=12)
    @pytest.mark.contract(provider="billing")
    def test_two_markers():
        calls.append(1)

    @pytest.mark.quality
    def test_bare():
        calls.append(2)

    @pytest.mark.plumbing
    def test_network():
        assert socket.getaddrinfo("127.0.0.1", 80)

    @pytest.mark.robustness
    def test_fails():
        calls.append(3)
        assert False

    @pytest.fixture
    def gate_client():
        return "the project's own"

    def test_each_ran_once(gate_client):
        assert calls == [1, 2, 3]
"""


def test_the_installed_plugin_imports_next_to_nothing(pytester):
    pytester.makepyfile("""
        import sys, pytest

        @pytest.mark.quality
        def test_modules():
            roots = ("gate", "openai", "pydantic", "httpx2")
            loaded = {name for name in sys.modules if name.partition(".")[0] in roots}
            assert loaded == {"gate", "gate.pytest_plugin"}
    """)
    result = pytester.runpytest_subprocess(
        "--strict-markers", "--disable-plugin-autoload", "-p", "prompt_gate"
    )
    result.assert_outcomes(passed=1)


def test_markers_that_a_project_uses_for_something_else_change_nothing(project):
    result = project(FOREIGN)
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.no_fnmatch_line("*Prompt Gate*")


def test_an_ini_setting_claims_bare_markers(project):
    source = "@pytest.mark.quality\ndef test_it(): pass"
    result = project(source, "-o", "prompt_gate_bare_markers=true")
    result.stdout.fnmatch_lines(["*quality: 10 of 10 passed*"])


def test_an_unmarked_coroutine_is_still_left_to_other_plugins(project):
    result = project("""
        @pytest.mark.quality(runs=1)
        async def test_ours(): pass

        async def test_theirs(): pass
    """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*async def functions are not natively supported*"])


@pytest.mark.parametrize("option", ["--setup-only", "--setup-plan", "--collect-only"])
def test_looking_at_tests_calls_nothing(project, model, option):
    result = project("@pytest.mark.quality\ndef test_it(gate_client): ask(gate_client)", option)
    assert (result.ret, model.calls) == (0, [])
