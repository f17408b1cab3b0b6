"""When a suite as a whole blocks, and what is said without blocking. The samples are scripted."""

import asyncio

import pytest

from gate.suites.types import CasesPassing, Floors, Tolerance
from gate.verdict.budget import Alpha
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.suite_mean import MeanTest
from gate.verdict.plan import plan_suite
from gate.verdict.results import facts
from gate.verdict.results.check import Status
from gate.verdict.sampling import Stage
from gate.verdict.stats.evidence import paired_evidence
from tests.verdict.scripted import Script, Source, baseline, case, decide, decide_plan, suite

ONLY_SUITE = Tolerance(case=0.9, stability=1)
ONE_IN_FOUR = "BAAA"


def findings(result):
    return [(finding.cause, finding.status) for finding in result.findings]


def mean(*scripts, **settings):
    """The status of the finding on the mean, if there is one, and the confirming samples."""
    result, source = decide(*scripts, tolerance=ONLY_SUITE, **settings)
    return dict(reversed(findings(result))).get("mean"), source.drawn(Stage.CONFIRM, head=True)


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ([Script()] * 10, (None, 0)),
        ([Script(ONE_IN_FOUR)] * 10, ("regressed", 100)),
        ([Script(ONE_IN_FOUR, stored=None)] * 10, ("regressed", 100)),
        ([Script("AB"), *[Script()] * 9], (None, 0)),
        ([Script("B|A"), Script("B|A"), *[Script()] * 8], (None, 0)),
        ([Script("A", screen=ONE_IN_FOUR)] * 10, (None, 100)),
        ([Script(ONE_IN_FOUR, ONE_IN_FOUR)] * 10, ("drift", 700)),
        # A first look that is beyond the tolerance, but within chance.
        ([Script("B|A", screen=ONE_IN_FOUR)] * 10, (None, 400)),
        # The evidence must hold without any one case.
        ([Script("BA"), *[Script("B|A", screen=ONE_IN_FOUR)] * 9], (None, 400)),
        ([Script("BA" * 9 + "BB", "AB" * 10, screen=ONE_IN_FOUR)] * 10, ("inconclusive", 1600)),
        ([Script("$", screen=ONE_IN_FOUR)] * 10, ("inconclusive", 0)),
        ([Script("!", screen=ONE_IN_FOUR)] * 10, ("error", 0)),
    ],
)
def test_the_mean_must_really_fall_without_its_worst_case(scripts, expected):
    assert mean(*scripts) == expected


@pytest.mark.parametrize("missing", [{"has_base": False}, {}])
@pytest.mark.parametrize(
    ("head", "stored", "status"),
    [
        (ONE_IN_FOUR, "A", "regressed"),
        ("B|A", "A", None),
        ("B" * 7 + "A" * 33, "B" * 4 + "A" * 36, "inconclusive"),
    ],
)
def test_with_no_control_the_mean_gets_one_exact_test(head, stored, status, missing):
    scripts = [Script(head, "!", stored, screen="BA")] * 10
    result, _ = decide(*scripts, **missing)
    assert dict(findings(result)).get("mean") == status


def test_the_mean_has_its_own_tolerance():
    scripts = [Script(ONE_IN_FOUR)] * 12
    assert mean(*scripts, of_suite={"tolerance": Tolerance(suite=0.4)})[0] is None


def test_the_mean_of_the_others_is_tested_when_one_case_blocks():
    result, _ = decide(Script("B"), *[Script("BAAAAAAA")] * 20)
    assert [found.status for found in result.cases] == ["regressed", *["unchanged"] * 20]
    assert (findings(result), result.findings[0].remark.cases) == ([("mean", "regressed")], 20)


def test_new_cases_do_not_dilute_the_mean():
    cases = [case(str(n), tolerance=ONLY_SUITE) for n in range(100)]
    base = suite("old", *cases[:10])
    scripts = {c.id: Script(ONE_IN_FOUR if n < 10 else "A") for n, c in enumerate(cases)}
    plan = plan_suite(base, suite("new", *cases), baseline(base, "A" * 10))
    assert findings(decide_plan(plan, scripts)[0]) == [("mean", "regressed")]


