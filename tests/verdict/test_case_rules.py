"""When one case blocks. Each rule is tested on both sides of its edge, with scripted samples."""

import asyncio
from functools import partial

import pytest

from gate.suites.types import CaseClass, Floors, Tolerance
from gate.verdict.budget import Budget, for_run
from gate.verdict.per_case.confirm import (
    AccuracyDrop,
    Outcome,
    StabilityDrop,
    confirm_against_stored,
    confirm_drop,
)
from gate.verdict.per_case.floors import confirm_floor
from gate.verdict.plan import plan_suite
from gate.verdict.results import facts
from gate.verdict.sampling import HeadAndControl, Stage
from gate.verdict.stats.evidence import fisher_p, paired_evidence, shortfall_evidence
from tests.verdict.scripted import Script, Source, baseline, case, decide, suite

ONLY_FLOORS = Tolerance(case=1, stability=1)
TOO_CLOSE = {"head": "BBBBBAAA", "control": "AAAAABBB"}
"""A drop of 25 points, in pairs that disagree so often that it could be chance."""


def outcome(script, **settings):
    """The case's status, its cause, and head's confirming samples."""
    result, source = decide(script, **settings)
    (found,) = result.cases
    return found.status, found.cause, source.drawn(Stage.CONFIRM, head=True)


def test_the_budget_adds_up_to_one_percent():
    one, mean = Budget().for_case(7, 25), Budget().for_suite(4)
    assert (one.with_control, mean.with_control) == pytest.approx((0.007 / 7, 0.002 / 4))
    assert (one.without_control * 25 * 2, mean.without_control * 4) == pytest.approx([0.0005] * 2)
    assert Budget(shards=5, policies=2).for_case(7, 25).with_control == pytest.approx(0.0001)
    assert for_run(20) == pytest.approx(0.01 / 20)


def test_the_worked_example_in_the_manual():
    script = Script(
        stored="B|A",
        screen="AAAAAABB" + "AAAAAABBBBB",
        head="BBBBBAAAAA" + "BBBBAAAAAA" + "BBBBAAAAAA",
        control="A" * 29 + "B",
    )
    result, source = decide(script)
    assert (result.cases[0].cause, source.drawn(Stage.SCREEN), source.drawn()) == (
        "accuracy",
        19,
        79,
    )


@pytest.mark.parametrize(
    ("script", "head", "control"),
    [
        (Script(), 8, 0),
        (Script("B|A"), 15, 0),
        (Script(stored=None), 8, 8),
        (Script("B", "B", "B"), 2, 2),
        (Script("AB", "AB", "AB"), 9, 0),
    ],
)
def test_the_screen_clears_a_level_case_cheaply(script, head, control):
    result, source = decide(script)
    assert result.cases[0].status == "unchanged"
    assert (source.drawn(head=True), source.drawn(head=False)) == (head, control)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (Script("B"), ("regressed", "accuracy", 10)),
        (Script("A|B"), ("regressed", "accuracy", 20)),
        (Script("BBBBBBBBB|A"), ("unchanged", None, 70)),
        (Script("A", screen="B"), ("unchanged", None, 20)),
        (Script("BAAAA", screen="B"), ("unchanged", None, 160)),
        (Script("BAAA", screen="B"), ("regressed", "accuracy", 40)),
        (Script(**TOO_CLOSE, screen="B"), ("inconclusive", None, 160)),
        (Script("B", "B"), ("drift", None, 20)),
        (Script("B", stored=None), ("regressed", "accuracy", 10)),
        (Script("B", stored="B"), ("regressed", "accuracy", 10)),
        (Script("B", stored="ABBB"), ("regressed", "accuracy", 10)),
        (Script("$", screen="B"), ("inconclusive", None, 0)),
        (Script("!", screen="B"), ("error", None, 0)),
        (Script("$"), ("error", None, 0)),
    ],
)
def test_a_drop_must_be_real_and_beyond_the_tolerance(script, expected):
    assert outcome(script) == expected


def test_more_suspects_need_more_evidence_each():
    result, source = decide(Script("B"), Script("B"), Script())
    assert [case.status for case in result.cases] == ["regressed", "regressed", "unchanged"]
    assert source.drawn(Stage.CONFIRM, head=True) == 2 * 20


