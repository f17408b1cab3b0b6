"""False alarms, misses and samples on simulated suites. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench error_rates [--plot FILE] [--no-signaltest] [--no-faults]
"""

import argparse
import asyncio
import random
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tabulate import tabulate

from benchmarks import faults
from benchmarks.rivals import fixed_threshold, signaltest_sequential
from benchmarks.scenarios import SCENARIOS, Scenario, fixed, one_drop
from benchmarks.simulated import simulate
from gate.verdict.results.check import Verdict

MOST_INCONCLUSIVE = 0.03
DROPS = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6]
COLUMNS = [
    "True change",
    "Cases",
    "Target",
    "Prompt Gate: blocks",
    "Prompt Gate: samples per case",
    "Prompt Gate: inconclusive",
    "Fixed threshold: blocks",
    "signaltest 0.7: blocks",
    "signaltest 0.7: samples per case",
]


@dataclass(frozen=True)
class Rates:
    blocks: float
    samples: float
    inconclusive: float = 0.0


def ours(scenario: Scenario, trials: int) -> Rates:
    async def run() -> Rates:
        rng = random.Random(f"{scenario.change}{scenario.cases}")
        verdicts, samples = [], 0
        for _ in range(trials):
            result, drawn = await simulate(scenario.draw(rng), rng)
            verdicts.append(result.verdict)
            samples += drawn
        blocks, doubts = verdicts.count(Verdict.REGRESSION), verdicts.count(Verdict.INCONCLUSIVE)
        return Rates(blocks / trials, samples / trials / scenario.cases, doubts / trials)

    return asyncio.run(run())


def theirs(rule: Callable, scenario: Scenario, trials: int) -> Rates:
    rng = random.Random(f"{scenario.change}{scenario.cases}")
    outcomes = [rule(scenario.draw(rng)[0], rng) for _ in range(trials)]
    blocks, samples = map(sum, zip(*outcomes, strict=True))
    return Rates(blocks / trials, samples / trials / scenario.cases)


def row(index: int, *, signaltest: bool) -> tuple[list[str], bool]:
    scenario = SCENARIOS[index]
    large = scenario.cases >= 100
    trials = 1000 if large else 2000
    rates = ours(scenario, trials)
    threshold = sequential = None
    if scenario.rivals:
        threshold = theirs(fixed_threshold, scenario, trials)
        if signaltest:
            sequential = theirs(signaltest_sequential, scenario, 30 if large else 200)
    return format_row(scenario, rates, threshold, sequential)


def format_row(
    scenario: Scenario, rates: Rates, threshold: Rates | None, sequential: Rates | None
) -> tuple[list[str], bool]:
    """One cell for each of COLUMNS, and whether the scenario's targets are met."""
    targets = [
        ("blocks ≤ {:.0%}", scenario.at_most, rates.blocks <= (scenario.at_most or 1)),
        ("blocks ≥ {:.0%}", scenario.at_least, rates.blocks >= (scenario.at_least or 0)),
        ("samples ≤ {:g}", scenario.samples, rates.samples <= (scenario.samples or rates.samples)),
    ]
    decisive = not scenario.samples or rates.inconclusive <= MOST_INCONCLUSIVE
    met = decisive and all(holds for _, _, holds in targets)
    target = ", ".join(form.format(value) for form, value, _ in targets if value)
    return [
        scenario.change,
        str(scenario.cases),
        target if met else f"{target} (missed)",
        f"{rates.blocks:.1%}",
        f"{rates.samples:.1f}",
        f"{rates.inconclusive:.1%}",
        f"{threshold.blocks:.1%}" if threshold else "",
        f"{sequential.blocks:.1%}" if sequential else "",
        f"{sequential.samples:.1f}" if sequential else "",
    ], met


def curve_point(drop: float, *, signaltest: bool) -> dict[str, float]:
    scenario = Scenario(f"drop {drop}", 10, fixed(one_drop(1 - drop)))
    rates = {
        "Prompt Gate": ours(scenario, 1000),
        "20 runs, any drop over 0.1": theirs(fixed_threshold, scenario, 1000),
    }
    if signaltest:
        rates["signaltest 0.7, sequential"] = theirs(signaltest_sequential, scenario, 100)
    return {name: rate.blocks for name, rate in rates.items()}


def plot(points: list[dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.axvspan(0, 0.2, color="0.93", label="Within the default tolerance")
    for name, style in zip(points[0], ("o-", "s--", "^:"), strict=False):
        axes.plot(DROPS, [point[name] for point in points], style, label=name, clip_on=False)
    axes.set(xlabel="True drop in one of ten cases, from 100%", ylabel="Checks that block")
    axes.set(xlim=(0, DROPS[-1]), ylim=(0, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130, metadata={"Software": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="draw detection against the size of the drop")
    parser.add_argument("--no-signaltest", action="store_true", help="it takes most of the time")
    parser.add_argument("--no-faults", action="store_true", help="skip the second table")
    args = parser.parse_args()
    signaltest = not args.no_signaltest
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(row, signaltest=signaltest), range(len(SCENARIOS))))
        print(
            tabulate([cells for cells, _ in rows], COLUMNS, "github", disable_numparse=True),
            flush=True,
        )
        print()
        faults_met = args.no_faults or faults.report(for_each=pool.map)
        if args.plot:
            plot(list(pool.map(partial(curve_point, signaltest=signaltest), DROPS)), args.plot)
    return 0 if faults_met and all(met for _, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