def test_removing_the_cases_that_fell_is_a_weakening():
    cases = [case(str(n), tolerance=ONLY_SUITE) for n in range(12)]
    base = suite("old", *cases)
    scripts = {c.id: Script("A" if n < 2 else ONE_IN_FOUR) for n, c in enumerate(cases)}
    plan = plan_suite(base, suite("new", *cases[:2]), baseline(base, "A" * 12))
    assert findings(decide_plan(plan, scripts)[0]) == [("mean", "weakened")]


FELL, LOW = Script("B"), Script("B", "B", "B")
DOUBTFUL = Script("$", screen="B")


@pytest.mark.parametrize(
    ("scripts", "status"),
    [
        ([FELL], None),
        ([FELL, FELL], "regressed"),
        ([FELL, LOW], "regressed"),
        ([LOW, LOW], "unchanged"),
        ([FELL, DOUBTFUL], "inconclusive"),
        ([DOUBTFUL], None),
    ],
)
def test_cases_passing_allows_its_share_of_short_cases(scripts, status):
    result, _ = decide(
        *scripts,
        *[Script()] * (10 - len(scripts)),
        floors=Floors(cases_passing=CasesPassing(0.9, 0.8)),
        tolerance=Tolerance(case=1, stability=1),
        of_suite={"tolerance": Tolerance(suite=1)},
    )
    assert dict(findings(result)).get("cases_passing") == status
    assert {found.status for found in result.cases} <= {"unchanged", "inconclusive"}


@pytest.mark.parametrize(
    ("prompt", "script", "status"),
    [
        ("new", Script("A", "AB", "AB"), "improved"),
        ("new", Script("A", "B", "B"), "improved"),
        ("new", Script("AB", "AB"), "drift"),
        ("new", Script("A", "AB", screen="BBB|A"), "unchanged"),
        ("old", Script(), "unchanged"),
        ("old", Script("AB"), "drift"),
        ("old", Script("A", stored="AB"), "drift"),
        ("old", Script("A", screen="B"), "unchanged"),
    ],
)
def test_moves_that_do_not_block(prompt, script, status):
    assert decide(script, prompt=prompt)[0].cases[0].status == status


@pytest.mark.parametrize(("head", "warned"), [("AAABB", True), ("A", False)])
def test_small_losses_are_counted_from_the_anchor(head, warned):
    result, _ = decide(Script(head, "AAAB", "AAAB", anchor="A"))
    assert result.verdict == "pass"
    assert any(isinstance(warning, facts.SmallLosses) for warning in result.warnings) == warned


def test_with_no_control_two_cases_have_a_mean():
    assert mean(*[Script("AB", "!")] * 2)[0] == "regressed"


def test_with_no_control_the_worst_case_is_left_out_of_the_exact_test():
    slightly = Script("BB|A", "!", screen=ONE_IN_FOUR)
    worst = Script("B", "!", "AAAB", screen="AB")
    assert mean(worst, *[slightly] * 3)[0] == "inconclusive"


def test_a_mean_with_neither_control_nor_baseline_is_an_error():
    result, _ = decide(
        *[Script(ONE_IN_FOUR, "!", None, control_screen="A")] * 10, tolerance=ONLY_SUITE
    )
    (finding,) = result.findings
    assert (finding.status, finding.remark) == ("error", facts.MeanNotSettled("Refused."))


@pytest.mark.parametrize(("factor", "real"), [(1.01, True), (0.99, False)])
def test_the_mean_is_real_exactly_at_its_level(factor, real):
    """Each of ten cases loses four pairs and gains one. The evidence leaves one case out."""
    cases = [case(str(n)) for n in range(10)]
    base = suite("old", *cases)
    plan = plan_suite(base, suite("new", *cases), baseline(base, "A" * 10))
    source = Source({c.id: Script("BBBB|A", "AAAAB|A") for c in cases})
    tests = [CaseTest(comparison, source) for comparison in plan.comparisons]
    alpha = Alpha(factor / paired_evidence(9 * 4, 9), 0)
    found, _ = asyncio.run(MeanTest(tests, 0.03, 0.3, alpha, Status.REGRESSED).run())
    assert any(finding.status.blocks for finding in found) == real
