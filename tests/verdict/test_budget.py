"""The levels that a check hands to its tests add up to no more than 1%."""

from collections import defaultdict
from dataclasses import replace

import pytest

from gate.suites.types import BlockOn
from gate.verdict import total
from gate.verdict.budget import Alpha, Budget, for_run, share_among_suspects
from gate.verdict.net_loss import policy
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.suite_mean import MeanTest
from tests.verdict.pooled import BROKEN, NO_CONTROL, WRONG, check, check_all, planned, tagged
from tests.verdict.scripted import Script

FALSE_SUSPECT = Script(screen="B")


@pytest.fixture
def levels(monkeypatch):
    """By kind of test, the last level that each one was given. The tests still run."""
    seen = defaultdict(dict)

    def watch(owner, name, kind, level):
        real = getattr(owner, name)

        def noting(test, *args):
            seen[kind][id(test)] = test, level(test, *args)
            return real(test, *args)

        monkeypatch.setattr(owner, name, noting)

    watch(policy, "decide_tested", "group", lambda test, alone: test.alpha + alone)
    watch(CaseTest, "confirm", "case", lambda test, alpha: len(test.outcomes) * both(alpha))
    watch(MeanTest, "run", "mean", lambda test: both(test.alpha))
    watch(total, "confirm_loss", "total", lambda _, alpha: alpha)
    return seen


def both(alpha):
    return alpha.with_control + alpha.without_control


@pytest.mark.parametrize("shards", [1, 2])
def test_both_policies_together_keep_to_the_budget(levels, shards):
    """Every suite has suspects and nothing blocks early, so that nearly all of it is handed out."""
    lost = [*[replace(WRONG, anchor="A")] * 6, BROKEN]
    pooled = [*tagged("a", *[FALSE_SUSPECT] * 7), *tagged("b", *[FALSE_SUSPECT] * 7), *lost]
    suites = [planned(pooled, name=name, total=0.05, temperature=0, suite=0.06) for name in "pq"]
    suites += [planned([FALSE_SUSPECT] * 2, 2, name=n, block_on=BlockOn.ANY_CASE) for n in "cd"]
    check_all(suites, shards=shards)
    tests = {kind: len(found) for kind, found in levels.items()}
    assert tests == {"group": 6, "case": 4, "mean": 2} | ({"total": 2} if shards == 1 else {})
    spent = sum(level for found in levels.values() for _, level in found.values())
    assert 0.009 < spent * shards <= 0.01


def test_the_bases_cases_and_heads_share_one_budget(levels):
    check([*tagged("a", *[NO_CONTROL] * 9), Script(only_in="old")])
    assert len(levels["group"]) == 4
    assert sum(level for _, level in levels["group"].values()) <= 0.01


@pytest.mark.parametrize(
    ("budget", "share", "stored"),
    [(Budget(), 1, 0.001), (Budget(shards=3, policies=2, totals=4), 1 / 6, 0.0005)],
)
def test_each_kind_of_test_has_its_stated_part(budget, share, stored):
    def part(with_control, without_control):
        return Alpha(pytest.approx(share * with_control), pytest.approx(share * without_control))

    assert budget.for_case(5, 40) == part(0.007 / 5, stored / 2 / 80)
    assert budget.for_suite(3) == part(0.002 / 3, stored / 2 / 3)
    assert budget.for_pooled_suite(3) == part(0.009 / 3, stored / 3)


def test_totals_share_half_of_the_baselines_part_and_a_run_has_everything():
    assert Budget(totals=4).for_total() == pytest.approx(0.0005 / 4)
    assert for_run(20) == pytest.approx(0.01 / 20)


@pytest.mark.parametrize(
    ("is_slice", "shares"),
    [([False, False], [6, 6]), ([True] * 3, [4] * 3), ([False, True, False, True], [4, 2, 4, 2])],
)
def test_all_suspect_slices_together_get_as_much_as_one_whole(is_slice, shares):
    assert share_among_suspects(12, is_slice) == shares
