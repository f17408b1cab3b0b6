"""How often blame names the right part of a simulated edit. Seeded; exits 1 on a missed target.

python3 scripts/dev.py bench blame [--trials N]
"""

import argparse
import asyncio
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean, quantiles
from typing import Literal

from tabulate import tabulate

from gate.messages import Request, Sample
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import Case
from gate.verdict.blame.cases import MovedCase, clearest_first
from gate.verdict.blame.halving import Part, edits_of
from gate.verdict.blame.search import find_cause
from gate.verdict.blame.trials import Edits
from gate.verdict.results.blame import Answer, Blame
from gate.verdict.results.check import CaseResult, Status

HIGH, LOW = 0.95, 0.3
LEAST_RIGHT, MOST_WRONG, MOST_SAMPLES = 0.95, 0.02, 200
COLUMNS = ["Cause", "Hunks", "Broken cases", "Right", "Wrong", "Samples: mean", "95th percentile"]
BORDERLINE_COLUMNS = ["Policy", "Broken by the culprit", "Borderline", "They flip on"]
NAMED = {
    "The culprit alone": (True, False),
    "It and another part": (True, True),
    "Only other parts": (False, True),
    "Nothing": (False, False),
}
"""Whether the culprit is named, and whether any other part is."""

Harm = Callable[[Sequence[bool], int], float]
"""The share of its fall that a case suffers, given which culprits are in the prompt."""


@dataclass(frozen=True)
class Scenario:
    name: str
    hunks: int = 12
    cases: int = 3
    culprits: int = 1
    answer: Answer = Answer.ONE
    harm: Harm = lambda present, case: any(present)
    lines: int = 1
    """In each hunk. A culprit is one line."""
    low: float = LOW
    seen: int = 20
    """The samples that the check took of each case, on each side."""
    borderline: int = 0
    """Further broken cases, which no culprit explains: they would flip on many a rewording."""
    flips_on: Literal["any change", "one hunk"] = "any change"
    """Each variant tosses a coin for such a case, or one innocent hunk of its own flips it."""
    has_target: bool = False


SCENARIOS = [
    Scenario("One hunk", cases=1, has_target=True),
    Scenario("One hunk", has_target=True),
    Scenario("One hunk", cases=12, has_target=True),
    Scenario("One hunk; the check took 2 samples a case", cases=12, seen=2),
    Scenario("One hunk", hunks=3),
    Scenario("One hunk", hunks=100),
    Scenario("One hunk", hunks=1000),
    Scenario("One line, in hunks of 8 lines", lines=8),
    Scenario("One hunk; cases fall only to 0.6", low=0.6),
    Scenario("Two, each breaks every case", culprits=2, answer=Answer.EACH),
    Scenario(
        "Two, each breaks half the cases",
        cases=4,
        culprits=2,
        answer=Answer.EACH,
        harm=lambda present, case: present[case % 2],
    ),
    Scenario(
        "Two that only harm together",
        culprits=2,
        answer=Answer.TOGETHER,
        harm=lambda present, case: all(present),
    ),
    Scenario(
        "Every hunk does a twelfth of the harm",
        culprits=12,
        answer=Answer.NO_SINGLE_PART,
        harm=lambda present, case: mean(present),
    ),
    Scenario(
        "None: undoing the edit does not help",
        culprits=0,
        answer=Answer.NO_SINGLE_PART,
        harm=lambda present, case: 1,
    ),
]
BORDERLINE = [
    *(
        Scenario("net_loss", cases=cases, borderline=borderline, flips_on=flips_on, seen=4)
        for flips_on in ("any change", "one hunk")
        for cases, borderline in ((12, 4), (12, 12), (4, 12))
    ),
    Scenario("net_loss", cases=0, borderline=12, seen=4, culprits=0, answer=Answer.NO_SINGLE_PART),
    Scenario("any_case", cases=3, borderline=1),
    Scenario("any_case", cases=3, borderline=3),
    Scenario("any_case", cases=0, borderline=3, culprits=0, answer=Answer.NO_SINGLE_PART),
]


