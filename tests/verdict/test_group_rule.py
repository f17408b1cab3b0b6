"""The rule for "did this group fall?", and the estimate that it reads."""

import pytest
from scipy import stats

from gate.suites.types import Tolerance
from gate.verdict.groups.estimate import BeforeAndAfter, Estimate, Scored
from gate.verdict.groups.rule import Fall, Rule, fell
from gate.verdict.groups.slices import ACCURACY, STABILITY
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.stats.rates import Counts
from gate.verdict.tally import Tally
from tests.verdict.scripted import case, suite

TAG = Slice(SliceKind.TAG, "tag")


def moved(broken, fixed=0, same=0):
    """With none fixed, its mid-p is 1 in 2^(broken + 1)."""
    return Estimate([Scored(1, 0)] * broken + [Scored(0, 1)] * fixed + [Scored(1, 1)] * same)


def chosen(*cases, samples=(10, 10)):
    return Estimate.of_counts([tuple(map(Counts, hits, samples)) for hits in cases])


def among(estimate, others, suites=1):
    slices = {Slice(SliceKind.TAG, str(number)): other for number, other in enumerate(others)}
    return Rule(Tolerance(), {**slices, TAG: estimate}, suites).judge(TAG, estimate)


@pytest.mark.parametrize(
    ("tolerance", "level", "expected"), [(0.29, 1 / 16, True), (0.3, 1, False), (0, 0.06, False)]
)
def test_a_fall_is_beyond_the_tolerance_and_within_the_level(tolerance, level, expected):
    assert fell(moved(3, same=7), tolerance, level) is expected


@pytest.mark.parametrize(
    ("measured", "allowed", "alone", "shared"),
    [(ACCURACY, 0.1, 0.05, 0.025), (STABILITY, 0.2, 0.05, 0.025), (TAG, 0.3, 0.02, 0.002)],
)
def test_each_group_has_its_own_tolerance_and_level(measured, allowed, alone, shared):
    tolerance = Tolerance(suite=0.1, stability=0.2, slice=0.3)
    assert Rule(tolerance).allowed(measured) == allowed
    assert Rule(tolerance).level(measured) == alone
    five = dict.fromkeys("abcde", moved(0))
    assert Rule(tolerance, five, suites=2).level(measured) == pytest.approx(shared)


@pytest.mark.parametrize(
    ("estimate", "suites", "fall"),
    [
        (moved(6, same=194), 1, Fall.FINE),
        (moved(1, same=9), 1, Fall.IN_DOUBT),
        (moved(3, same=7), 1, Fall.IN_DOUBT),
        (moved(4, same=96), 1, Fall.FELL),
        (moved(4, same=6), 2, Fall.IN_DOUBT),
    ],
)
def test_a_whole_suite_beyond_its_tolerance_fell_or_is_in_doubt(estimate, suites, fall):
    assert Rule(Tolerance(), suites=suites).judge(ACCURACY, estimate) is fall


@pytest.mark.parametrize(
    ("estimate", "others", "suites", "fall"),
    [
        (moved(5), [moved(0, same=9)] * 50, 1, Fall.FELL),
        (moved(5), [moved(2, 2)] * 50, 1, Fall.FELL),
        (moved(5), [moved(3, 2, 20)], 1, Fall.FELL),
        (moved(5), [moved(3, 2, 19)], 1, Fall.IN_DOUBT),
        (moved(7), [moved(4, 3)] * 2, 1, Fall.FELL),
        (moved(7), [moved(4, 3)] * 3, 1, Fall.FELL),
        (moved(7), [moved(4, 3)] * 5, 1, Fall.IN_DOUBT),
        (moved(5, same=5), [moved(0)] * 50, 2, Fall.IN_DOUBT),
        (moved(4), [], 1, Fall.IN_DOUBT),
    ],
)
def test_a_slice_shares_its_level_with_those_that_luck_could_make_as_bad(
    estimate, others, suites, fall
):
    assert among(estimate, others, suites) is fall


@pytest.mark.parametrize(
    ("estimate", "slices", "fall"),
    [
        (moved(1, same=1), 1, Fall.FINE),
        (moved(2, same=2), 4, Fall.IN_DOUBT),
        (moved(2, same=2), 5, Fall.FINE),
        (moved(3, same=1), 50, Fall.IN_DOUBT),
        (moved(3, same=2), 50, Fall.FINE),
    ],
)
def test_among_many_slices_only_a_collapse_or_a_rare_drop_is_in_doubt(estimate, slices, fall):
    assert among(estimate, [moved(0)] * (slices - 1)) is fall


