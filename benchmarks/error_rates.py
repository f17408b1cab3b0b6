"""False alarms, misses and samples on simulated suites. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench error_rates [--trials N] [--no-signaltest]    the table
python3 scripts/dev.py bench error_rates --plot FILE                       the plot
"""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.rates import (
    HEADLINE,
    marked,
    measure,
    on_every_core,
    options,
    print_table,
    trials_for,
)
from benchmarks.rivals import fixed_threshold, signaltest_sequential
from benchmarks.scenarios import SCENARIOS, Scenario, fixed, one_drop

MOST_INCONCLUSIVE = 0.03
DROPS = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6]
COLUMNS = [
    "True change",
    "Cases",
    "Trials",
    "Target",
    "Prompt Gate: blocks",
    "Prompt Gate: samples per case",
    "Prompt Gate: inconclusive",
    *HEADLINE,
    "Fixed threshold: blocks",
    "signaltest 0.7: blocks",
    "signaltest 0.7: samples per case",
]


def theirs(rule: Callable, scenario: Scenario, trials: int) -> tuple[float, float]:
    """The share that blocks, and the samples per case."""
    rng = random.Random(f"{scenario.change}{scenario.cases}")
    outcomes = [rule(scenario.draw(rng)[0], rng) for _ in range(trials)]
    blocks, samples = map(sum, zip(*outcomes, strict=True))
    return blocks / trials, samples / trials / scenario.cases


def row(trials: int, signaltest: bool, index: int) -> list[str]:
    scenario = SCENARIOS[index]
    large = scenario.cases >= 100
    rates = measure(scenario.draw, trials := trials_for(scenario.cases, trials, up_to=30))
    rivals = ["", "", ""]
    if scenario.rivals:
        rivals[0] = f"{theirs(fixed_threshold, scenario, 1000 if large else 2000)[0]:.1%}"
        if signaltest:
            blocks, samples = theirs(signaltest_sequential, scenario, 30 if large else 200)
            rivals[1:] = f"{blocks:.1%}", f"{samples:.1f}"
    targets = [
        ("blocks ≤ {:.0%}", scenario.at_most, rates.blocks <= (scenario.at_most or 1)),
        ("blocks ≥ {:.0%}", scenario.at_least, rates.blocks >= (scenario.at_least or 0)),
        ("samples ≤ {:g}", scenario.samples, rates.samples <= (scenario.samples or rates.samples)),
    ]
    decisive = not scenario.samples or rates.inconclusive <= MOST_INCONCLUSIVE
    target = ", ".join(form.format(value) for form, value, _ in targets if value)
    return [
        scenario.change,
        str(scenario.cases),
        f"{trials:,}",
        marked(target, decisive and all(holds for _, _, holds in targets)),
        f"{rates.blocks:.1%}",
        f"{rates.samples:.1f}",
        f"{rates.inconclusive:.1%}",
        *rates.headline,
        *rivals,
    ]


def curve_point(trials: int, signaltest: bool, drop: float) -> dict[str, float]:
    scenario = Scenario(f"drop {drop}", 10, fixed(one_drop(1 - drop)))
    blocks = {
        "Prompt Gate": measure(scenario.draw, trials).blocks,
        "20 runs, any drop over 0.1": theirs(fixed_threshold, scenario, 1000)[0],
    }
    if signaltest:
        blocks["signaltest 0.7, sequential"] = theirs(signaltest_sequential, scenario, 100)[0]
    return blocks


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
    parser = options(__doc__, 1000)
    parser.add_argument("--plot", type=Path, help="draw detection against the size of the drop")
    parser.add_argument("--no-signaltest", action="store_true", help="it takes most of the time")
    args = parser.parse_args()
    settings = args.trials, not args.no_signaltest
    if args.plot:
        plot(on_every_core(partial(curve_point, *settings), DROPS), args.plot)
        return 0
    return print_table(COLUMNS, partial(row, *settings), args.rows or range(len(SCENARIOS)))


if __name__ == "__main__":
    sys.exit(main())
