"""A simulated pull request, decided by the product's own planning, sampling and verdict code."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from gate.messages import Request, Sample
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import Case, Floors, Suite
from gate.verdict.baseline.file import Baseline
from gate.verdict.baseline.update import renew
from gate.verdict.check import run_comparisons
from gate.verdict.estimate.simulator import Chances, SimulatedSource
from gate.verdict.plan import Comparison, plan_suite
from gate.verdict.results.check import CheckResult
from gate.verdict.suite_result import build_suite_result

Behaviour = float | Mapping[str, float]
"""A case's accuracy, with every mistake the same answer; or each answer's chance. A is right."""

REFERENCE = [1, 1, 1, 1, 0.99, 0.97, 0.9, 0.7, 0.5, 0.02]


@dataclass(frozen=True)
class Truth:
    """How one suite really behaves."""

    base: Sequence[Behaviour]
    head: Sequence[Behaviour]
    recorded: Sequence[Behaviour] | None = None
    """When the baseline was taken, if that was different."""
    labelled: bool = True
    refreshes: int = 1
    """How often the baseline has been recorded. Its anchors date from the first time."""
    floors: Floors = field(default_factory=Floors)
    runs: int = 40


def chances(behaviour: Behaviour, labelled: bool = True) -> Chances:
    answers = behaviour if isinstance(behaviour, Mapping) else {"A": behaviour, "B": 1 - behaviour}
    return {Sample(a, a == "A" if labelled else None): share for a, share in answers.items()}


async def simulate(truths: Sequence[Truth], rng: random.Random) -> tuple[CheckResult, int]:
    """The result of one check against fresh baselines, and the samples it drew in both sides."""
    plans = []
    for number, truth in enumerate(truths):
        base, head = (
            _suite(str(number), prompt, len(truth.base), truth.labelled, truth.floors, truth.runs)
            for prompt in ("base", "head")
        )
        plans.append(plan_suite(base, head, _baseline(base, truth, rng)))

    def behave(comparison: Comparison, case: Case) -> Chances:
        truth = truths[int(comparison.suite)]
        behaviours = truth.head if case is comparison.head else truth.base
        return chances(behaviours[int(case.id)], truth.labelled)

    source = SimulatedSource(behave, rng)
    evidence = await run_comparisons(plans, source)
    return CheckResult(
        tuple(build_suite_result(plan, evidence[plan.name]) for plan in plans)
    ), source.samples


def _baseline(suite: Suite, truth: Truth, rng: random.Random) -> Baseline:
    baseline = Baseline()
    for _ in range(truth.refreshes):
        samples = {}
        for case, behaviour in zip(suite.cases, truth.recorded or truth.base, strict=True):
            odds = chances(behaviour, truth.labelled)
            samples[case.id] = rng.choices(list(odds), list(odds.values()), k=case.runs)
        baseline = renew(suite, baseline.cases, samples, accept=False)
    return baseline


@lru_cache
def _suite(name: str, prompt: str, size: int, labelled: bool, floors: Floors, runs: int) -> Suite:
    def request(text: str) -> Request:
        messages = {"role": "system", "content": prompt}, {"role": "user", "content": text}
        return Request("simulated", "simulated", messages, 0.7)

    grading = Grading(AnswerRules(labels=tuple("ABCD")), ("A",) if labelled else ())
    cases = tuple(
        Case(str(n), f"case {n}", request(f"case {n}"), grading, runs=runs, floors=floors)
        for n in range(size)
    )
    return Suite(name, name, "simulated", "simulated", 0.7, cases, lambda case: request(case.input))
