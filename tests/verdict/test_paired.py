"""The statistics across cases, against SciPy and against counting every way."""

import itertools
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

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
    assert paired.change_interval([0] * 100) == pytest.approx((-0.03, 0.03), abs=1e-4)


def test_the_cases_needed_settle_it_four_times_in_five():
    rng, drops = random.Random(0), [1] * 6 + [-1] * 3 + [0] * 41
    needed = paired.cases_needed(50, paired.paired_z(drops), 0.05)
    settled = sum(paired.paired_p(rng.choices(drops, k=needed)) <= 0.05 for _ in range(500))
    assert 375 <= settled <= 435


def test_the_detectable_loss_is_caught_nine_times_in_ten():
    rng, loss = random.Random(0), paired.detectable_loss(300, 0.1, 0.05)
    samples = (rng.choices([1, -1, 0], [0.05 + loss, 0.05, 0.9 - loss], k=300) for _ in range(500))
    assert 430 <= sum(paired.paired_p(drops) <= 0.05 for drops in samples) <= 475


@pytest.mark.parametrize(("p", "z"), [(0.025, 1.96), (0.5, 0), (0, 7.94), (1, -7.94)])
def test_a_p_value_stands_for_a_finite_number_of_standard_errors(p, z):
    assert paired.z_of(p) == pytest.approx(z, abs=0.005)


@pytest.mark.parametrize(("drops", "z"), [([1, 1, 1, -1, 0], 1), ([0.3, 0.4], 1.4), ([0, 0], 0)])
def test_the_paired_z_is_the_total_over_its_spread(drops, z):
    assert paired.paired_z(drops) == pytest.approx(z)


def test_the_tests_are_exact_up_to_forty_cases_that_moved():
    forty = [1] * 26 + [-1] * 14 + [0] * 5
    assert paired.exact_p(forty) == pytest.approx(stats.binom.sf(25, 40, 0.5))
    assert paired.chance_of_as_bad(forty, 0.05, 0) == pytest.approx(stats.binom.sf(25, 40, 0.5))
    assert paired.exact_p([*forty, 1]) == pytest.approx(stats.norm.sf(13 / 41**0.5))


@pytest.mark.parametrize(
    ("drops", "p", "tolerance", "chance"),
    [
        ([0.5] * 64, 0.01, 0.1, 0.01),
        ([0.5] * 64, 0.1, 0.1, stats.norm.sf(1.6)),
        ([1] * 4, 0.5, 0.5, 1 / 16),
        ([1] * 4, 1 / 16, 0, 1 / 16),
    ],
)
def test_as_bad_means_both_as_rare_and_beyond_the_tolerance(drops, p, tolerance, chance):
    assert paired.chance_of_as_bad(drops, p, tolerance) == pytest.approx(chance)


@pytest.mark.parametrize(
    ("drops", "gain", "half"),
    [([1] * 4 + [0] * 6, -0.4, 0.196 * 3.4**0.5), ([1, 1], -1, 1.5), ([-1, -1], 1, 1.5)],
)
def test_the_interval_adds_one_case_to_the_spread_and_has_three_at_least(drops, gain, half):
    expected = max(gain - half, -1), min(gain + half, 1)
    assert paired.change_interval(drops) == pytest.approx(expected, abs=1e-4)


def test_the_evidence_of_a_loss_is_the_mean_wealth_of_five_gamblers():
    drops = [1, 1, 1, 0, -1]
    stakes = 0.1, 0.2, 0.4, 0.6, 0.9
    wealth = [math.prod(1 + stake * (drop - 0.2) / 1.2 for drop in drops) for stake in stakes]
    assert paired.loss_evidence(drops, 0.2) == pytest.approx(math.log(sum(wealth) / 5))


@pytest.mark.parametrize(
    ("cases", "z", "needed"), [(10, 1, 62), (50, 1, 310), (50, -1, 3500), (50, 9, 51), (3, 9, 4)]
)
def test_the_cases_needed_are_more_than_now_and_rounded_up_to_two_digits(cases, z, needed):
    assert paired.cases_needed(cases, z, 0.05) == needed


def test_the_detectable_loss_counts_its_own_spread():
    loss = paired.detectable_loss(300, 0.1, 0.05)
    assert loss / ((0.1 + loss) / 300) ** 0.5 == pytest.approx(stats.norm.isf([0.05, 0.1]).sum())
