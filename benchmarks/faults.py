"""Verdicts when the provider or the baseline is at fault. Seeded; exits 1 if a target is missed.

python3 scripts/dev.py bench faults [--trials N]
"""

import asyncio
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.faulty_provider import WRONG, Situation, caches, check, of_control, rejects, spoils
from benchmarks.rates import marked, options, print_table
from benchmarks.scenarios import with_case
from benchmarks.simulated import REFERENCE
from gate.messages import Reply
from gate.suites.types import BlockOn, CaseClass
from gate.verdict.results.check import Cause, CheckResult

COLUMNS = ["Situation", "True change", "Cases", "Target", "Measured", "Exit 3", "Calls per case"]


def _shows_both(result: CheckResult) -> bool:
    (suite,) = result.suites
    of_suite = any(f.cause is Cause.MEAN and f.status.blocks for f in suite.findings)
    return of_suite and suite.cases[0].status.blocks


OUTCOMES: dict[str, Callable[[CheckResult], bool]] = {
    "blocks": lambda result: result.exit_code() == 1,
    "passes": lambda result: result.exit_code() == 0,
    "shows both": _shows_both,
}


@dataclass(frozen=True)
class Row:
    name: str
    change: str
    situation: Situation
    outcome: str
    target: float
    """A target under a half is a ceiling on the outcome's share. Any other is a floor."""

    def is_met(self, share: float) -> bool:
        return share <= self.target if self.target < 0.5 else share >= self.target

    @property
    def described(self) -> list[str]:
        target = f"{self.outcome} {'≤' if self.target < 0.5 else '≥'} {self.target:.0%}"
        return [self.name, self.change, str(len(self.situation.base)), target]


def harmless(name: str, base=REFERENCE, **settings) -> Row:
    return Row(name, "None", Situation(base, base, **settings), "blocks", 0.01)


def harmful(name: str, to: float, outcome: str, target: float, base=REFERENCE, **settings) -> Row:
    situation = Situation(base, with_case(base, 0, to), **settings)
    return Row(name, f"One case {base[0]:g} → {to:g}", situation, outcome, target)


BAD_CALLS = spoils(lambda call: call.rng.random() < 0.1)
PINNED = {"base": [0.9] * 20, "case_class": CaseClass.REGRESSION}
SOUND = [1.0] * 10
NEVER = {"recorded": SOUND, "never": (WRONG,)}
DRIFTED = with_case(SOUND, 0, 0.7)
FAILURES = {"empty": Reply(""), "refused": Reply(refusal="No."), "rejected": None}
WHEN = {
    "throughout": lambda call: True,
    "on the broken cases": lambda call: int(call.request.messages[1]["content"]) % 5 < 2,
    "half the time": lambda call: call.rng.random() < 0.5,
}


def failing_controls(block_on: BlockOn, cases: int) -> Iterator[Row]:
    """Such a control must excuse no loss, and must not make one up."""
    policy = ", `net_loss`" if block_on is BlockOn.NET_LOSS else ""
    for failure, reply in FAILURES.items():
        for when, applies in WHEN.items():
            name, fault = f"The control is {failure} {when}{policy}", of_control(reply, applies)
            broken = [0, 0, 1, 1, 1] * (cases // 5)
            situation = Situation([1] * cases, broken, fault, block_on=block_on)
            yield Row(name, "Two cases in five 1 → 0", situation, "blocks", 0.99)
        yield harmless(name, REFERENCE * (cases // 10), fault=fault, block_on=block_on)


ROWS = [
    harmless("No fault"),
    harmful("No fault", 0.6, "blocks", 0.95),
    harmless("30% of all calls are rejected", fault=rejects(0.3)),
    Row(
        "Only the new prompt is rejected",
        "It cannot run",
        Situation(REFERENCE, REFERENCE, rejects(1, "head")),
        "blocks",
        0.99,
    ),
    harmless("A tenth of whole calls are bad", fault=BAD_CALLS),
    harmful("A tenth of whole calls are bad", 0.5, "blocks", 0.95, fault=BAD_CALLS),
    harmless("Every other call is bad", fault=spoils(lambda call: call.number % 2 == 0)),
    harmless("The first 25 calls are bad", fault=spoils(lambda call: call.number <= 25)),
    harmless("A gateway caches every request", fault=caches),
    harmless("`regression` cases, each right 90% of the time", **PINNED),
    harmful("`regression` cases, each right 90% of the time", 0, "blocks", 0.95, **PINNED),
    Row(
        "Drift to a `never` answer",
        "No edit, `--all`",
        Situation(DRIFTED, None, **NEVER),
        "blocks",
        0,
    ),
    harmless("Drift to a `never` answer", DRIFTED, **NEVER),
    harmful("The wrong answer is a `never` answer", 0.85, "blocks", 0.99, SOUND, **NEVER),
    harmful("Every reply is empty", 0, "passes", 0, fault=spoils(lambda call: True, "")),
    harmful(
        "Replies are empty after 10 calls",
        0,
        "passes",
        0,
        fault=spoils(lambda call: call.number > 10, ""),
    ),
    Row(
        "One call in 20 is empty",
        "None",
        Situation(REFERENCE, REFERENCE, spoils(lambda call: call.rng.random() < 0.05, "")),
        "passes",
        0.98,
    ),
    harmful("The baseline wrongly says 0%", 0.6, "blocks", 0.93, recorded=[0] * 10),
    Row(
        "No fault",
        "One case 1 → 0, the rest 1 → 0.88",
        Situation(SOUND * 3, [0, *[0.88] * 29]),
        "shows both",
        0.95,
    ),
    *failing_controls(BlockOn.ANY_CASE, 10),
    *failing_controls(BlockOn.NET_LOSS, 50),
]


def measure(row: Row, trials: int) -> tuple[float, float, float]:
    """The share with the row's outcome, the share that exits 3, and the calls per case."""

    async def run() -> list[tuple[CheckResult, int]]:
        rng = random.Random(f"{row.name}{row.change}")
        return [await check(row.situation, rng) for _ in range(trials)]

    results, calls = zip(*asyncio.run(run()), strict=True)
    return (
        sum(map(OUTCOMES[row.outcome], results)) / trials,
        sum(result.exit_code() == 3 for result in results) / trials,
        sum(calls) / trials / len(row.situation.base),
    )


def _line(trials: int, index: int) -> list[str]:
    row = ROWS[index]
    share, errors, calls = measure(row, trials)
    measured = marked(f"{share:.1%}", row.is_met(share))
    return [*row.described, measured, f"{errors:.1%}", f"{calls:.1f}"]


if __name__ == "__main__":
    args = options(__doc__, 200).parse_args()
    sys.exit(print_table(COLUMNS, partial(_line, args.trials), args.rows or range(len(ROWS))))
