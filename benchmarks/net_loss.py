"""How often `block_on: net_loss` blocks, and what it costs. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench net_loss [--trials N]                           simulated edits
python3 scripts/dev.py bench net_loss FOLDER [--trials N] [--no-statgate]    real edits, by kind
python3 scripts/dev.py bench net_loss FOLDER --plot FILE [--each N]          every real edit
"""

import random
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks import every_edit, recorded_edits
from benchmarks.noisy_edits import EDITS
from benchmarks.rates import HEADLINE, Rates, marked, measure, options, print_table, trials_for
from benchmarks.rivals import mcnemar, statgate, three_points
from gate.suites.types import BlockOn

SIZES = 100, 300
TARGETS = {
    "Harmless": (0.03, 0.02),
    "Loses 5-10": (0.42, 0.89),
    "Loses 10+": (0.93, 0.99),
    "Label collapse": (0.48, 0.95),
}
"""For each size: the most that may block for the first kind, and the least for the others."""
HARMLESS_SAMPLES, HARMFUL_SAMPLES = 2.5, 6
RECORDED = [(cases, kind) for cases in SIZES for kind in recorded_edits.KINDS]
OURS = ["`net_loss` blocks", "Inconclusive", "Samples per case"]
RIVALS = ["`any_case`", "McNemar's test", "3-point threshold", "statgate"]


def recorded_row(folder: Path, trials: int, with_statgate: bool, index: int) -> list[str]:
    cases, kind = RECORDED[index]
    trials = trials if kind in TARGETS else max(trials // 3, 1)
    draw = partial(recorded_edits.draw, folder, kind, cases)
    ours, target = measure(draw, trials), ""
    if kind in TARGETS:
        share, harmless = TARGETS[kind][SIZES.index(cases)], kind == "Harmless"
        met = ours.blocks <= share if harmless else ours.blocks >= share
        target = marked(f"{'≤' if harmless else '≥'} {share:.0%}", met)
    any_case = measure(
        lambda rng: [replace(draw(rng)[0], block_on=BlockOn.ANY_CASE)], max(trials // 12, 1)
    )
    truths = [draw(random.Random(seed))[0] for seed in range(trials)]
    right = [(truth.accuracies(truth.base), truth.accuracies(truth.head)) for truth in truths]
    rivals = [
        f"{fmean(rule(*pair) for pair in right):.1%}" if rule else ""
        for rule in (mcnemar, three_points, with_statgate and statgate)
    ]
    size = [kind, str(len(recorded_edits.pairs(folder, kind))), str(cases), str(trials)]
    return [*size, target, *_cells(ours), f"{any_case.blocks:.1%}", *rivals]


def noisy_row(trials: int, index: int) -> list[str]:
    edit = EDITS[index]
    rates = measure(edit.draw, trials := trials_for(edit.cases, trials))
    met = rates.samples <= (HARMLESS_SAMPLES if edit.harmless else HARMFUL_SAMPLES)
    *cells, samples = _cells(rates)
    alone = f"{rates.edit_covered:.1%}" if edit.drifts else ""
    size = [edit.name, f"{edit.cases:,}", str(edit.labels), str(trials)]
    return [*size, *cells, marked(samples, met), *rates.headline, alone]


def _cells(rates: Rates) -> list[str]:
    return [f"{rates.blocks:.1%}", f"{rates.inconclusive:.1%}", f"{rates.samples:.2f}"]


def main() -> int:
    parser = options(__doc__, 600)
    parser.add_argument("folder", type=Path, nargs="?", help="recorded answers of real models")
    parser.add_argument("--no-statgate", action="store_true", help="leave its column empty")
    parser.add_argument("--plot", type=Path, help="draw the share blocked against the true change")
    parser.add_argument("--each", type=int, default=3, help="trials of each edit at 100 cases (3)")
    args = parser.parse_args()
    if args.plot and not args.folder:
        parser.error("--plot needs the folder")
    if args.plot:
        every_edit.plot(args.folder, SIZES, args.each, args.plot)
        return 0
    if args.folder:
        columns = ["Real edit", "Edits", "Cases", "Trials", "Target", *OURS, *RIVALS]
        row = partial(recorded_row, args.folder, args.trials, not args.no_statgate)
        return print_table(columns, row, args.rows or range(len(RECORDED)))
    columns = [
        "Simulated edit",
        "Cases",
        "Labels",
        "Trials",
        *OURS,
        *HEADLINE,
        "It covers the edit alone",
    ]
    return print_table(columns, partial(noisy_row, args.trials), args.rows or range(len(EDITS)))


if __name__ == "__main__":
    sys.exit(main())
