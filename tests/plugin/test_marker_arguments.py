import pytest


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("contract(temperature=0.7)", "contract runs at temperature 0, so that a failure repeats"),
        ("regression(runs=5)", "regression passes or fails, and has no rate. Remove `runs`."),
        ("regression(model='m-latest')", "needs a pinned model, and m-latest is a floating alias"),
        ("robustness(temperature=0)", "rare replies, which temperature 0 hides"),
        ("plumbing(share=0.5)", "plumbing passes or fails"),
        ("plumbing(replies=['a'], recording='b')", "give `recording` or `replies`, not both"),
        ("plumbing(replies=[{'txt': 'a'}])", "{'txt': 'a'} is not a reply"),
        ("quality(replies=['a'])", "only plumbing replays replies"),
        ("quality(min_passes=8, share=0.8)", "give `min_passes` or `share`, not both"),
        ("quality(runs=5, min_passes=8)", "`min_passes` is more than its 5 runs"),
        ("quality(runs=0)", "`runs` should be a whole number from 1, not 0"),
        ("quality(share=80)", "`share` should be a number above 0 and at most 1, not 80"),
        ("quality(min_pass=8)", "`min_pass` is unknown. It takes: runs, min_passes"),
        ("quality(10)", "give its arguments by name"),
        ("quality(provider='local')", "the provider `local` runs in-process"),
        ("quality\n@pytest.mark.contract", "is marked contract and quality. Keep one."),
        ("filterwarnings('error')", "this test has none. Mark it with one of: quality"),
    ],
)
def test_a_marker_that_makes_no_sense_is_an_error(project, model, marker, message):
    result = project(f"@pytest.mark.{marker}\ndef test_it(gate_client): ask(gate_client)")
    result.assert_outcomes(errors=1)
    assert message in result.stdout.str()
    assert model.calls == []


def test_settings_that_could_have_no_effect_are_errors(project):
    result = project("""
        @pytest.mark.quality(runs=3, temperature=0.7)
        def test_no_client(): pass

        @pytest.mark.quality(runs=3)
        def test_subtests(subtests): pass
    """)
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*`temperature` only takes effect through a client*", "*subtest*"])


def test_the_ini_file_gives_defaults(project, model):
    options = ["runs=4", "share=0.5", "temperature=0.3", "model=m-2"]
    result = project(
        "@pytest.mark.quality\ndef test_it(gate_client): ask(gate_client)",
        *(f"-oprompt_gate_{option}" for option in options),
    )
    result.stdout.fnmatch_lines(["*4 of 4 passed*needs 2"])
    assert {(body["model"], body["temperature"]) for body in model.bodies} == {("m-2", 0.3)}


def test_a_bad_ini_value_is_named(project):
    result = project("@pytest.mark.quality(share=1)\ndef test_it(): pass", "-oprompt_gate_runs=x")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*`prompt_gate_runs` should be a whole number from 1*"])


def test_the_closest_marker_wins_argument_by_argument(project):
    result = project("""
        pytestmark = pytest.mark.quality(runs=100, min_passes=99)

        @pytest.mark.quality(share=0.55)
        def test_it(): pass
    """)
    result.stdout.fnmatch_lines(["*100 of 100 passed*needs 55"])
