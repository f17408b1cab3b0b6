"""The policy net_loss on simulated answers: a quick, seeded slice of its benchmark."""

import asyncio
import random
from functools import partial

import pytest

from benchmarks import even_trades, every_edit, recorded_edits, small_losses
from benchmarks.noisy_edits import NoisyEdit, breaking, fewer_mistakes, reshuffled, same
from benchmarks.rates import measure
from benchmarks.simulated import Truth, simulate
from gate.report import overall
from gate.suites.types import BlockOn
from gate.verdict.results.check import Verdict
from gate.verdict.stats import settings

RIGHT, WRONG, COIN = {"A": 1}, {"B": 1}, {"A": 0.5, "B": 0.5}


def verdict(broken, fixed, cases=100, suites=1):
    base = [RIGHT] * broken + [WRONG] * fixed + [RIGHT] * (cases - broken - fixed)
    head = [WRONG] * broken + [RIGHT] * (cases - broken)
    truth = Truth(base, head, temperature=0, block_on=BlockOn.NET_LOSS)
    return asyncio.run(simulate([truth] * suites, random.Random(0)))[0].verdict


@pytest.mark.parametrize(
    ("broken", "fixed", "cases", "expected"),
    [
        (20, 20, 100, Verdict.PASS),
        (3, 0, 100, Verdict.PASS),  # Exactly the tolerance.
        (12, 0, 400, Verdict.PASS),  # Beyond luck, but within the tolerance.
        (4, 0, 100, Verdict.REGRESSION),
        (14, 10, 100, Verdict.INCONCLUSIVE),  # The same loss, among many cases that moved.
        (30, 17, 100, Verdict.REGRESSION),
        (3, 0, 20, Verdict.INCONCLUSIVE),
    ],
)
def test_a_loss_must_be_beyond_the_tolerance_and_beyond_luck(broken, fixed, cases, expected):
    assert verdict(broken, fixed, cases) is expected


def test_fresh_samples_alone_keep_noise_and_drift_from_blocking(monkeypatch):
    """Every trial is a suspect here, and the paired test lets half of them through."""
    monkeypatch.setattr(settings, "LUCK_P", 0.5)
    truth = Truth([COIN] * 20, [COIN] * 20, [RIGHT] * 20, block_on=BlockOn.NET_LOSS)
    assert measure(lambda _: [truth], 150).blocks <= 0.02


def test_a_harmless_edit_of_noisy_cases_is_cheap_and_green():
    rates = measure(NoisyEdit("", 100, reshuffled).draw, 40)
    assert rates.blocks <= 0.05
    assert rates.samples <= 2.5


def test_a_clear_loss_among_noisy_cases_blocks():
    rates = measure(NoisyEdit("", 100, breaking(0.25)).draw, 15)
    assert rates.blocks >= 0.9
    assert rates.samples <= 6
    assert abs(sum(rates.errors) / 15) <= 0.02
    assert rates.covered.count(True) >= 14


def test_unseen_drift_is_in_the_change_since_the_baseline_that_the_headline_shows():
    rates = measure(NoisyEdit("", 300, same, drift=fewer_mistakes).draw, 10)
    assert rates.covered.count(True) >= 9
    assert rates.edit_covered <= 0.5


@pytest.mark.parametrize(("block_on", "held"), [(BlockOn.NET_LOSS, 20), (BlockOn.ANY_CASE, 19)])
def test_a_report_says_how_many_cases_may_hold_drift(block_on, held):
    """`any_case` asks the control about a case whose baseline is very low."""
    truth = Truth([RIGHT] * 20, [RIGHT] * 20, [WRONG, *[RIGHT] * 19], block_on=block_on)
    (suite,) = asyncio.run(simulate([truth], random.Random(0)))[0].suites
    assert suite.overall.from_baseline == held
    assert f"old accuracy of {held} cases comes from the baseline" in " ".join(
        overall.settings(suite)
    )


@pytest.mark.parametrize("block_on", BlockOn)
def test_a_report_warns_of_no_drift_where_the_control_gave_the_old_accuracy(block_on):
    truth = Truth([RIGHT] * 20, [WRONG] * 20, block_on=block_on)
    (suite,) = asyncio.run(simulate([truth], random.Random(0)))[0].suites
    assert suite.overall.from_baseline == 0
    assert "drift" not in " ".join(overall.settings(suite))


def test_many_small_tags_do_not_make_an_unchanged_suite_costly():
    assert measure(NoisyEdit("", 600, same, tags=200).draw, 2).samples <= 2.5


def test_suites_share_the_luck_that_one_suite_is_allowed():
    assert verdict(4, 0, 40) is Verdict.REGRESSION
    assert verdict(4, 0, 40, suites=5) is Verdict.INCONCLUSIVE


def test_an_even_trade_in_five_suites_seldom_blocks():
    assert measure(even_trades.simulated(0.6, 2, 20, suites=5).draw, 80).blocks <= 0.1


@pytest.mark.parametrize(("total", "blocked_at"), [(0.05, 6), (None, float("inf"))])
def test_small_losses_are_told_and_only_a_total_blocks_them(total, blocked_at):
    assert asyncio.run(small_losses.first_signs(small_losses.FLIPS, total, 0)) == (4, blocked_at)


@pytest.mark.parametrize("name", list(small_losses.CHANGES)[:4])
def test_a_harmless_edit_is_not_charged_for_earlier_losses(name):
    draw = partial(small_losses.after_losses, small_losses.FLIPS, *small_losses.CHANGES[name])
    assert measure(draw, 4).for_total == 0


def test_every_recorded_edit_has_a_kind_and_an_outcome(tmp_path):
    """Each prompt gets so many of the first cases wrong. All of those expect one label."""
    wrong = [0, 2, 4, 7, 30]
    lines = [[n, n // 50, *("?" if n < w else n // 50 for w in wrong)] for n in range(100)]
    rows = [["case", "expected", *wrong], *lines]
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    kinds = [pair.kind for pair in recorded_edits.pairs(tmp_path)]
    assert len(kinds) == 4 * 4  # The last prompt is too poor to be a base.
    assert kinds[:5] == ["Loses under 3", "Loses 3-5", "Loses 5-10", "Loses 10+", "Harmless"]
    outcomes = [every_edit.outcome(tmp_path, 100, 1, index) for index in (0, 3)]
    assert outcomes == [pytest.approx((-2, 0, 0)), pytest.approx((-30, 1, 1))]
