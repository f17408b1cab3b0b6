"""The statistics against SciPy, and the guarantee against exact enumeration."""

from collections import defaultdict
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from gate.messages import Sample
from gate.suites.classes import ROBUSTNESS_RUNS
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import (
    drop_odds,
    fisher_p,
    paired_evidence,
    shortfall_evidence,
    shortfall_odds,
    wilson_interval,
)
from gate.verdict.stats.rates import Counts, accuracy_counts, dropped_significantly
from gate.verdict.stats.rates import rates as rates_of
from gate.verdict.tally import Tally

rates = st.integers(1, 160).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(rates)
def test_wilson_interval(rate):
    expected = stats.binomtest(*rate).proportion_ci(method="wilson")
    assert wilson_interval(*rate) == pytest.approx(tuple(expected), abs=1e-9)


@given(rates, rates)
def test_fisher(before, after):
    table = [[hits, trials - hits] for hits, trials in (before, after)]
    assert fisher_p(*before, *after) == pytest.approx(stats.fisher_exact(table, "greater").pvalue)


@given(rates, st.floats(0.1, 0.95))
def test_evidence_is_the_likelihood_ratio_averaged_below_the_level(rate, level):
    hits, trials = rate
    mass = stats.beta.cdf(level, hits + 1, trials - hits + 1) / (trials + 1)
    expected = mass / level / stats.binom.pmf(hits, trials, level)
    assert shortfall_evidence(hits, trials, level) == pytest.approx(expected)


@pytest.mark.parametrize(("losses", "gains"), [(0, 0), (10, 0), (25, 5), (3, 9)])
def test_paired_evidence_is_the_bet_averaged_over_its_stakes(losses, gains):
    expected = integrate.quad(lambda stake: (1 + stake) ** losses * (1 - stake) ** gains, 0, 1)[0]
    assert paired_evidence(losses, gains) == pytest.approx(expected)


@pytest.mark.parametrize(("before", "hits", "trials"), [(36, 8, 8), (28, 3, 12), (20, 10, 20)])
def test_screen_odds(before, hits, trials):
    posterior = stats.beta(before + 0.5, 40 - before + 0.5)

    def likelihood(rate, low):
        return posterior.expect(lambda p: stats.binom.pmf(hits, trials, rate(p)), lb=low, ub=1)

    expected = likelihood(lambda p: max(p - 0.4, 0.02), 0.2) / likelihood(lambda p: p, 0)
    assert drop_odds(before, 40, hits, trials, 0.4, 0.2) == pytest.approx(expected, rel=0.01)
    ratio = stats.binom.pmf(hits, trials, 0.7) / stats.binom.pmf(hits, trials, 0.9)
    assert shortfall_odds(hits, trials, 0.9, 0.2) == pytest.approx(ratio)


def chance_of_ever_rejecting(rounds, alpha):
    """Exactly. `rounds` gives each round's cases as (control, head) accuracies; each is a look."""
    alive, rejected = {(0, 0): 1.0}, 0.0
    for cases in rounds:
        for control, head in cases:
            loss, gain = control * (1 - head), head * (1 - control)
            steps = defaultdict(float)
            for (losses, gains), chance in alive.items():
                steps[losses + 1, gains] += chance * loss
                steps[losses, gains + 1] += chance * gain
                steps[losses, gains] += chance * (1 - loss - gain)
            alive = {state: chance for state, chance in steps.items() if chance > 1e-15}
        for state in [state for state in alive if paired_evidence(*state) >= 1 / alpha]:
            rejected += alive.pop(state)
    return rejected


@pytest.mark.parametrize("cases", [[(0.5, 0.5)], [(0.9, 0.9)], [(0.9, 0.5), (0.3, 0.7)]])
def test_looking_after_every_round_stays_within_the_level(cases):
    assert 0 < chance_of_ever_rejecting([cases] * 80, 0.05) <= 0.05


def test_the_same_test_rejects_a_real_drop():
    assert chance_of_ever_rejecting([[(0.7, 0.3)]] * 80, 0.05) > 0.99


