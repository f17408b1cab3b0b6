"""What many seeded checks come to, and the tables that show it."""

import argparse
import asyncio
import gc
import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import fmean

from tabulate import tabulate

from benchmarks.simulated import Truth, simulate_in_full
from gate.verdict.results.check import Cause, Verdict

Draw = Callable[[random.Random], Sequence[Truth]]
"""The suites of one pull request."""

LEAST_COVERAGE = 0.93
HEADLINE = ["Bias (points)", "Has an interval", f"It covers (≥ {LEAST_COVERAGE:.0%})"]
_MISSED = " (missed)"


@dataclass(frozen=True)
class Rates:
    blocks: float
    inconclusive: float
    for_total: float
    """The share that `tolerance.total` blocks."""
    samples: float
    """For each case, on both sides together."""
    errors: Sequence[float]
    """How far the change in each headline is above the true one. For a case that is held to its
    baseline, that is the change since the baseline, as the report says."""
    covered: Sequence[bool | None]
    """Whether each suite's interval holds the true change. None where it shows no interval."""
    edit_covered: float
    """The share of intervals that hold the edit's own change, whatever they rest on."""

    @property
    def coverage(self) -> float | None:
        shown = [covers for covers in self.covered if covers is not None]
        return fmean(shown) if shown else None

    @property
    def headline(self) -> list[str]:
        """One cell for each of HEADLINE."""
        if not self.errors:
            return [""] * len(HEADLINE)
        has_one, covers = fmean(c is not None for c in self.covered), self.coverage
        coverage = "" if covers is None else marked(f"{covers:.1%}", covers >= LEAST_COVERAGE)
        return [f"{fmean(self.errors) * 100:+z.1f}", f"{has_one:.0%}", coverage]


def measure(draw: Draw, trials: int, first_seed: int = 0) -> Rates:
    """Each trial has its own seed, so every rule and every release sees the same edits."""
    outcomes, errors, covered, own = [], [], [], []

    async def run() -> None:
        for seed in range(first_seed, first_seed + trials):
            truths = draw(rng := random.Random(seed))
            result, samples, stored = await simulate_in_full(truths, rng)
            causes = [f.cause for suite in result.suites for f in suite.findings if f.status.blocks]
            verdicts = (result.verdict is v for v in (Verdict.REGRESSION, Verdict.INCONCLUSIVE))
            cases = sum(len(truth.base) for truth in truths)
            outcomes.append((*verdicts, Cause.TOTAL in causes, samples / cases))
            for truth, suite, held in zip(truths, result.suites, stored, strict=True):
                shown = suite.overall and suite.overall.change
                real, interval = truth.change + truth.drift(held), shown and shown.interval
                errors.extend([shown.after - shown.before - real] if shown else [])
                covered.append(interval and _holds(interval, real))
                own.extend([_holds(interval, truth.change)] if interval else [])

    asyncio.run(run())
    means = map(fmean, zip(*outcomes, strict=True))
    return Rates(*means, errors, covered, fmean(own or [0]))


def _holds(interval: tuple[float, float], change: float) -> bool:
    return interval[0] - 1e-9 <= change <= interval[1] + 1e-9


def trials_for(cases: int, trials: int, up_to: int = 100) -> int:
    """A row with more cases than `up_to` gets fewer trials, and so takes no longer."""
    return max(trials * up_to // max(cases, up_to), 1)


def marked(cell: str, met: bool) -> str:
    return cell if met else cell + _MISSED


def options(description: str | None, trials: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--trials", type=int, default=trials, help=f"for most rows ({trials})")
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 0")
    return parser


def on_every_core(work: Callable, items: Iterable) -> list:
    # At its default threshold, the garbage collector takes much of the time.
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(200_000,)) as pool:
        return list(pool.map(work, items))


def print_table(columns: Sequence[str], row: Callable, numbers: Iterable[int]) -> int:
    """`row` gives the cells for each number. Returns 1 if a target is missed."""
    rows = on_every_core(row, numbers)
    print(tabulate(rows, columns, "github", disable_numparse=True), flush=True)
    return int(any(cell.endswith(_MISSED) for cells in rows for cell in cells))
