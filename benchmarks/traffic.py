"""A check of a large suite, decided by the product's own code on answers that we supply."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from gate.messages import Request, Sample
from gate.suites.classes import NET_LOSS_RUNS, NET_LOSS_RUNS_AT_ZERO
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import BlockOn, Case, Suite
from gate.verdict.baseline.update import renew
from gate.verdict.check import run_comparisons
from gate.verdict.estimate.simulator import Chances, SimulatedSource
from gate.verdict.plan import Comparison, plan_suite
from gate.verdict.results.check import SuiteResult
from gate.verdict.suite_result import build_suite_result

Answers = Mapping[str, float]
"""The chance of each answer to one case."""


@dataclass(frozen=True)
class Edit:
    """Each case's expected label, and how the model answers it under each prompt."""

    expected: Sequence[str]
    base: Sequence[Answers]
    head: Sequence[Answers]
    temperature: float = 0.7
    recorded: Sequence[Answers] | None = None
    """When the baseline was taken, if the provider has drifted since."""


async def decide(edit: Edit, block_on: BlockOn, rng: random.Random) -> tuple[SuiteResult, int]:
    """The result against a fresh baseline, and the samples that the check drew."""
    base, head = (_suite(edit, prompt, block_on) for prompt in ("base", "head"))
    stored = {}
    for case, answers in zip(base.cases, edit.recorded or edit.base, strict=True):
        chances = _chances(case, answers)
        stored[case.id] = rng.choices(list(chances), list(chances.values()), k=case.runs)
    plan = plan_suite(base, head, renew(base, {}, stored, accept=False))

    def behave(comparison: Comparison, case: Case) -> Chances:
        return _chances(case, (edit.head if case is comparison.head else edit.base)[int(case.id)])

    source = SimulatedSource(behave, rng)
    evidence = await run_comparisons([plan], source)
    return build_suite_result(plan, evidence[plan.name]), source.samples


def _chances(case: Case, answers: Answers) -> Chances:
    return {Sample(a, a in case.grading.acceptable): share for a, share in answers.items()}


def _suite(edit: Edit, prompt: str, block_on: BlockOn) -> Suite:
    runs = NET_LOSS_RUNS if edit.temperature else NET_LOSS_RUNS_AT_ZERO
    if block_on is BlockOn.ANY_CASE:
        runs = Suite.runs
    cases = tuple(
        _case(number, label, prompt, edit.temperature, runs)
        for number, label in enumerate(edit.expected)
    )
    return Suite(
        name="traffic",
        path="traffic",
        provider="simulated",
        model="simulated",
        temperature=edit.temperature,
        cases=cases,
        request_for=lambda case: cases[int(case.id)].request,
        block_on=block_on,
    )


@cache
def _case(number: int, label: str, prompt: str, temperature: float, runs: int) -> Case:
    messages = {"role": "system", "content": prompt}, {"role": "user", "content": str(number)}
    request = Request("simulated", "simulated", messages, temperature)
    grading = Grading(AnswerRules(field="label"), (label,))
    return Case(str(number), str(number), request, grading, runs=runs)
