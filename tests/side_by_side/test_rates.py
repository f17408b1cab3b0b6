"""What the policy promises over many simulated checks. benchmarks/side_by_side.py measures more."""

import asyncio
import random
from collections import Counter
from statistics import fmean

import pytest

from benchmarks.judged import JUDGES, REPLIES, SPOILED, Edit, noisy_edit, simulate, sound
from gate.verdict.results.check import Verdict


def checks(trials, draw):
    rngs = map(random.Random, range(trials))
    return [asyncio.run(simulate(draw(rng), rng)) for rng in rngs]


def fooled(judge):
    """It gets the planted pairs right, so that only the statistics stand in its way."""
    return lambda case, *rest: (judge if {*rest[:2]} <= REPLIES.keys() else sound)(case, *rest)


@pytest.mark.parametrize("judge", JUDGES)
def test_no_judge_causes_a_false_red(judge):
    found = checks(150, lambda rng: noisy_edit(fooled(JUDGES[judge]), 24, rng, tags=2))
    assert sum(result.has_loss for result, _, _ in found) <= 2


def test_a_pass_never_stands_beside_a_loss_beyond_the_tolerance():
    found = checks(80, lambda rng: noisy_edit(sound, 40, rng, spoils=rng.random() / 3))
    assert len({result.verdict for result, _, _ in found}) == 3
    for result, _, _ in found:
        pairs = result.side_by_side
        loss = (pairs.worse - pairs.better) / (pairs.worse + pairs.better + pairs.same)
        assert (loss <= 0.03) == (result.verdict is Verdict.PASS)


@pytest.mark.parametrize(
    ("spoils", "verdict", "most"), [(0, "pass", 1200), (0.5, "regression", 300)]
)
def test_it_stops_when_it_knows(spoils, verdict, most):
    found = checks(6, lambda rng: noisy_edit(sound, 2000, rng, spoils=spoils))
    assert {result.verdict for result, _, _ in found} == {verdict}
    assert fmean(replies for _, replies, _ in found) <= most


def test_a_tag_that_began_badly_gets_no_more_cases_than_it_takes_to_see_that():
    seen = {}

    def judge(case, first, second, rng):
        """The old reply wins the first three cases that it is asked about, and then the new."""
        if {first, second} != {"good ", "good x"}:
            return sound(case, first, second, rng)
        winner = "good " if seen.setdefault(case, len(seen)) < 3 else "good x"
        return 1 if first == winner else -1

    new = [{"good " if n % 100 else "good x": 1} for n in range(2000)]
    edit = Edit([{"good ": 1}] * 2000, new, judge, tags=[(str(n % 100),) for n in range(2000)])
    ((result, _, _),) = checks(1, lambda rng: edit)
    assert (result.verdict, len(seen)) == (Verdict.PASS, 4)


def test_each_tag_gets_its_share_though_the_file_is_sorted():
    tags = [("a",)] * 500 + [("b",)] * 250 + [("c",)] * 250
    edit = Edit([{"good ": 1}] * 1000, [{SPOILED: 1}] * 1000, sound, tags=tags)
    ((result, _, _),) = checks(1, lambda rng: edit)
    taken = Counter(pair.case.tags[0] for pair in result.side_by_side.pairs)
    assert taken == {"a": 20, "b": 10, "c": 10}


@pytest.mark.parametrize(("lost", "verdict"), [(3, "inconclusive"), (5, "regression")])
def test_a_few_steady_losses_block_only_beyond_luck_and_are_confirmed(lost, verdict):
    edit = Edit([{"good ": 1}] * 30, [{SPOILED: 1}] * lost + [{"good ": 1}] * (30 - lost), sound)
    ((result, replies, _),) = checks(1, lambda rng: edit)
    assert (result.verdict, result.side_by_side.rounds, replies > 60) == (verdict, 1, True)
