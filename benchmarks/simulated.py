"""A simulated pull request, decided by the product's own planning, sampling and verdict code."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import fmean

from gate.messages import Request, Sample
from gate.suites.classes import NET_LOSS_RUNS, NET_LOSS_RUNS_AT_ZERO
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import BlockOn, Case, Floors, Suite, Tolerance
from gate.verdict.baseline.file import Baseline
from gate.verdict.baseline.update import renew
from gate.verdict.check import run_comparisons
from gate.verdict.estimate.simulator import Chances, SimulatedSource
from gate.verdict.plan import Comparison, plan_suite, together
from gate.verdict.results.check import CheckResult
from gate.verdict.rows import suite_rows
from gate.verdict.suite_result import build_suite_result

Behaviour = float | Mapping[str, float]
"""A case's accuracy, with every mistake the answer B; or each answer's chance."""

REFERENCE = [1, 1, 1, 1, 0.99, 0.97, 0.9, 0.7, 0.5, 0.02]


@dataclass(frozen=True)
class Truth:
    """One suite, and how each of its cases really behaves under the two prompts."""

    base: Sequence[Behaviour]
    head: Sequence[Behaviour]
    recorded: Sequence[Behaviour] | None = None
    """When the baseline was taken, if that was different."""
    baseline: Baseline | None = None
    """Otherwise a fresh one is recorded, `refreshes` times. Its anchors date from the first."""
    refreshes: int = 1
    expected: Sequence[str] = ()
    """Otherwise A is right for every case, if they are `labelled`."""
    labelled: bool = True
    tags: Sequence[tuple[str, ...]] = ()
    temperature: float = 0.7
    block_on: BlockOn = BlockOn.ANY_CASE
    tolerance: Tolerance = field(default_factory=Tolerance)
    floors: Floors = field(default_factory=Floors)
    runs: int | None = None

    def label(self, case: int) -> str:
        return self.expected[case] if self.expected else "A"

    def chances(self, side: Sequence[Behaviour], case: int) -> Chances:
        answers, label = side[case], self.label(case)
        if not isinstance(answers, Mapping):
            answers = {label: answers, "B": 1 - answers}
        return {Sample(a, a == label if self.labelled else None): p for a, p in answers.items()}

    def accuracies(self, side: Sequence[Behaviour]) -> list[float]:
        return [
            answers.get(self.label(case), 0) if isinstance(answers, Mapping) else answers
            for case, answers in enumerate(side)
        ]

    @property
    def change(self) -> float:
        """What the edit really does to the accuracy over these cases."""
        return fmean(self.accuracies(self.head)) - fmean(self.accuracies(self.base))

    def drift(self, cases: Collection[int]) -> float:
        """What the provider did to it since the baseline, through these cases."""
        now, then = self.accuracies(self.base), self.accuracies(self.recorded or self.base)
        return sum(now[case] - then[case] for case in cases) / len(now)


def numbered(labels: int, cases: int) -> list[str]:
    """Expected labels, of equal size."""
    return [str(case % labels) for case in range(cases)]


async def simulate(truths: Sequence[Truth], rng: random.Random) -> tuple[CheckResult, int]:
    """The result of one check, and the samples that it drew on both sides."""
    return (await simulate_in_full(truths, rng))[:2]


async def simulate_in_full(
    truths: Sequence[Truth], rng: random.Random
) -> tuple[CheckResult, int, list[list[int]]]:
    """Also each suite's cases whose figures rest on the baseline, and not on a control."""
    plans = []
    for number, truth in enumerate(truths):
        base, head = (_suite(truth, prompt, str(number)) for prompt in ("base", "head"))
        baseline = truth.baseline or Baseline()
        for _ in range(0 if truth.baseline else truth.refreshes):
            baseline = refreshed(truth, baseline, rng)
        plans.append(plan_suite(base, head, baseline))
    plans = together(plans)

    def behave(comparison: Comparison, case: Case) -> Chances:
        truth = truths[int(comparison.suite)]
        return truth.chances(truth.head if case is comparison.head else truth.base, int(case.id))

    source = SimulatedSource(behave, rng)
    evidence = await run_comparisons(plans, source)
    results = tuple(build_suite_result(plan, evidence[plan.name]) for plan in plans)
    rows = (suite_rows(plan, evidence[plan.name]) for plan in plans)
    stored = [[int(r.counted.case.id) for r in found if r.is_from_baseline] for found in rows]
    return CheckResult(results), source.samples, stored


def refreshed(truth: Truth, earlier: Baseline, rng: random.Random) -> Baseline:
    """What `refresh` records for the base, after a merge that changed its prompt."""
    suite, samples = _suite(truth, "base"), {}
    for case in suite.cases:
        odds = truth.chances(truth.recorded or truth.base, int(case.id))
        samples[case.id] = rng.choices(list(odds), list(odds.values()), k=case.runs)
    old = {n: replace(e, fingerprint=f"earlier-{e.grading}") for n, e in earlier.cases.items()}
    return renew(suite, old, samples, accept=False)


def _suite(truth: Truth, prompt: str, name: str = "") -> Suite:
    pooled_runs = NET_LOSS_RUNS if truth.temperature else NET_LOSS_RUNS_AT_ZERO
    runs = truth.runs or (pooled_runs if truth.block_on is BlockOn.NET_LOSS else Suite.runs)
    cases = tuple(
        _case(
            number,
            truth.label(number) if truth.labelled else None,
            truth.tags[number] if truth.tags else (),
            (prompt, truth.temperature, runs, truth.floors),
        )
        for number in range(len(truth.base))
    )
    return Suite(
        name=name,
        path=name,
        provider="simulated",
        model="simulated",
        temperature=truth.temperature,
        cases=cases,
        request_for=lambda case: cases[int(case.id)].request,
        block_on=truth.block_on,
        tolerance=truth.tolerance,
    )


@lru_cache(10_000)
def _case(number: int, label: str | None, tags: tuple[str, ...], settings: tuple) -> Case:
    """Kept between trials, because hashing it would take much of their time."""
    prompt, temperature, runs, floors = settings
    messages = {"role": "system", "content": prompt}, {"role": "user", "content": str(number)}
    request = Request("simulated", "simulated", messages, temperature)
    grading = Grading(AnswerRules(field="label"), (label,) if label else ())
    return Case(str(number), str(number), request, grading, runs=runs, floors=floors, tags=tags)
