"""How often `side_by_side` blocks, and what it costs. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench side_by_side [--trials N]                  simulated replies and judges
python3 scripts/dev.py bench side_by_side FOLDER LABEL_JUDGES.csv       recorded ones
"""

import asyncio
import csv
import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean

from benchmarks import recorded_edits
from benchmarks.judged import JUDGES, Edit, Judge, noisy_edit, simulate
from benchmarks.rates import marked, options, print_table
from gate.verdict.results.check import Verdict
from gate.verdict.stats.paired import sign_p

OURS = ["Trials", "Target", "Blocks", "Inconclusive", "Replies", "Judge calls a case"]
RIVALS = ["Old reply as the truth", "One fixed order: old first", "New first"]
TOLERANCE, LEVEL = 0.03, 0.05


@dataclass(frozen=True)
class Row:
    name: str
    judge: str
    cases: int
    draw: Callable[[int, random.Random], Edit]
    least: float | None = None
    most: float | None = None
    """The share of checks that must block, or that may."""

    inconclusive: float = 1
    replies: float = float("inf")
    calls: float = float("inf")
    """The most of each that the targets allow."""


def labels(folder: Path, judges: Path, kind: str, cases: int, rng: random.Random) -> Edit:
    """The judge is one prompt of a stronger model. It prefers the answer that equals its own."""
    edit, own = rng.choice(recorded_edits.pairs(folder, kind)), _answers(judges)
    rows = rng.sample(edit.rows, cases)
    column = rng.randrange(2, len(own[rows[0][0]]))

    def judge(case: int, first: str, second: str, rng: random.Random) -> int:
        answer = own[rows[case][0]][column]
        return (first == answer) - (second == answer)

    old, new = ([{row[side]: 1} for row in rows] for side in (edit.base, edit.head))
    return Edit(old, new, judge, labels=True)


def free_text(folder: Path, judge: str, chance: float, cases: int, rng: random.Random) -> Edit:
    """The old prompt gets the reply that people preferred, with this chance.

    No planted pair was recorded, so the judge is taken to get those right.
    """
    rows, old, new = rng.sample(_pairs(folder), cases), [], []
    for row in rows:
        worse = "second" if row["better"] == "first" else "first"
        sides = (row["better"], worse) if rng.random() < chance else (worse, row["better"])
        old.append({sides[0]: 1})
        new.append({sides[1]: 1})

    def recorded(case: int, first: str, second: str, rng: random.Random) -> int:
        known = first in ("first", "second"), second in ("first", "second")
        if not all(known):
            return known[0] - known[1]
        choice = rows[case]["judges"][judge][first == "second"]
        return (choice == first) - (choice == second)

    return Edit(old, new, recorded)


