"""How often `block_on: net_loss` blocks, and what it costs. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench net_loss [FOLDER] [--trials N]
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

from benchmarks import recorded_edits
from benchmarks.noisy_edits import EDITS
from benchmarks.rivals import mcnemar, statgate, three_points
from benchmarks.traffic import Edit, decide
from gate.suites.types import BlockOn
from gate.verdict.results.check import Verdict

TARGETS = {100: (0.03, 0.42, 0.93, 0.48), 300: (0.02, 0.89, 0.99, 0.95)}
"""By kind of edit: the most that may block for the first, and the least for the others."""
HARMLESS_SAMPLES, HARMFUL_SAMPLES = 2.5, 6

Draw = Callable[[random.Random], Edit]


@dataclass(frozen=True)
class Rates:
    blocks: float
    inconclusive: float
    samples: float


def measure(draw: Draw, block_on: BlockOn, trials: int) -> Rates:
    """Every rule sees the same edits, because each trial has its own seed."""

    async def run() -> Rates:
        verdicts, samples = [], 0.0
        for rng in map(random.Random, range(trials)):
            edit = draw(rng)
            result, drawn = await decide(edit, block_on, rng)
            verdicts.append(result.verdict)
            samples += drawn / len(edit.expected)
        blocks, doubts = verdicts.count(Verdict.REGRESSION), verdicts.count(Verdict.INCONCLUSIVE)
        return Rates(blocks / trials, doubts / trials, samples / trials)

    return asyncio.run(run())


def recorded_row(folder: Path, trials: int, cell: tuple[int, str]) -> tuple[list[str], bool]:
    cases, kind = cell
    draw = partial(recorded_edits.draw, folder, kind, cases)
    ours = measure(draw, BlockOn.NET_LOSS, trials)
    any_case = measure(draw, BlockOn.ANY_CASE, trials // 12)
    edits = [draw(random.Random(seed)) for seed in range(trials)]
    right = [_right_answers(edit) for edit in edits]
    rivals = [
        sum(rule(*pair) for pair in right) / trials for rule in (mcnemar, three_points, statgate)
    ]
    target = TARGETS[cases][recorded_edits.KINDS.index(kind)]
    harmless = kind == recorded_edits.KINDS[0]
    met = ours.blocks <= target if harmless else ours.blocks >= target
    cells = [
        kind,
        str(cases),
        f"{'≤' if harmless else '≥'} {target:.0%}{'' if met else ' (missed)'}",
        *_cells(ours),
        *(f"{share:.1%}" for share in (any_case.blocks, *rivals)),
    ]
    return cells, met


def noisy_row(trials: int, index: int) -> tuple[list[str], bool]:
    edit = EDITS[index]
    rates = measure(
        edit.draw,
        BlockOn.NET_LOSS,
        trials * 100 // max(edit.cases, 100) if edit.cases <= 300 else trials // 10,
    )
    met = rates.samples <= (HARMLESS_SAMPLES if edit.harmless else HARMFUL_SAMPLES)
    *cells, samples = _cells(rates)
    size = [edit.name, f"{edit.cases:,}", str(edit.labels)]
    return [*size, *cells, samples if met else f"{samples} (missed)"], met


def _right_answers(edit: Edit) -> tuple[list[bool], list[bool]]:
    base, head = (
        [label in answers for label, answers in zip(edit.expected, side, strict=True)]
        for side in (edit.base, edit.head)
    )
    return base, head


def _cells(rates: Rates) -> list[str]:
    return [f"{rates.blocks:.1%}", f"{rates.inconclusive:.1%}", f"{rates.samples:.2f}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="recorded answers of real models")
    parser.add_argument("--trials", type=int, default=600, help="for most rows (default 600)")
    args = parser.parse_args()
    ours = ["`net_loss` blocks", "Inconclusive", "Samples per case"]
    tables = [
        (
            ["Simulated edit", "Cases", "Labels", *ours],
            partial(noisy_row, args.trials),
            range(len(EDITS)),
        )
    ]
    if args.folder:
        rivals = ["`any_case`", "McNemar's test", "3-point threshold", "statgate"]
        cells = [(cases, kind) for cases in TARGETS for kind in recorded_edits.KINDS]
        row = partial(recorded_row, args.folder, args.trials)
        tables.insert(0, (["Real edit", "Cases", "Target", *ours, *rivals], row, cells))
    met = True
    with ProcessPoolExecutor() as pool:
        for header, make_row, items in tables:
            rows = list(pool.map(make_row, items))
            met &= all(row_met for _, row_met in rows)
            table = tabulate([cells for cells, _ in rows], header, "github", disable_numparse=True)
            print(table, end="\n\n", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
