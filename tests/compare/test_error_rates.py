"""Seeded simulations of the verdicts, and of the test that stops a candidate early."""

import asyncio
import random
from collections import Counter
from math import log

import pytest

from benchmarks import simulated
from benchmarks.compare import decide, simulate
from gate.suites.class_rules import CaseClass
from gate.suites.types import BlockOn
from gate.verdict.compare.results import Doubt, Standing
from gate.verdict.groups.slices import STABILITY
from gate.verdict.results.check import Status
from gate.verdict.stats.paired import loss_evidence

BROKEN, FIXED, RIGHT = (1, 0), (0, 1), (1, 1)


def compared(chances, labels=None, runs=1, seed=0, **more):
    labels = labels or ["A"] * len(chances)
    return asyncio.run(decide(labels, chances, random.Random(seed), runs, **more))[0]


def checked(chances, labels):
    base, head = (
        [{label if pair[side] else "other": 1} for label, pair in zip(labels, chances, strict=True)]
        for side in (0, 1)
    )
    truth = simulated.Truth(base, head, expected=labels, temperature=0, block_on=BlockOn.NET_LOSS)
    result, _ = asyncio.run(simulated.simulate([truth], random.Random(0)))
    return min(result.suites[0].statuses, key=lambda status: status.rank)


def edit(broken, fixed, size=100):
    return [BROKEN] * broken + [FIXED] * fixed + [RIGHT] * (size - broken - fixed)


@pytest.mark.parametrize(("broken", "fixed"), [(4, 0), (10, 3), (30, 17)])
def test_what_blocks_a_check_is_worse_and_its_reverse_is_better(broken, fixed):
    assert checked(edit(broken, fixed), ["A"] * 100).blocks
    assert compared(edit(broken, fixed)).standing is Standing.WORSE
    assert compared(edit(fixed, broken)).standing is Standing.BETTER


def test_a_gain_within_the_tolerance_or_within_luck_is_not_better():
    assert compared(edit(0, 6, size=200)).standing is Standing.NO_WORSE
    assert compared(edit(3, 8)).standing is Standing.NO_WORSE


def test_it_agrees_with_check_on_random_edits():
    rng, seen = random.Random(3), Counter()
    for _ in range(80):
        size, kinds = rng.choice([60, 100, 150]), rng.choice([1, 4, 12])
        labels = [f"L{rng.randrange(kinds)}" for _ in range(size)]
        broken, fixed, in_one = (
            rng.choice([0, 2, 8, 15]),
            rng.choice([0, 3, 10]),
            rng.choice([0, 40]),
        )
        chances = [
            rng.choices([BROKEN, FIXED, RIGHT], [broken + in_one * (label == "L1"), fixed, 80])[0]
            for label in labels
        ]
        status, standing = checked(chances, labels), compared(chances, labels).standing
        assert status.blocks == (standing is Standing.WORSE)
        assert not (status is Status.INCONCLUSIVE and standing.is_no_worse)
        seen[standing] += 1
    assert len(seen) == 4 and min(seen.values()) >= 3


@pytest.mark.parametrize(("broken", "of"), [(4, 10), (2, 8), (1, 3)])
@pytest.mark.parametrize("fixed", [5, 30])
def test_a_label_beyond_its_tolerance_is_never_no_worse_or_better(broken, of, fixed):
    labels = ["low"] * of + [f"L{n % 29}" for n in range(300 - of)]
    found = compared(edit(broken, 0, of) + edit(0, fixed, 300 - of), labels)
    assert not found.standing.is_no_worse and found.reason.name == "low"


def test_less_stable_and_far_more_accurate_is_left_to_the_user():
    found = compared([(0, 0.7)] * 60, runs=4)
    assert (found.standing, found.reason) == (Standing.UNDECIDED, STABILITY)
    assert found.doubt is Doubt.REAL_BUT_NOT_WORSE


def test_one_chosen_case_within_its_tolerance_does_not_fail_the_mean():
    found = [compared([(1, 0.88), RIGHT], runs=40, seed=seed) for seed in range(200)]
    assert sum(one.change.after < 0.97 for one in found) > 150
    assert sum(one.standing is Standing.WORSE for one in found) <= 1


@pytest.mark.parametrize(
    ("chances", "settings"),
    [
        ([(0.9, 0.9)] * 20, {"case_class": CaseClass.REGRESSION}),
        ([(0.7, 0.7)] * 4, {"runs": 5}),
        ([(0.7, 0.7)] * 50, {"labels": list("ABCDE") * 10}),
    ],
)
def test_the_same_model_is_often_suspected_and_hardly_ever_worse_or_better(chances, settings):
    found = [compared(chances, seed=seed, **settings) for seed in range(200)]
    assert sum(one.doubt is Doubt.UNCONFIRMED for one in found) >= 8
    assert sum(one.standing in (Standing.WORSE, Standing.BETTER) for one in found) <= 3


def test_an_early_stop_that_is_not_confirmed_goes_on_to_the_end(monkeypatch):
    monkeypatch.setattr("gate.verdict.compare.judge.EARLY_ALPHA", 1e6)  # Any fall tries one.
    found = [compared([(0.7, 0.7)] * 60, seed=seed) for seed in range(60)]
    assert {one.samples for one in found} == {60}
    assert compared([BROKEN] * 60).stopped_early


@pytest.mark.parametrize("name", ["300 cases, 30 points worse", "10 cases, 30 points worse"])
def test_a_much_worse_candidate_costs_a_small_part_of_a_run(name):
    verdicts, samples = asyncio.run(simulate(name, 8))
    assert verdicts == {Standing.WORSE: 8} and samples < 0.4


def test_looking_again_and_again_keeps_the_error_rate():
    rng, stopped = random.Random(1), 0
    for _ in range(200):
        drops = rng.choices([1, -1, 0], [0.13, 0.10, 0.77], k=300)  # Exactly at the tolerance.
        stopped += any(loss_evidence(drops[:n], 0.03) >= log(10) for n in range(10, 301, 10))
    assert 0 < stopped <= 20


def test_the_interval_for_chosen_cases_covers_the_true_difference():
    chances = [(1, 0.9), (0.9, 0.9), (0.8, 0.85), (1, 1)] * 2
    found = [compared(chances, runs=40, seed=seed) for seed in range(60)]
    covered = sum(one.change.interval[0] <= -0.0125 <= one.change.interval[1] for one in found)
    assert covered >= 55 and max(one.change.interval[1] for one in found) < 0.1
