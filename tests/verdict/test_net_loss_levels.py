"""Each level of net_loss, at its edge. The scripts say what every single sample is."""

import asyncio
from dataclasses import replace

import pytest

from gate.suites.types import BlockOn
from gate.verdict.check import run_comparisons
from gate.verdict.plan import plan_suite
from gate.verdict.results.check import Verdict
from gate.verdict.suite_result import build_suite_result
from tests.verdict.scripted import Script, Source, baseline, case, decide_plan, suite

SAME = Script()
BROKEN = Script(head="B")
FIXED = Script(control="B", stored="B")


def broken_for(pairs):
    """Wrong while it is screened and in so many fresh pairs, and right from then on."""
    return Script(screen="B", head="B" * pairs + "|A")


def planned(scripts, tag=lambda number: (), name="s"):
    scripts = [*scripts, *[SAME] * (100 - len(scripts))]
    cases = [case(f"{name}{n}", runs=4, tags=tag(n)) for n in range(len(scripts))]
    base, head = (
        replace(suite(prompt, *cases, block_on=BlockOn.NET_LOSS), name=name)
        for prompt in ("old", "new")
    )
    plan = plan_suite(base, head, baseline(base, [script.stored for script in scripts]))
    return plan, {c.id: script for c, script in zip(cases, scripts, strict=True)}


def result(scripts, **settings):
    return decide_plan(*planned(scripts, **settings))[0]


@pytest.mark.parametrize(("cases", "blocks"), [(8, False), (9, True)])
def test_the_first_stage_has_a_quarter_of_the_level_and_its_pairs_count_once(cases, blocks):
    """1 in 2^9 is under 0.225%, and 1 in 2^8 is not. The second stage finds nothing."""
    assert result([broken_for(1)] * cases).has_loss is blocks


@pytest.mark.parametrize(("pairs", "blocks"), [(2, False), (3, True)])
def test_the_two_stages_are_combined_as_one_normal_statistic(pairs, blocks):
    """Four losses in each stage make 2.17 standard errors, and 2.47 are needed."""
    assert result([broken_for(pairs)] * 4).has_loss is blocks


def test_cases_that_were_repeated_for_having_flipped_do_not_move_the_figures():
    found = result([*[BROKEN] * 7, broken_for(1)])
    assert found.has_loss
    assert found.overall.change.after == pytest.approx(0.92)


@pytest.mark.parametrize(("others", "blocks"), [(0, True), (6, False)])
def test_slices_share_their_level(others, blocks):
    """Six cases of a tag break, in an even trade. The more tags move, the less that shows."""
    scripts = [*[BROKEN] * 6, *[FIXED] * 6, *[BROKEN, FIXED] * 3 * others]
    tags = ["fell"] * 6 + [f"rose {n}" for n in range(6)]
    tags += [f"level {n // 6}" for n in range(6 * others)]
    assert result(scripts, tag=lambda n: tuple(tags[n : n + 1])).has_loss is blocks


@pytest.mark.parametrize(
    ("cases", "verdict"), [(8, Verdict.INCONCLUSIVE), (12, Verdict.REGRESSION)]
)
def test_the_baseline_alone_must_show_much_more_than_a_control(cases, verdict):
    scripts = [Script(head="B" if n < cases else "A", control="!") for n in range(100)]
    assert result(scripts).verdict is verdict


def test_suites_share_the_chance_of_a_false_alarm():
    """Nine losses in the first stage are just enough for one suite."""
    suites = [planned([broken_for(1)] * 9, name=name) for name in "ab"]
    source = Source(suites[0][1] | suites[1][1])
    evidence = asyncio.run(run_comparisons([plan for plan, _ in suites], source))
    assert not any(build_suite_result(plan, evidence[plan.name]).has_loss for plan, _ in suites)
