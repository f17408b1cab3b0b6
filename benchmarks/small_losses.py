"""Simulated losses that add up, and `tolerance.total`. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench small_losses [--trials N]               ten losses of 2 points
python3 scripts/dev.py bench small_losses --harmless [--trials N]    other edits, after four
"""

import asyncio
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf
from statistics import fmean

from benchmarks.noisy_edits import accuracy
from benchmarks.rates import marked, measure, options, print_table, trials_for
from benchmarks.simulated import Truth, numbered, refreshed, simulate
from gate.suites.types import BlockOn, Tolerance
from gate.verdict.baseline.file import Baseline

STEP, EDITS, TOTAL, MOST_CHARGED = 0.02, 10, 0.05, 0.01
Change = Callable[[Sequence[float], random.Random], Sequence[float]]


def flips(before: Sequence[float], rng: random.Random) -> list[float]:
    right = [case for case, value in enumerate(before) if value > 0.98]
    broken = rng.sample(right, round(STEP * len(before)))
    return [0 if case in broken else value for case, value in enumerate(before)]


def thinner(before: Sequence[float], rng: random.Random) -> list[float]:
    kept = 1 - STEP / fmean(before)
    return [value * kept for value in before]


def traded(before: Sequence[float], rng: random.Random) -> list[float]:
    """A third of the cases swap their accuracies, so the mean stays exactly where it was."""
    cases = rng.sample(range(len(before)), len(before) // 3)
    swaps = dict(zip(cases, rng.sample(cases, len(cases)), strict=True))
    return [before[swaps.get(case, case)] for case in range(len(before))]


def redrawn(before: Sequence[float], rng: random.Random) -> list[float]:
    """An even trade only on average. On these very cases, nearly half of such edits are losses."""
    return [rng.choice(before) if rng.random() < 1 / 3 else value for value in before]


def gain(before: Sequence[float], rng: random.Random) -> list[float]:
    hardest = sorted(range(len(before)), key=before.__getitem__)[: ceil(STEP * len(before))]
    return [1 if case in hardest else value for case, value in enumerate(before)]


def drift(before: Sequence[float], rng: random.Random) -> list[float]:
    return [0 if rng.random() < 0.1 else value for value in before]


def same(before: Sequence[float], rng: random.Random) -> Sequence[float]:
    return before


@dataclass(frozen=True)
class Series:
    name: str
    cases: int
    lose: Change
    noisy: bool = False
    block_on: BlockOn = BlockOn.NET_LOSS

    @property
    def described(self) -> list[str]:
        return [self.name, f"`{self.block_on}`", str(self.cases)]

    def start(self, total: float | None, rng: random.Random) -> Truth:
        """At temperature 0, nine cases in ten are right."""
        first = [accuracy(rng) if self.noisy else float(n % 10 > 0) for n in range(self.cases)]
        truth = Truth(
            first,
            first,
            expected=numbered(3, self.cases),
            temperature=0.7 if self.noisy else 0,
            block_on=self.block_on,
            tolerance=Tolerance(total=total),
        )
        return replace(truth, baseline=refreshed(truth, Baseline(), rng))

    def next_edit(self, truth: Truth, rng: random.Random) -> Truth:
        return replace(truth, head=self.lose(truth.base, rng))


def merged(truth: Truth, rng: random.Random) -> Truth:
    truth = replace(truth, base=truth.head)
    return replace(truth, baseline=refreshed(truth, truth.baseline, rng))


async def first_signs(series: Series, total: float | None, seed: int) -> tuple[float, float]:
    """Points lost, that edit's included, at the first headline or block, and the first block."""
    truth, told = series.start(total, rng := random.Random(seed)), inf
    for count in range(1, EDITS + 1):
        truth, lost = series.next_edit(truth, rng), round(100 * STEP * count)
        (suite,) = (await simulate([truth], rng))[0].suites
        if suite.has_loss:
            return min(told, lost), lost
        told = min(told, lost if suite.since_anchor else inf)
        truth = merged(truth, rng)
    return told, inf


def after_losses(series: Series, edit: Change, provider: Change, rng: random.Random) -> list[Truth]:
    """An edit of a suite whose baseline is 8 points below its anchor."""
    truth = series.start(TOTAL, rng)
    for _ in range(4):
        truth = merged(series.next_edit(truth, rng), rng)
    base = provider(truth.base, rng)
    return [replace(truth, base=base, head=edit(base, rng))]


FLIPS = Series("Cases flip", 100, flips)
CHURN = Series("Cases flip, amid an even trade", 100, lambda c, rng: traded(flips(c, rng), rng))
NOISY = Series("Noisy cases all slip", 100, thinner, noisy=True)
CHOSEN = replace(NOISY, cases=20, block_on=BlockOn.ANY_CASE)
SERIES = [
    (series, total)
    for series in (
        FLIPS,
        CHURN,
        replace(CHURN, cases=300),
        NOISY,
        replace(NOISY, cases=300),
        Series("Cases flip, among noisy ones", 100, flips, noisy=True),
        replace(FLIPS, cases=50, block_on=BlockOn.ANY_CASE),
        CHOSEN,
    )
    for total in (None, TOTAL)
]
CHANGES = {
    "None": (same, same),
    "A gain": (gain, same),
    "None; the provider breaks 10% of cases": (same, drift),
    "An exactly even trade": (traded, same),
    "An even trade on average": (redrawn, same),
}
HARMLESS = [
    (series, name)
    for series in (FLIPS, NOISY, CHOSEN)
    for name in CHANGES
    if not (series is CHOSEN and "trade" in name)  # Under any_case, one broken case is harm.
]
SERIES_COLUMNS = [
    *("Each edit", "Policy", "Cases", "`total`", "Series"),
    *("Points lost at the first headline", "At the first block", "Never blocked"),
]
HARMLESS_COLUMNS = [
    *("Earlier edits", "Policy", "Cases", "This edit", "Trials"),
    *("Blocks", "For the total", "Target", "Samples per case"),
]


def series_row(trials: int, index: int) -> list[str]:
    """Each fall is the median's, and in brackets the one that nine series in ten stay within."""
    series, total = SERIES[index]
    trials = trials_for(series.cases, max(trials // 5, 1))
    signs = [asyncio.run(first_signs(series, total, seed)) for seed in range(trials)]
    told, blocked = map(sorted, zip(*signs, strict=True))
    falls = [
        "{} ({})".format(*(lost[ceil(share * trials) - 1] for share in (0.5, 0.9)))
        for lost in (told, blocked)
    ]
    cells = [str(total or ""), str(trials), *(fall.replace("inf", "never") for fall in falls)]
    return [*series.described, *cells, f"{blocked.count(inf) / trials:.0%}"]


def harmless_row(trials: int, index: int) -> list[str]:
    series, name = HARMLESS[index]
    rates = measure(partial(after_losses, series, *CHANGES[name]), trials)
    target = marked(f"≤ {MOST_CHARGED:.0%}", rates.for_total <= MOST_CHARGED)
    shares = (
        f"{rates.blocks:.1%}",
        f"{rates.for_total:.1%}",
        "" if redrawn in CHANGES[name] else target,
    )
    return [*series.described, name, str(trials), *shares, f"{rates.samples:.2f}"]


if __name__ == "__main__":
    parser = options(__doc__, 200)
    parser.add_argument("--harmless", action="store_true", help="print the second table")
    args = parser.parse_args()
    columns, row, rows = (
        (HARMLESS_COLUMNS, harmless_row, HARMLESS)
        if args.harmless
        else (SERIES_COLUMNS, series_row, SERIES)
    )
    sys.exit(print_table(columns, partial(row, args.trials), args.rows or range(len(rows))))
