"""How often an edit blocks when each case that it moves is as likely to be fixed as broken.

python3 scripts/dev.py bench even_trades [FOLDER] [--trials N]

With a folder of recorded answers it has rows of real edits too. Exits 1 if a target is missed.
"""

import random
import sys
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from pathlib import Path

from benchmarks import recorded_edits
from benchmarks.rates import Draw, marked, measure, options, print_table, trials_for
from benchmarks.simulated import Truth, numbered
from gate.suites.types import BlockOn

MOST_BLOCKED = 0.07
LIGHT, HEAVY = 0.1, 0.3
COLUMNS = ["Edit", "Cases", "Suites", "Trials", "Target", "Blocks", "95% margin", "Inconclusive"]


@dataclass(frozen=True)
class Row:
    name: str
    cases: int
    suites: int
    draw: Draw
    is_even: bool = True


def either_way(truth: Truth, rng: random.Random) -> Truth:
    """A coin decides which of each case's two answers is the old one."""
    sides = (rng.sample(pair, 2) for pair in zip(truth.base, truth.head, strict=True))
    base, head = zip(*sides, strict=True)
    return replace(truth, base=base, head=head)


def simulated(moving: float, labels: int, cases: int, suites: int = 1, tags: int = 0) -> Row:
    """At temperature 0. Of the cases that do not move, 85% are right."""

    def suite(rng: random.Random) -> Truth:
        sides = [
            (0, 1) if rng.random() < moving else (rng.random() < 0.85,) * 2 for _ in range(cases)
        ]
        truth = Truth(
            *zip(*sides, strict=True),
            expected=numbered(labels, cases),
            tags=[tuple(map(str, rng.sample(range(tags), 3))) for _ in range(cases) if tags],
            temperature=0,
            block_on=BlockOn.NET_LOSS,
        )
        return either_way(truth, rng)

    name = f"{moving:.0%} of cases move; {labels} labels" + (f", 3 of {tags} tags" if tags else "")
    return Row(name, cases, suites, lambda rng: [suite(rng) for _ in range(suites)])


def recorded(folder: Path, cases: int, suites: int = 1) -> Row:
    def draw(rng: random.Random) -> list[Truth]:
        edits = (recorded_edits.draw(folder, None, cases, rng)[0] for _ in range(suites))
        return [either_way(edit, rng) for edit in edits]

    return Row("Real edit, each case's direction at random", cases, suites, draw)


def one_harmed(folder: Path, kind: str, cases: int, suites: int) -> Row:
    """The price of sharing. The other suites are edited to no effect, so they can be small."""
    others = [Truth([1] * 10, [1] * 10, temperature=0, block_on=BlockOn.NET_LOSS)] * (suites - 1)
    draw = partial(recorded_edits.draw, folder, kind, cases)
    return Row(f"One suite harmed: {kind}", cases, suites, lambda r: draw(r) + others, False)


def rows(folder: Path | None) -> list[Row]:
    found = [
        *(simulated(moving, labels, 100) for moving in (LIGHT, HEAVY) for labels in (2, 4, 20, 77)),
        simulated(HEAVY, 4, 100, tags=12),
        simulated(LIGHT, 4, 300),
        *(simulated(HEAVY, labels, 300) for labels in (4, 20, 77)),
        simulated(HEAVY, 4, 300, tags=40),
        *(simulated(HEAVY, 4, 100, suites) for suites in (2, 5)),
    ]
    if folder:
        found += [recorded(folder, 100), recorded(folder, 300), recorded(folder, 100, 5)]
        found += [one_harmed(folder, "Loses 5-10", 100, suites) for suites in (1, 5)]
    return found


def _line(folder: Path | None, trials: int, index: int) -> list[str]:
    row = rows(folder)[index]
    # Its answer is nowhere near a target, so a row with a harmed suite needs fewer trials.
    trials = trials_for(min(row.cases * row.suites, 300) if row.is_even else 300, trials)
    rates = measure(row.draw, trials)
    target = marked(f"≤ {MOST_BLOCKED:.0%}", rates.blocks <= MOST_BLOCKED) if row.is_even else ""
    margin = 1.96 * sqrt(rates.blocks * (1 - rates.blocks) / trials)
    size = [row.name, str(row.cases), str(row.suites), f"{trials:,}", target]
    return [*size, f"{rates.blocks:.1%}", f"± {margin:.1%}", f"{rates.inconclusive:.1%}"]


if __name__ == "__main__":
    parser = options(__doc__, 2000)
    parser.add_argument("folder", type=Path, nargs="?", help="recorded answers of real models")
    args = parser.parse_args()
    line = partial(_line, args.folder, args.trials)
    sys.exit(print_table(COLUMNS, line, args.rows or range(len(rows(args.folder)))))