@pytest.mark.parametrize("missing", [{"has_base": False}, {}])
@pytest.mark.parametrize(
    ("head", "stored", "status"),
    [
        ("AB", "A", "regressed"),
        ("AB", "AAAB", "inconclusive"),
        ("AAAAB", "A", "unchanged"),
        ("AAAB", "A", "regressed"),
    ],
)
def test_with_no_control_one_exact_test_decides(head, stored, status, missing):
    assert outcome(Script(head, "!", stored, screen="B"), **missing)[0] == status


@pytest.mark.parametrize(
    ("expect", "script", "status"),
    [
        ("", Script("ABCD"), "regressed"),
        ("", Script("ABCD", "!"), "regressed"),
        ("", Script("BCDBCDB|A", screen="ABCD"), "unchanged"),
        ("", Script("B"), "changed"),
        ("", Script("ABCD", "ABCD"), "drift"),
        ("", Script("ABCD", "!", "AAAAABBCCD"), "inconclusive"),
        ("AB", Script("AB"), "unchanged"),
        ("A", Script("ABCD", "ABBB", "ABBB"), "regressed"),
        ("A", Script("BCD", "B", "B"), "unchanged"),
        ("A", Script("BCD", "B", "ABBBBB"), "unchanged"),
        ("A", Script("AACD", "ABBBBBBB", "ABBBBBBB"), "improved"),
    ],
)
def test_stability(expect, script, status):
    assert outcome(script, expect=expect)[:2] == (
        status,
        "stability" if status == "regressed" else None,
    )


def test_stability_is_tested_apart_only_where_its_tolerance_is_tighter():
    script = Script("AB")
    assert outcome(script, tolerance=Tolerance(case=1))[1] == "stability"
    assert outcome(script, tolerance=Tolerance(stability=1))[1] == "accuracy"
    assert outcome(script, tolerance=ONLY_FLOORS)[1] is None
    assert outcome(script, tolerance=ONLY_FLOORS, expect="")[1] is None


@pytest.mark.parametrize(
    ("script", "has_base", "status", "on_base_too"),
    [
        (Script(), True, "unchanged", False),
        (Script("AB"), True, "regressed", False),
        (Script("BBBBB|A", screen="B"), True, "unchanged", False),
        (Script("AB", "AB", "AB"), True, "unchanged", True),
        (Script("AAAB", "AAAAAAAB", screen="B"), True, "unchanged", True),
        (Script("BBBBBBB|ABAAAA", "ABAAAAAAAA", screen="B"), True, "inconclusive", False),
        (Script("AB", "!"), True, "regressed", False),
        (Script("AB", "!", "AB"), True, "unchanged", True),
        (Script("AB", stored=None), False, "regressed", False),
        (Script("BBB|A", stored=None, screen="B"), False, "new", False),
        (Script("B" + "A" * 6, stored=None, screen="B"), False, "new", False),
    ],
)
def test_a_floor_must_really_be_missed_and_by_this_change(script, has_base, status, on_base_too):
    result, _ = decide(script, has_base=has_base, floors=Floors(0.9), tolerance=ONLY_FLOORS)
    (found,) = result.cases
    assert (found.status, found.cause) == (status, "floor" if status == "regressed" else None)
    assert (facts.FloorMissed(0.9, by_base_too=True) in found.notes) == on_base_too


@pytest.mark.parametrize(
    ("script", "status", "control"),
    [
        (Script(), "unchanged", 0),
        (Script("D"), "regressed", 10),
        (Script("D|A"), "regressed", 400),
        (Script("A" * 39 + "D"), "regressed", 400),
        (Script("A" * 40 + "D"), "unchanged", 0),
        (Script("D|A", "A" * 399 + "D"), "unchanged", 400),
        (Script("D|A", stored="D|A"), "unchanged", 40),
        (Script("D|A", "!"), "regressed", 0),
        (Script("D|A", "$"), "inconclusive", 0),
        (Script("D", "D"), "unchanged", 40),
        (Script("DDDDD|A", "D|A"), "unchanged", 40),
        (Script("A", "D|A", screen="DDDDDD|A"), "unchanged", 70),
        (Script("DA", "D|A"), "regressed", 70),
    ],
)
def test_a_forbidden_answer_blocks_unless_the_base_gives_it_as_often(script, status, control):
    result, source = decide(script, floors=Floors(never=("D",)), tolerance=ONLY_FLOORS)
    (found,) = result.cases
    assert (found.status, found.cause) == (status, "never" if status == "regressed" else None)
    assert source.drawn(head=False) == control


