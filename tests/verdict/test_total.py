"""`tolerance.total`: losses that add up."""

import asyncio
import random
from dataclasses import replace

import pytest

from gate.report.view import Look, suite_view
from gate.suites.types import BlockOn, Tolerance
from gate.verdict.groups.estimate import Estimate, Scored
from gate.verdict.repeats import confirm_loss
from gate.verdict.results.check import Cause, Verdict
from tests.verdict.worlds import Fault, World, decide

TOTAL = Tolerance(total=0.05)


def wrong_on(numbers, size=100):
    return [0 if n in numbers else 1 for n in range(size)]


def after(earlier, now, today=None, tolerance=TOTAL, **settings):
    """The anchor has the first ten cases wrong. Each argument lists further wrong ones."""
    anchor, stored, head = (wrong_on({*range(10), *more}) for more in ((), earlier, now))
    base = wrong_on({*range(10), *today}) if today else stored
    world = World(BlockOn.NET_LOSS, stored, base, head, 0, 1, tolerance=tolerance, anchor=anchor)
    return decide(replace(world, **settings))


@pytest.mark.parametrize("temperature", [0, 0.7])
@pytest.mark.parametrize(("lost", "blocks"), [(5, False), (6, True)])
def test_it_blocks_once_the_suite_is_beyond_it(lost, blocks, temperature):
    result, _ = after(range(20, 24), range(20, 20 + lost), temperature=temperature)
    assert [f.cause for f in result.findings if f.status.blocks] == [Cause.TOTAL] * blocks
    assert f"from 90% to {90 - lost}%" in suite_view(result).headline


def test_one_more_case_broken_than_fixed_is_lower():
    assert after(range(20, 30), [*range(24, 30), *range(40, 45)])[0].has_loss


def test_without_it_the_loss_is_only_in_the_headline():
    result, _ = after(range(20, 28), range(20, 30), tolerance=Tolerance())
    assert (result.verdict, suite_view(result).look) == (Verdict.PASS, Look.LOSSES_ADD_UP)
    assert result.since_anchor == pytest.approx((0.9, 0.8))


@pytest.mark.parametrize(
    "now", [range(20, 30), range(22, 30), [*range(23, 30), 40, 41, 42]], ids=["same", "up", "even"]
)
def test_an_edit_that_does_no_harm_pays_nothing_for_earlier_ones(now):
    result, calls = after(range(20, 30), now)
    assert suite_view(result).look is Look.LOSSES_ADD_UP
    assert calls <= 110  # The screen and its spot checks.


@pytest.mark.parametrize("drifted", [2, 12])
def test_drift_is_not_charged_to_an_edit(drifted):
    today = [*range(20, 24), *range(50, 50 + drifted)]
    assert not after(range(20, 24), today, today)[0].has_loss


def test_drift_does_not_count_towards_the_total():
    today = [20, *range(50, 62)]
    assert not after([20], [*today, 21], today)[0].has_loss


def test_a_score_with_drift_taken_out_may_pass_one():
    assert Estimate([Scored(1, 2, (40, 8))], chosen=True).p > 0.99


def test_an_applications_low_control_does_not_excuse_it():
    result, _ = after(range(20, 24), range(20, 26), range(100), is_app=True)
    assert [(f.status, f.cause) for f in result.findings] == [("error", Cause.CONTROL)]


def test_an_applications_crashing_control_does_not_excuse_it():
    crashes = Fault("rejected", frozenset(range(100)))
    result, _ = after(range(20, 26), range(20, 28), is_app=True, control_fault=crashes)
    assert ("error", Cause.CONTROL) in [(f.status, f.cause) for f in result.findings]


def test_a_harmless_edit_of_noisy_cases_is_not_charged():
    anchor, now = [1] * 60, [0.85] * 60
    world = World(BlockOn.NET_LOSS, now, now, now, tolerance=TOTAL, anchor=anchor)
    results = [decide(world, seed)[0] for seed in range(40)]
    assert not any(result.has_loss for result in results)
    assert sum(bool(result.since_anchor) for result in results) >= 30


def test_chosen_cases_that_each_slip_within_their_tolerance_add_up():
    anchor, stored, head = [1] * 10, [0.85] * 5 + [1] * 5, [0.85] * 10
    most = Tolerance(suite=0.1, total=0.05)
    world = World(BlockOn.ANY_CASE, stored, stored, head, tolerance=most, anchor=anchor)
    findings = [finding for seed in range(10) for finding in decide(world, seed)[0].findings]
    assert sum(f.status.blocks and f.cause is Cause.TOTAL for f in findings) >= 3


def test_a_total_under_one_changes_tolerance_holds_from_the_first_edit():
    result, _ = after([], range(20, 26), tolerance=Tolerance(suite=0.1, total=0.05))
    assert result.has_loss


@pytest.mark.parametrize("rates", [[(0.5, 0.5)] * 6, [(1, 0), (0, 1), (0.9, 0.4), (0.1, 0.6)]])
def test_repeating_cases_that_are_level_on_balance_keeps_its_level(rates):
    def case(before, now, rng):
        drops = [(rng.random() < before) - (rng.random() < now) for _ in range(160)]

        async def first(count):
            return drops[:count]

        return first

    async def confirmed():
        rng = random.Random(0)
        return [await confirm_loss([case(*r, rng) for r in rates], 0.2) for _ in range(300)]

    assert sum(asyncio.run(confirmed())) <= 60
