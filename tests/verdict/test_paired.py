"""The statistics across cases, against SciPy and against counting every way."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gate.verdict.budget import Budget, share_among_suspects
from gate.verdict.stats import paired


@given(st.integers(0, 60), st.integers(0, 60))
def test_the_sign_test_is_a_binomial_tail(losses, gains):
    tail = stats.binom.sf(losses - 1, losses + gains, 0.5)
    assert paired.sign_p(losses, gains) == pytest.approx(tail)


@given(st.lists(st.sampled_from([-12, -6, -4, -3, 0, 3, 4, 9, 12]), max_size=8))
def test_the_paired_p_counts_every_way_to_flip_the_signs(twelfths):
    totals = [sum(way) for way in itertools.product(*((step, -step) for step in twelfths))]
    seen = sum(twelfths)
    share = sum((total > seen) + (total == seen) / 2 for total in totals) / len(totals)
    assert paired.paired_p([step / 12 for step in twelfths]) == pytest.approx(share)


def test_the_approximation_joins_the_exact_test():
    exact = stats.binom.sf(26, 41, 0.5) + stats.binom.pmf(26, 41, 0.5) / 2
    assert paired.paired_p([1] * 26 + [-1] * 15) == pytest.approx(exact, rel=0.05)


@given(st.lists(st.sampled_from([-12, -6, 0, 4, 12]), min_size=1, max_size=7), st.integers(1, 40))
def test_the_chance_of_as_bad_counts_the_ways_that_are_rare_and_far(twelfths, percent):
    totals = [sum(way) for way in itertools.product(*((step, -step) for step in twelfths))]
    rare = [t for t in totals if 100 * sum(other >= t for other in totals) <= percent * len(totals)]
    share = sum(total / 12 / len(twelfths) > 0.21 for total in rare) / len(totals)
    drops = [step / 12 for step in twelfths]
    assert paired.chance_of_as_bad(drops, percent / 100, 0.21) == pytest.approx(share)


def test_the_interval_covers_the_true_change_and_is_never_a_point():
    rng = random.Random(0)
    samples = (rng.choices([1, 0, -1], [4, 88, 8], k=100) for _ in range(1000))
    covered = sum(low <= 0.04 <= high for low, high in map(paired.change_interval, samples))
    assert 930 <= covered <= 980
    assert paired.change_interval([0] * 100) == pytest.approx((-0.0339, 0.0339), abs=1e-4)


def test_the_cases_needed_settle_it_four_times_in_five():
    rng, drops = random.Random(0), [1] * 6 + [-1] * 3 + [0] * 41
    needed = paired.cases_needed(50, paired.paired_z(drops), 0.05)
    settled = sum(paired.paired_p(rng.choices(drops, k=needed)) <= 0.05 for _ in range(500))
    assert 375 <= settled <= 435


def test_the_detectable_loss_is_caught_nine_times_in_ten():
    rng, loss = random.Random(0), paired.detectable_loss(300, 0.1, 0.05)
    samples = (rng.choices([1, -1, 0], [0.05 + loss, 0.05, 0.9 - loss], k=300) for _ in range(500))
    assert 430 <= sum(paired.paired_p(drops) <= 0.05 for drops in samples) <= 475


def test_both_policies_together_keep_to_the_budget():
    budget = Budget(policies=2)
    pooled, case, mean = budget.for_pooled_suite(3), budget.for_case(5, 40), budget.for_suite(2)
    suspects = share_among_suspects(pooled.with_control, [False, False, True, True, True])
    parts = [
        3 * (sum(suspects) + pooled.without_control),
        5 * case.with_control + 40 * 2 * case.without_control,
        2 * (mean.with_control + mean.without_control),
    ]
    assert sum(parts) == pytest.approx(0.01)