class SimulatedEdit:
    def __init__(self, scenario: Scenario, rng: random.Random) -> None:
        self._scenario, self._rng = scenario, rng
        hunks = [[f"{h}.{n}" for n in range(scenario.lines)] for h in range(scenario.hunks)]
        self.parts = [
            Part(frozenset(lines), tuple(Part(frozenset([x])) for x in lines if len(lines) > 1))
            for lines in hunks
        ]
        self.culprits = [rng.choice(lines) for lines in rng.sample(hunks, scenario.culprits)]
        self._everything = edits_of(self.parts)
        innocent = sorted(self._everything - set(self.culprits))
        self._triggers = [rng.choice(innocent) for _ in range(scenario.borderline)]
        self._tossed: dict[tuple[Edits, int], bool] = {}

    def requests(self, undone: Edits) -> Edits:
        return undone

    async def draw(self, undone: Edits, case: Case, count: int) -> list[Sample]:
        rate = HIGH - self._harm(undone, int(case.id)) * (HIGH - self._scenario.low)
        return [Sample("A", self._rng.random() < rate) for _ in range(count)]

    def _harm(self, undone: Edits, case: int) -> float:
        scenario = self._scenario
        if case < scenario.cases:
            return scenario.harm([c not in undone for c in self.culprits], case)
        if scenario.flips_on == "one hunk":
            return self._triggers[case - scenario.cases] not in undone
        if undone in (frozenset(), self._everything):  # It is broken on head and right on the base.
            return not undone
        return self._tossed.setdefault((undone, case), self._rng.random() < 0.5)

    def broken_case(self, number: int) -> MovedCase:
        """With counts as noisy as a check's, given that the check saw it fall."""
        scenario = self._scenario
        request = Request("simulated", "simulated", (), 0.7)
        case = Case(str(number), "", request, Grading(AnswerRules(labels=("A", "B")), ("A",)))
        status = Status.REGRESSED if scenario.seen > 4 else Status.BROKEN
        while True:
            before, after = (self._count(rate) for rate in (HIGH, scenario.low))
            if before - after > 0.2 * scenario.seen:
                counts = (before, scenario.seen), (after, scenario.seen)
                return MovedCase(case, CaseResult(case.id, "", "A", status), *counts)

    def _count(self, rate: float) -> int:
        return sum(self._rng.random() < rate for _ in range(self._scenario.seen))


async def trial(scenario: Scenario, rng: random.Random) -> tuple[bool, int, Blame]:
    """Whether the answer is exactly right, and how many parts it names that it should not."""
    edit = SimulatedEdit(scenario, rng)
    cases = [edit.broken_case(number) for number in range(scenario.cases + scenario.borderline)]
    if scenario.borderline:  # Ties must not favour the culprit's cases.
        rng.shuffle(cases)
    broken = clearest_first(cases)
    blame = await find_cause(edit.parts, broken, [], edit)
    guilty = set() if scenario.answer is Answer.NO_SINGLE_PART else set(edit.culprits)
    named = {key for culprit in blame.culprits for key in culprit}
    wrong = sum(guilty.isdisjoint(culprit) for culprit in blame.culprits)
    return blame.answer is scenario.answer and named == guilty, wrong, blame


async def row(scenario: Scenario, trials: int) -> tuple[list[str], bool]:
    rng = random.Random(f"{scenario.name}{scenario.hunks}{scenario.cases}")
    rights, wrongs, blames = zip(*[await trial(scenario, rng) for _ in range(trials)], strict=True)
    samples = [blame.samples for blame in blames]
    right, wrong, high = mean(rights), mean(map(bool, wrongs)), quantiles(samples, n=20)[-1]
    met = not scenario.has_target or (right >= LEAST_RIGHT and high <= MOST_SAMPLES)
    cells = [scenario.name, f"{scenario.hunks:,}", str(scenario.cases), f"{right:.1%}"]
    cells += [f"{wrong:.1%}", f"{mean(samples):.0f}", f"{high:.0f}"]
    return cells, met and wrong <= MOST_WRONG


async def borderline_row(scenario: Scenario, trials: int) -> list[str]:
    """These rows have no target."""
    cells = [scenario.name, str(scenario.cases), str(scenario.borderline), scenario.flips_on]
    rng, named, samples = random.Random("".join(cells)), [], []
    for _ in range(trials):
        _, wrong, blame = await trial(scenario, rng)
        named.append((len(blame.culprits) > wrong, wrong > 0))
        samples.append(blame.samples)
    shares = [f"{named.count(outcome) / trials:.0%}" for outcome in NAMED.values()]
    return [*cells, *shares, f"{mean(samples):.0f}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    rows = [asyncio.run(row(scenario, trials)) for scenario in SCENARIOS]
    print(tabulate([cells for cells, _ in rows], COLUMNS, "github", disable_numparse=True))
    others = [asyncio.run(borderline_row(scenario, trials // 4)) for scenario in BORDERLINE]
    columns = [*BORDERLINE_COLUMNS, *NAMED, "Samples: mean"]
    print("", tabulate(others, columns, "github", disable_numparse=True), sep="\n")
    return 0 if all(met for _, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
