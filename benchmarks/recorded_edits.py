"""Real edits: any two prompts under which a real model answered the same cases.

Each CSV file in the folder has the columns `case`, `expected`, and then one answer for each prompt.
"""

import csv
import random
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean

from benchmarks.simulated import Truth
from gate.suites.types import BlockOn

KINDS = (
    "Harmless",
    "No lower, a label falls 10-40",
    "Label collapse",
    "Loses under 3",
    "Loses 3-5",
    "Loses 5-10",
    "Loses 10+",
)
NEAR_THE_BEST = 0.15
"""A base prompt must be this close to its file's best. Nobody ships the others."""


@dataclass(frozen=True)
class Pair:
    rows: list[list[str]]
    base: int
    head: int
    drop: float
    worst_label: float
    """The largest drop of one label. Both are measured on every row."""

    @property
    def kind(self) -> str:
        if self.drop <= 0:
            return KINDS[(self.worst_label > 0.1) + (self.worst_label >= 0.4)]
        return KINDS[3 + sum(self.drop >= least for least in (0.03, 0.05, 0.1))]

    def draw(self, cases: int, rng: random.Random) -> list[Truth]:
        rows = rng.sample(self.rows, cases)
        base, head = ([{row[column]: 1.0} for row in rows] for column in (self.base, self.head))
        expected = [row[1] for row in rows]
        return [Truth(base, head, expected=expected, temperature=0, block_on=BlockOn.NET_LOSS)]


@cache
def pairs(folder: Path, kind: str | None = None) -> list[Pair]:
    if kind:
        return [pair for pair in pairs(folder) if pair.kind == kind]
    found = []
    for path in sorted(folder.glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        labels = [[row for row in rows if row[1] == label] for label in {row[1] for row in rows}]
        # For each prompt: the accuracy on all rows, and then on each label's.
        scores = {
            column: [fmean(row[column] == row[1] for row in part) for part in (rows, *labels)]
            for column in range(2, len(header))
        }
        best = max(score[0] for score in scores.values())
        for base, head in permutations(scores, 2):
            whole, *each = (a - b for a, b in zip(scores[base], scores[head], strict=True))
            if scores[base][0] >= best - NEAR_THE_BEST:
                found.append(Pair(rows, base, head, whole, max(each)))
    return found


def draw(folder: Path, kind: str | None, cases: int, rng: random.Random) -> list[Truth]:
    return rng.choice(pairs(folder, kind)).draw(cases, rng)
