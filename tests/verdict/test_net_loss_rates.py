"""The policy net_loss on simulated answers: a quick, seeded slice of its benchmark."""

import asyncio
import random

import pytest

from benchmarks.net_loss import measure
from benchmarks.noisy_edits import NoisyEdit, breaking, reshuffled
from benchmarks.traffic import Edit, decide
from gate.suites.types import BlockOn
from gate.verdict.results.check import Verdict
from gate.verdict.stats import settings

RIGHT, WRONG, COIN = {"A": 1}, {"B": 1}, {"A": 0.5, "B": 0.5}


def verdict(broken, fixed, cases=100):
    base = [RIGHT] * broken + [WRONG] * fixed + [RIGHT] * (cases - broken - fixed)
    head = [WRONG] * broken + [RIGHT] * (cases - broken)
    edit = Edit(["A"] * cases, base, head, temperature=0)
    return asyncio.run(decide(edit, BlockOn.NET_LOSS, random.Random(0)))[0].verdict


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
    edit = Edit(["A"] * 20, [COIN] * 20, [COIN] * 20, recorded=[RIGHT] * 20)
    assert measure(lambda _: edit, BlockOn.NET_LOSS, 150).blocks <= 0.02


def test_a_harmless_edit_of_noisy_cases_is_cheap_and_green():
    rates = measure(NoisyEdit("", 100, reshuffled).draw, BlockOn.NET_LOSS, 40)
    assert rates.blocks <= 0.05
    assert rates.samples <= 2.5


def test_a_clear_loss_among_noisy_cases_blocks():
    rates = measure(NoisyEdit("", 100, breaking(0.25)).draw, BlockOn.NET_LOSS, 15)
    assert rates.blocks >= 0.9
    assert rates.samples <= 6
