"""A quick, seeded slice of benchmarks/error_rates.py, with bounds wide enough for its size."""

import asyncio
import random

import pytest

from benchmarks import rates
from benchmarks.scenarios import DRIFTED, FOUR_WRONG, HALVES, SAME, fixed, one_drop
from benchmarks.simulated import REFERENCE, Truth, simulate
from gate.verdict.per_case import case_test
from gate.verdict.stats import settings


def measure(truths, trials):
    return rates.measure(fixed(*truths), trials)


@pytest.mark.parametrize("truth", [SAME, Truth(FOUR_WRONG, FOUR_WRONG)])
def test_no_change_is_cheap_and_green(truth):
    found = measure([truth], 100)
    assert found.blocks <= 0.01
    assert found.samples <= 14  # A rare costly check moves the mean of so few by about 1.


def test_the_headline_counts_cases_that_were_cleared_early_at_their_true_level():
    found = measure([Truth([1] * 30, [0.85] * 30)], 20)
    assert len(found.errors) == 20
    assert abs(sum(found.errors) / 20) <= 0.015
    assert found.covered.count(True) >= 17


@pytest.mark.parametrize("truth", [Truth(HALVES, HALVES), Truth(DRIFTED, DRIFTED, REFERENCE)])
def test_noise_and_drift_do_not_block(truth):
    assert measure([truth], 100).blocks <= 0.02


@pytest.mark.parametrize("truth", [one_drop(0.6), one_drop(0.3, 7), one_drop(0.6, refreshes=0)])
def test_a_design_drop_blocks(truth):
    assert measure([truth], 100).blocks >= 0.9


def test_a_thin_broad_loss_blocks():
    large = REFERENCE * 10
    assert measure([Truth(large, [accuracy * 0.9 for accuracy in large])], 10).blocks >= 0.9


def test_suspects_in_every_suite_share_one_budget(monkeypatch):
    levels, confirm = {}, case_test.CaseTest.confirm

    async def watched(self, alpha):
        levels[self] = alpha.with_control * len(self.outcomes)
        await confirm(self, alpha)

    monkeypatch.setattr(case_test.CaseTest, "confirm", watched)
    measure([Truth([1, 1, 1], [0, 0, 1])] * 3, 1)
    assert len(levels) == 6
    assert sum(levels.values()) == pytest.approx(settings.CASE_ALARMS)


def test_the_smallest_visible_drop_allows_for_a_short_baseline():
    def reported(runs):
        result, _ = asyncio.run(simulate([one_drop(1, runs=runs)], random.Random(0)))
        return result.suites[0].detectable_drop

    assert reported(40) == 0.4
    drop = reported(3)
    assert drop > 0.45
    caught = [measure([one_drop(REFERENCE[n] - drop, n, runs=3)], 30).blocks for n in (0, 6, 7)]
    assert sum(caught) / 3 >= 0.85
