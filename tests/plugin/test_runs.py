"""How often a test runs, how it is judged, and how that sits with the rest of pytest."""

import pytest

SAYS_YES = "@pytest.mark.{}\ndef test_it(gate_client): assert ask(gate_client) == 'yes'"


def test_a_rate_at_its_floor_passes_and_is_printed(project, script):
    script("no", "yes", "yes", "yes", "yes")
    result = project(SAYS_YES.format("quality(runs=10, min_passes=8)"))
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(
        [
            "test_it.py::test_it  quality: 8 of 10 passed, 80% (49–94%), needs 8",
            "    2 x AssertionError: assert 'no' == 'yes'",
        ]
    )


def test_a_rate_below_its_floor_fails_with_the_first_failed_run(project, script):
    script("yes", "first", "second", "yes")
    result = project("""
        @pytest.mark.quality(runs=4, share=0.75)
        def test_it(gate_client):
            print("heard", reply := ask(gate_client))
            assert reply == "yes"
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["E *'first' == 'yes'", "E *2 of 4 passed*below the required 3*", "heard first"]
    )
    result.stdout.no_fnmatch_line("heard yes")


@pytest.mark.parametrize("marker", ["contract", "regression"])
@pytest.mark.parametrize(
    ("answers", "outcome"), [(["yes"], "passed"), (["no", "yes"], "passed"), (["no"] * 2, "failed")]
)
def test_a_deterministic_test_must_fail_twice(project, model, script, marker, answers, outcome):
    script(*answers)
    result = project(SAYS_YES.format(marker))
    result.assert_outcomes(**{outcome: 1})
    assert [(body["temperature"], body["seed"]) for body in model.bodies] == [(0, 1)] * len(answers)
    assert ("failed, then passed" in result.stdout.str()) == (answers == ["no", "yes"])


def test_robustness_samples_the_tail_and_only_reports(project, script):
    script(*["yes"] * 39, "```yes```")
    result = project(SAYS_YES.format("robustness"))
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*robustness: 117 of 119 passed, 98% (94–100%), reported only"])


def test_robustness_blocks_with_a_floor_and_says_what_few_runs_can_see(project, script):
    script("yes", "no")
    result = project(SAYS_YES.format("robustness(runs=4, share=0.9)"))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*below the required 4, sees a 1-in-40 shape 10% of the time"])


def test_runs_that_never_ask_the_model_are_not_samples(project):
    result = project("""
        cache = {}

        @pytest.mark.quality
        def test_cached(gate_client):
            cache["reply"] = cache.get("reply") or ask(gate_client)

        @pytest.mark.robustness
        def test_typo(gate_client):
            aks(gate_client)
    """)
    result.assert_outcomes(errors=1, failed=1)
    result.stdout.fnmatch_lines(["*run 2 made no call through the client*", "*NameError*"])


def test_each_run_has_fresh_function_fixtures_and_shares_wider_ones(project):
    result = project("""
        events = []

        @pytest.fixture(scope="class")
        def wide():
            events.append("open")
            yield
            events.append("close")

        @pytest.fixture
        def history(wide):
            yield []
            events.append("run")

        @pytest.mark.quality(runs=3, share=1)
        class TestIt:
            def test_it(self, history, tmp_path, caplog):
                assert not (history or vars(self) or list(tmp_path.iterdir()))
                history.append(1)
                self.used = True
                (tmp_path / "file").touch()

        def test_events():
            assert events == ["open", "run", "run", "run", "close"]
    """)
    result.assert_outcomes(passed=2)


@pytest.mark.parametrize("phase", ["setup", "teardown"])
def test_a_fixture_that_breaks_midway_is_an_error_of_that_test_alone(project, pytester, phase):
    pytester.makepyfile(test_later="def test_later(): pass")
    result = project(f"""
        turns = iter(range(9))

        @pytest.fixture
        def brittle():
            turn = next(turns)
            assert (turn, "setup") != (1, "{phase}")
            yield
            assert (turn, "teardown") != (1, "{phase}")

        @pytest.mark.quality(runs=4, min_passes=1)
        def test_it(brittle): pass
    """)
    result.assert_outcomes(errors=1, passed=1)
    result.stdout.fnmatch_lines([f"*ERROR at {phase} of test_it*"])


def test_skip_and_xfail_apply_to_the_test_as_a_whole(project, model):
    result = project("""
        turns = iter(range(99))
        pytestmark = pytest.mark.quality(runs=4, min_passes=2)

        @pytest.mark.skip
        @pytest.mark.quality(runs=0)
        def test_marked_skip(gate_client): ask(gate_client)

        def test_skips(): pytest.skip("not today")

        def test_gives_up(): pytest.xfail("known")

        @pytest.mark.xfail(raises=KeyError, strict=True)
        def test_below_its_floor(): {0: 0}[next(turns) % 4]

        @pytest.mark.xfail(strict=True)
        def test_meets_its_floor(): assert next(turns) % 2
    """)
    result.assert_outcomes(skipped=2, xfailed=2, failed=1)
    result.stdout.fnmatch_lines(["*XPASS(strict)*"])
    assert model.calls == []


def test_unittest_cases_are_judged_on_their_rate(project):
    result = project("""
        import unittest
        turns = iter(range(99))

        class TestIt(unittest.TestCase):
            @pytest.mark.quality(runs=4, min_passes=2)
            def test_enough(self): self.assertTrue(next(turns) % 2)

            @pytest.mark.quality(runs=4, min_passes=3)
            def test_short(self): self.assertTrue(next(turns) % 2)
    """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*test_enough  quality: 2 of 4*", "*test_short  quality: 2 of 4*"])


def test_parameters_are_judged_apart_selected_by_class_and_summed_up_under_xdist(project, pytester):
    source = """
        @pytest.mark.parametrize("ok", [True, False])
        @pytest.mark.quality(runs=3)
        def test_it(ok): assert ok

        @pytest.mark.contract
        def test_left_out(): assert False
    """.replace("        ", "")
    pytester.makepyfile(test_it=f"import pytest\n{source}")
    result = project(None, "-p", "xdist", "-n", "2", "-m", "quality", "--junitxml=out.xml")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*False?  quality: 0 of 3*", "*True?  quality: 3 of 3*"])
    assert 'name="prompt_gate" value="quality: 3 of 3' in (pytester.path / "out.xml").read_text()


@pytest.mark.parametrize(
    ("arguments", "marker", "fixture"),
    [
        ("", "", None),
        ("-p anyio -p pytest_asyncio.plugin", "", None),
        ("-p anyio", "@pytest.mark.anyio", "pytest.fixture"),
        (
            "-p pytest_asyncio.plugin",
            "@pytest.mark.asyncio",
            "__import__('pytest_asyncio').fixture",
        ),
        ("-p pytest_asyncio.plugin --asyncio-mode=auto", "", "pytest.fixture"),
    ],
)
def test_async_tests_run_with_or_without_an_async_plugin(
    project, script, arguments, marker, fixture
):
    script("yes", "yes", "no")
    loop = f"@{fixture}\n        async def loop(): return asyncio.get_running_loop()"
    source = f"""
        @pytest.fixture
        def anyio_backend(): return "asyncio"

        @pytest.fixture
        def loop(): return None

        {loop if fixture else ""}

        class TestIt:
            {marker}
            @pytest.mark.quality(runs=3, min_passes=2)
            async def test_it(self, gate_async_client, loop):
                assert loop in (None, asyncio.get_running_loop())
                reply = await gate_async_client.chat.completions.create(**question())
                assert reply.choices[0].message.content == "yes"

        {marker}
        @pytest.mark.plumbing(replies=["canned"])
        async def test_offline(gate_async_client):
            reply = await gate_async_client.chat.completions.create(**question())
            assert reply.choices[0].message.content == "canned"
    """
    result = project(source, *arguments.split(), "-oasyncio_default_fixture_loop_scope=function")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*quality: 2 of 3 passed*"])