@cache
def _answers(path: Path) -> dict[str, list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return {row[0]: row for row in csv.reader(file)}


@cache
def _pairs(folder: Path) -> list[dict]:
    return list(map(json.loads, (folder / "mt-bench.jsonl").read_text("utf-8").splitlines()))


def recorded_rows(folder: Path, judges: Path) -> list[Row]:
    targets = {
        (300, "Harmless"): {"most": 0.07, "calls": 0.4},
        (300, "Loses 5-10"): {"least": 0.58},
        (300, "Loses 10+"): {"least": 0.88},
        ("gpt-4", 0.5): {"most": 0.05},
        ("gpt-4", 0.65): {"least": 0.8},
        ("gpt-4", 0.75): {"least": 0.99},
    }
    rows = []
    for cases in (100, 300):
        for kind in ("Harmless", "Loses under 3", "Loses 3-5", "Loses 5-10", "Loses 10+"):
            draw, target = partial(labels, folder, judges, kind), targets.get((cases, kind), {})
            rows.append(Row(f"Labels: {kind.lower()}", "gpt-4o", cases, draw, **target))
    for judge in ("gpt-4", "chatgpt", "llama-2"):
        for chance in (0.5, 0.65, 0.75):
            draw, target = (
                partial(free_text, folder, judge, chance),
                targets.get((judge, chance), {}),
            )
            rows.append(
                Row(f"Free text: old is better in {chance:.0%}", judge, 200, draw, **target)
            )
    return rows


def _simulated(name: str, judge: str, cases: int, edit: dict, **target: float) -> Row:
    return Row(name, judge, cases, partial(noisy_edit, JUDGES[judge], **edit), **target)


def _of_one_tag(tags: int, loss: float) -> dict:
    return {"tags": tags, "spoils": loss, "of_one_tag": True}


_CHEAP = {"inconclusive": 0.1, "replies": 1200}
SIMULATED = [
    *(_simulated("None", judge, 200, {}, most=0.01) for judge in JUDGES),
    _simulated("None", "sound", 30, {}, most=0.01),
    _simulated("None", "sound", 5000, {}, most=0.01, **_CHEAP),
    _simulated("None; 10 tags", "sound", 5000, {"tags": 10}, most=0.01, **_CHEAP),
    _simulated("None; 100 tags", "sound", 5000, {"tags": 100}, most=0.01, **_CHEAP),
    _simulated("An even trade at temperature 0", "sound", 5000, {"fixed": True}, **_CHEAP),
    _simulated("Loses 10 points", "sound", 5000, {"spoils": 0.1}),
    _simulated("Loses 20 points", "sound", 5000, {"spoils": 0.2}),
    _simulated("Loses 50 points", "sound", 5000, {"spoils": 0.5}, least=0.99, replies=300),
    _simulated("Loses 50 points", "sound", 30, {"spoils": 0.5}),
    _simulated("Loses 50 points", "random", 200, {"spoils": 0.5}),
    *(
        _simulated(
            f"One tag of {tags} loses {loss * 100:g}", "sound", 5000, _of_one_tag(tags, loss)
        )
        for tags in (10, 100)
        for loss in (0.5, 1)
    ),
    _simulated("An even trade at temperature 0", "sound", 200, {"fixed": True}, most=0.05),
    _simulated("An even trade; 10 tags", "sound", 200, {"fixed": True, "tags": 10}, most=0.07),
]


def in_one_order(edit: Edit, old_first: bool, rng: random.Random) -> bool:
    """A sign test at 5% with the same tolerance, on one judgement of every pair that differs."""
    judge: Judge = edit.judge
    drops = [
        judge(case, old, new, rng) if old_first else -judge(case, new, old, rng)
        for case, (old, new) in enumerate(edit.one_pair_each(rng))
        if old != new
    ]
    beyond = sum(drops) > TOLERANCE * len(edit.old)
    return beyond and sign_p(drops.count(1), drops.count(-1)) <= LEVEL


def old_as_truth(edit: Edit, rng: random.Random) -> bool:
    return fmean(old != new for old, new in edit.one_pair_each(rng)) > TOLERANCE


def measure(recorded: list[Row], trials: int, index: int) -> list[str]:
    row, outcomes = (recorded or SIMULATED)[index], []
    trials = trials // 4 if row.cases > 1000 and row.replies != _CHEAP["replies"] else trials
    for seed in range(trials):
        edit = row.draw(row.cases, rng := random.Random(seed))
        result, replies, calls = asyncio.run(simulate(edit, rng))
        verdicts = (result.verdict is v for v in (Verdict.REGRESSION, Verdict.INCONCLUSIVE))
        rivals = [
            old_as_truth,
            partial(in_one_order, old_first=True),
            partial(in_one_order, old_first=False),
        ]
        theirs = [rival(edit, rng=rng) for rival in rivals if recorded]
        outcomes.append((*verdicts, replies, calls / row.cases, *theirs))
    blocks, inconclusive, replies, calls, *theirs = map(fmean, zip(*outcomes, strict=True))
    target = f"≥ {row.least:.0%}" if row.least else f"≤ {row.most:.0%}" if row.most else ""
    return [
        *(row.name, row.judge, f"{row.cases:,}", f"{trials:,}", target),
        marked(f"{blocks:.1%}", (row.least or 0) <= blocks <= (row.most or 1)),
        marked(f"{inconclusive:.1%}", inconclusive <= row.inconclusive),
        marked(f"{replies:,.0f}", replies <= row.replies),
        marked(f"{calls:.2f}", calls <= row.calls),
        *(f"{share:.1%}" for share in theirs),
    ]


def main() -> int:
    parser = options(__doc__, 1000)
    parser.add_argument("folder", type=Path, nargs="?", help="recorded replies and judgements")
    parser.add_argument("judges", type=Path, nargs="?", help="a stronger model's recorded labels")
    args = parser.parse_args()
    if args.folder and not args.judges:
        parser.error("give the file of the labels' judges too")
    rows = recorded_rows(args.folder, args.judges) if args.folder else []
    columns = ["Edit", "Judge", "Cases", *OURS, *(RIVALS if args.folder else ())]
    row = partial(measure, rows, args.trials)
    return print_table(columns, row, args.rows or range(len(rows or SIMULATED)))


if __name__ == "__main__":
    sys.exit(main())