@pytest.mark.parametrize(("slices", "fall"), [(3, Fall.FELL), (4, Fall.IN_DOUBT)])
def test_slices_of_chosen_cases_share_their_level_evenly(slices, fall):
    """Its p-value is 0.55%."""
    assert among(chosen((10, 5)), [moved(0)] * (slices - 1)) is fall


def row(name, before=None, after=None, old_request=""):
    """Takes how many of four samples were right."""
    old, new = (Tally({"A": right or 0, "B": 4 - (right or 0)}, right) for right in (before, after))
    sides = None if before is after is None else (old, new)
    return BeforeAndAfter(suite("new", case(name)).cases[0], (), sides, old_request)


@pytest.mark.parametrize(
    ("rows", "scores"),
    [
        ([row("a", 4, 0), row("a", 2, 2)], [(0.75, 0.25, (4, 4))]),
        ([row("a", 4, 0), row("a", 2, 2, "other")], [(1, 0, (4, 4)), (0.5, 0.5, (4, 4))]),
        (
            [row("a", 2, 0), row("a"), row("b"), row("c")],
            [(0.5, 0, (4, 4)), *[(0.5, 0.5, None)] * 2],
        ),
        ([row("a"), row("b", None, 4), row("c", 4, None)], []),
    ],
    ids=["copies count once", "no copies", "unknown cases are like the rest", "nothing known"],
)
def test_which_scores_an_estimate_counts(rows, scores):
    assert Estimate.of(ACCURACY, rows) == Estimate(scores, chosen=False)
    assert Estimate.of(ACCURACY, rows, chosen=True).chosen


def test_a_case_that_cannot_have_moved_adds_no_luck():
    tally = Tally({"A": 1, "B": 1}, 1)
    estimate = Estimate.of(ACCURACY, [BeforeAndAfter(case(), (), (tally, tally))], chosen=True)
    assert (estimate.error, estimate.z, estimate.p, estimate.interval) == (0, 0, 0.5, (0, 0))


def test_the_figures_of_an_estimate():
    estimate = chosen((10, 1), (8, 3), (6, 4), samples=(10, 5))
    assert estimate.change == pytest.approx((0.8, 1.6 / 3))
    assert (estimate.drop, estimate.without_worst) == pytest.approx((0.8 / 3, 0))
    assert estimate.reversed() == chosen((1, 10), (3, 8), (4, 6), samples=(5, 10))
    assert (moved(0).drop, moved(1).without_worst) == (0, 0)
    assert (moved(2).without_worst, moved(2, same=1).without_worst) == (1, 0.5)


@pytest.mark.parametrize("cases", [1, 3])
def test_chosen_cases_are_tested_on_the_luck_of_their_replies(cases):
    rate = (9 + 2 + 0.25) / (10 + 5 + 0.5)
    error = (rate * (1 - rate) * (1 / 10 + 1 / 5) / cases) ** 0.5
    assert chosen(*[(9, 2)] * cases, samples=(10, 5)).p == pytest.approx(stats.norm.sf(0.5 / error))


@pytest.mark.parametrize(
    ("hits", "samples", "variance"),
    [
        ((9, 2), (10, 5), 0.09 / 9 + 0.24 / 4),
        ((1, 0), (1, 1), 0),
        ((0, 2), (2, 2), 0),
        ((1, 0), (2, 20), 0.25),
    ],
)
def test_the_interval_of_chosen_cases_allows_for_three_unseen_replies(hits, samples, variance):
    gain = hits[1] / samples[1] - hits[0] / samples[0]
    half = 2.2 * (16 * variance + sum(3 / n**2 for n in samples)) ** 0.5 / 16
    expected = max(gain - half, -1), min(gain + half, 1)
    assert chosen(*[hits] * 16, samples=samples).interval == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("estimate", "shown"),
    [(moved(0, same=11), False), (moved(0, same=12), True), (moved(4), True), (moved(0, 4), True)],
)
def test_a_wide_interval_is_shown_only_if_it_leaves_out_zero(estimate, shown):
    assert (estimate.interval is not None) is shown
