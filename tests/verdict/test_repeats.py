"""Confirming a loss by repeating the cases that moved: when it stops, and with what answer."""

import asyncio
from itertools import cycle, islice

import pytest

from gate.verdict.repeats import confirm_loss


def repeat(scripts, alpha):
    """Each script repeats: `-` is a pair that head lost, `+` one that it won and `0` a tie."""
    rounds = [0]

    def case(script):
        async def drops(count):
            rounds.append(count)
            return ["+0-".index(sign) - 1 for sign in islice(cycle(script), count)]

        return drops

    return asyncio.run(confirm_loss([case(script) for script in scripts], alpha)), max(rounds)


@pytest.mark.parametrize(
    ("scripts", "alpha", "rounds"),
    [
        (["-"], 1 / 56.7, 8),
        (["-"], 1 / 56.8, 10),
        (["-"] * 4, 1 / 29.5, 2),
        (["-"] * 4, 1 / 29.6, 4),
        (["-", *"-+" * 50], 0.001, 14),
    ],
)
def test_it_confirms_at_the_first_look_with_enough_evidence(scripts, alpha, rounds):
    """n losses in a row are evidence of (2^(n+1) - 1) / (n + 1), as pairs and as rounds."""
    assert repeat(scripts, alpha) == (True, rounds)


@pytest.mark.parametrize(
    ("scripts", "rounds"),
    [
        ([], 0),
        (["-+"], 10),
        (["0"] * 5, 2),
        (["-0", *"-+" * 24, "0"], 2),
        (["-0", *"-+" * 24], 4),
    ],
)
def test_it_gives_up_once_enough_pairs_show_no_loss_or_next_to_none(scripts, rounds):
    assert repeat(scripts, 0.001) == (False, rounds)


@pytest.mark.parametrize(("cases", "rounds"), [(1, 160), (40, 60), (120, 24)])
def test_the_more_cases_moved_the_fewer_rounds_it_takes_at_most(cases, rounds):
    assert repeat(["-"] + ["0"] * (cases - 1), 1e-99) == (False, rounds)