def test_the_stated_rates_follow_from_the_constants():
    assert (
        pytest.approx(0.01) == settings.CASE_ALARMS + settings.MEAN_ALARMS + settings.STORED_ALARMS
    )
    assert (
        stats.binom.sf(0, ROBUSTNESS_RUNS, 1 / 40)
        >= 0.95
        > stats.binom.sf(0, ROBUSTNESS_RUNS - 1, 1 / 40)
    )


@given(st.floats(0, 0.9))
def test_a_tighter_tolerance_never_samples_less(tolerance):
    tight, loose = (
        settings.SampleSizes.for_tolerance(value) for value in (tolerance, tolerance + 0.05)
    )
    assert tight.first >= loose.first
    assert tight.drop > tolerance
    assert (
        stats.binom.pmf(tight.first, tight.first, 1 - tight.drop) <= settings.FIRST_LOOK_MISS_RATE
    )


@pytest.mark.parametrize(
    ("hits", "level", "evidence"), [(0, 0, 0), (8, 1, inf), (9, 1, 0.1)], ids=str
)
def test_nothing_falls_short_of_zero_and_one_miss_falls_short_of_one(hits, level, evidence):
    assert shortfall_evidence(hits, 9, level) == evidence


def test_overwhelming_evidence_does_not_overflow():
    found = paired_evidence(2000, 0), drop_odds(4000, 4000, 0, 4000, 0.9, 0.2)
    assert all(1e200 < odds < inf for odds in (*found, shortfall_odds(0, 4000, 0.9, 0.2)))


def test_odds_at_the_ends_of_the_scale():
    assert drop_odds(40, 40, 0, 10, 0.4, 1) == 0
    assert shortfall_odds(1, 1, 1, 0.2) == pytest.approx(0.7975 / 0.9975)
    assert shortfall_odds(1, 1, 0, 0.2) == pytest.approx(0.5)
    assert shortfall_odds(0, 1, 0, 0.2) == pytest.approx(0.99875 / 0.9975)
    assert shortfall_odds(1, 1, 0.1, 0.2) == pytest.approx(0.02 / 0.1)


@pytest.mark.parametrize(
    ("right", "answers", "counts"),
    [
        ((1, 0), {"A": 4, "B": 1}, ((1, 4), (0, 5))),
        ((1, None), {"A": 4, "B": 1}, ((3, 4), (1, 5))),
        ((None, 4), {"A": 5}, ((3, 4), (0, 5))),
    ],
)
def test_a_rate_is_accuracy_or_else_agreement_with_the_usual_answer(right, answers, counts):
    assert rates_of(Tally({"B": 3, "A": 1}, right[0]), Tally(answers, right[1])) == counts


def test_only_right_samples_count_as_hits():
    assert accuracy_counts([Sample("A", right) for right in (True, False, None)]) == (1, 3)


@pytest.mark.parametrize(
    ("scale", "tolerance", "dropped"), [(20, 0.29, True), (20, 0.3, False), (1, 0.29, False)]
)
def test_a_significant_drop_is_beyond_both_the_tolerance_and_luck(scale, tolerance, dropped):
    before, after = (Counts(hits * scale, 10 * scale) for hits in (8, 5))
    assert dropped_significantly(before, after, tolerance) is dropped


@pytest.mark.parametrize(
    ("tolerance", "sizes"),
    [(0, (0.05, 77, 462, 1000)), (0.1, (0.2, 18, 108, 450)), (0.2, (0.4, 8, 48, 160)),
     (0.3, (0.5, 6, 48, 160)), (0.9, (0.99, 4, 48, 160))],
)  # fmt: skip
def test_the_sample_sizes_of_a_tolerance(tolerance, sizes):
    found = settings.SampleSizes.for_tolerance(tolerance)
    assert (found.drop, found.first, found.screen_most, found.confirm_most) == pytest.approx(sizes)


@pytest.mark.parametrize(("floor", "drop"), [(1, 0.05), (0.95, 0.1), (0.5, 0.2)])
def test_a_higher_floor_looks_for_a_smaller_shortfall(floor, drop):
    assert settings.SampleSizes.for_floor(floor).drop == pytest.approx(drop)


def test_looks_widen_and_end_at_the_most():
    looks = settings.SampleSizes(0.4).confirm_looks()
    assert list(looks) == [*range(10, 81, 10), 100, 120, 150, 160]