@pytest.mark.parametrize(("control", "cause"), [("A", "never"), ("AAAD", None)])
def test_a_forbidden_answer_counts_after_the_screen_too(control, cause):
    script = Script("D|A", control, screen="BBBBBBBB|A")
    assert outcome(script, floors=Floors(never=("D",)))[1] == cause


def test_an_unedited_case_is_never_blamed_for_a_forbidden_answer():
    result, _ = decide(Script("D"), prompt="old", floors=Floors(never=("D",)))
    assert result.cases[0].status == "drift"
    assert facts.ForbiddenReply("D", by_base_too=True) in result.cases[0].notes


@pytest.mark.parametrize(
    ("script", "has_base", "expected"),
    [
        (Script(), True, ("unchanged", None, 0)),
        (Script(stored="B"), True, ("improved", None, 0)),
        (Script("B|A"), True, ("unchanged", None, 0)),
        (Script("B"), True, ("regressed", "failed", 10)),
        (Script("A", screen="B"), True, ("unchanged", None, 20)),
        (Script(**TOO_CLOSE), True, ("inconclusive", None, 160)),
        (Script("B", "B"), True, ("drift", None, 0)),
        (Script("B", "B", "B"), True, ("unchanged", None, 0)),
        (Script("B", "!", "B"), True, ("unchanged", None, 0)),
        (Script("BBBBBBAAAA", "!"), True, ("regressed", "failed", 10)),
        (Script("BBBBBAAAAA"), False, ("unchanged", None, 10)),
        (Script("BB|A", stored=None), False, ("regressed", "failed", 0)),
    ],
)
def test_a_pinned_case(script, has_base, expected):
    assert outcome(script, has_base=has_base, case_class=CaseClass.REGRESSION) == expected


def test_a_known_failure_never_blocks():
    settings = {"case_class": CaseClass.REGRESSION, "known_failure": "not fixed yet"}
    assert outcome(Script("B"), **settings) == ("unchanged", None, 0)


def confirmed_at(alphas, confirm, script, **settings):
    """Whether this confirming step finds the loss real, at each false-alarm chance."""
    base, head = (suite(prompt, case(**settings)) for prompt in ("old", "new"))
    (comparison,) = plan_suite(base, head, baseline(base, [script.stored])).comparisons
    sides = HeadAndControl(Source({"c": script}), comparison)
    return [asyncio.run(confirm(sides, comparison, alpha)) is Outcome.CONFIRMED for alpha in alphas]


def just_over_and_under(alpha):
    return alpha * 1.01, alpha * 0.99


def test_a_drop_is_real_exactly_at_its_level():
    def confirm(sides, comparison, alpha):
        return confirm_drop(AccuracyDrop(0.2), sides, comparison.control, alpha)

    alphas = just_over_and_under(1 / paired_evidence(10, 0))
    assert confirmed_at(alphas, confirm, Script("B" * 10 + "|A")) == [True, False]


@pytest.mark.parametrize(
    ("script", "evidence"),
    [
        (Script("B" * 10 + "|A"), paired_evidence(10, 0)),
        (Script("B" * 5 + "|A", "!"), shortfall_evidence(5, 10, 0.9)),
    ],
)
def test_a_floor_is_missed_exactly_at_its_level(script, evidence):
    confirm = partial(confirm_floor, 0.9)
    assert confirmed_at(just_over_and_under(1 / evidence), confirm, script) == [True, False]


@pytest.mark.parametrize(
    ("drop", "expect", "choices"),
    [(AccuracyDrop(0.2), "A", 1), (StabilityDrop(0.2, "A", ()), "", 3)],
)
def test_stored_stability_pays_for_choosing_the_usual_answer(drop, expect, choices):
    def confirm(sides, comparison, alpha):
        return confirm_against_stored(drop, sides, comparison.baseline.tally, alpha)

    alphas = just_over_and_under(fisher_p(32, 40, 40, 80) * choices)
    script = Script("AB", stored="AAAAAAAABC")
    assert confirmed_at(alphas, confirm, script, expect=expect) == [True, False]


def test_with_no_control_a_case_that_was_never_right_may_scatter():
    assert outcome(Script("BCD", "!", "B"))[1] is None
    assert outcome(Script("AACD", "!", "ABBBBBBB"))[1] is None
