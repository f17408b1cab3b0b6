"""How often `compare` reaches each verdict on simulated models. README.md has the table."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from tabulate import tabulate

from gate.messages import Request, Sample
from gate.suites.class_rules import CaseClass
from gate.suites.grading_rules import Grading
from gate.suites.types import Case, Tolerance
from gate.verdict.compare.judge import Terms
from gate.verdict.compare.results import Judgement, Standing
from gate.verdict.compare.rounds import Contender, compare_all

Chances = Callable[[random.Random, int], tuple[float, float]]
"""How often a case is right with the suite's own model, and with the candidate."""


@dataclass
class _Stream:
    rng: random.Random
    label: str
    chance: float
    taken: list[Sample] = field(default_factory=list)

    async def take(self, count: int) -> Sequence[Sample]:
        while len(self.taken) < count:
            right = self.rng.random() < self.chance
            self.taken.append(Sample(self.label if right else "other", right))
        return self.taken[:count]


def traffic(loss: float, lost_label: bool = False) -> Chances:
    """Each model knows 85% of the cases. They differ on 8% of them, plus any lost or gained."""

    def chances(rng: random.Random, number: int) -> tuple[float, float]:
        luck, moved = rng.random(), loss / 0.96
        own, other = luck < 0.85, 0.04 + moved < luck < 0.89
        other = other or 0.89 <= luck < 0.89 - moved - 0.04
        other = other and not (lost_label and number % 20 == 0)
        return 0.98 if own else 0.02, 0.98 if other else 0.02

    return chances


def chosen(own: float, loss: float = 0, first: float | None = None) -> Chances:
    return lambda _, number: (own, own - loss if number or first is None else first)


def same_traffic(rng: random.Random, _: int) -> tuple[float, float]:
    """One model on both sides, which is unsure of a third of the cases."""
    return (rng.choice([0.98, 0.98, 0.6]),) * 2


SCENARIOS: dict[str, tuple[int, Chances]] = {
    "300 cases, the same noisy model": (300, same_traffic),
    "300 cases, as good": (300, traffic(0)),
    "300 cases, 3 points worse": (300, traffic(0.03)),
    "300 cases, 10 points worse": (300, traffic(0.1)),
    "300 cases, 30 points worse": (300, traffic(0.3)),
    "300 cases, 3 points better but one label of 20 lost": (300, traffic(-0.03, lost_label=True)),
    "300 cases, 10 points better": (300, traffic(-0.1)),
    "10 cases right 99% of the time, as good": (10, chosen(0.99)),
    "10 cases right 90% of the time, as good": (10, chosen(0.9)),
    "10 cases, 3 points worse": (10, chosen(0.97, 0.03)),
    "10 cases, 30 points worse": (10, chosen(0.97, 0.3)),
    "10 cases, one falls from 97% to 40%": (10, chosen(0.97, first=0.4)),
    "10 cases, 10 points better": (10, chosen(0.85, -0.1)),
    "20 regression cases right 90% of the time, as good": (20, chosen(0.9)),
    "20 regression cases, one falls from 99% to 0%": (20, chosen(0.99, first=0)),
}


@cache
def _case(side: int, number: int, label: str, runs: int, case_class: CaseClass) -> Case:
    request = Request("sim", f"sim {side}", ({"role": "user", "content": str(number)},))
    grading = Grading(acceptable=(label,))
    return Case(str(number), "", request, grading, case_class, case_class.rule.runs(runs))


async def decide(
    labels: Sequence[str],
    chances: Sequence[tuple[float, float]],
    rng: random.Random,
    runs: int,
    case_class: CaseClass = CaseClass.QUALITY,
) -> tuple[Judgement, float]:
    """The judgement, and the candidate's samples, confirming included, as a share of a full run."""
    contenders = []
    for side in (0, 1):
        cases = [_case(side, n, label, runs, case_class) for n, label in enumerate(labels)]
        screen, fresh = (
            {str(n): _Stream(rng, label, chances[n][side]) for n, label in enumerate(labels)}
            for _ in range(2)
        )
        contenders.append(Contender(cases, screen, fresh))
    _, found = await compare_all(contenders, Terms(Tolerance(), pooled=len(labels) >= 50))
    taken = sum(len(stream.taken) for stream in (*screen.values(), *fresh.values()))
    return found, taken / sum(case.runs for case in cases)


async def simulate(name: str, trials: int) -> tuple[Counter[Standing], float]:
    """The verdicts, and the mean share of a full run's samples that the candidate took."""
    size, chances = SCENARIOS[name]
    case_class = CaseClass.REGRESSION if "regression" in name else CaseClass.QUALITY
    runs, labels = 4 if size >= 50 else 40, [f"label {number % 20}" for number in range(size)]
    verdicts: Counter[Standing] = Counter()
    samples = 0.0
    for trial in range(trials):
        rng = random.Random(f"{name} {trial}")
        drawn = [chances(rng, number) for number in range(size)]
        found, share = await decide(labels, drawn, rng, runs, case_class)
        verdicts[found.standing] += 1
        samples += share
    return verdicts, samples / trials


def main(trials: int = 200) -> None:
    shown, rows = (Standing.WORSE, Standing.UNDECIDED, Standing.NO_WORSE, Standing.BETTER), []
    for name in SCENARIOS:
        verdicts, samples = asyncio.run(simulate(name, trials))
        rows.append([name, *(f"{verdicts[s] / trials:.0%}" for s in shown), f"{samples:.0%}"])
    header = ["Suite and candidate", "Worse", "Undecided", "No worse", "Better", "Samples taken"]
    print(tabulate(rows, header, "github"))


if __name__ == "__main__":
    main()
