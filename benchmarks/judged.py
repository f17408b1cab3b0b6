"""A simulated pull request with no labels, decided by the product's own code and a given judge."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from gate.messages import Preference, Request, Sample
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import Case, Suite, Tolerance
from gate.verdict.baseline.file import Baseline
from gate.verdict.check import run_comparisons
from gate.verdict.estimate.simulator import Chances, SimulatedSource
from gate.verdict.plan import SuitePlan, plan_suite
from gate.verdict.results.check import SuiteResult
from gate.verdict.suite_result import build_suite_result

Judge = Callable[[int, str, str, random.Random], int]
"""From a case's number and two replies to 1 if the first is better, and -1 if the second is."""

REPLIES = {"good " + "x" * (7 * rank % 20): rank for rank in range(20)}
"""Simulated replies, each with its quality, which has little to do with its length."""

SPOILED = "bad"


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


def sound(case: int, first: str, second: str, rng: random.Random) -> int:
    """It sees quality through noise. A spoiled reply is plainly worse, and a planted one worst."""
    one, other = (REPLIES.get(text, -20 if text == SPOILED else -40) for text in (first, second))
    return _sign(one - other + rng.gauss(0, 4))


JUDGES: dict[str, Judge] = {
    "sound": sound,
    "random": lambda case, first, second, rng: rng.choice((1, -1)),
    "always first": lambda case, first, second, rng: 1,
    "likes the longer": lambda case, first, second, rng: _sign(len(first) - len(second)),
}


@dataclass(frozen=True)
class Edit:
    old: Sequence[Mapping[str, float]]
    new: Sequence[Mapping[str, float]]
    """For each case, the chance of each reply."""

    judge: Judge
    labels: bool = False
    tags: Sequence[tuple[str, ...]] = ()
    temperature: float | None = None
    tolerance: Tolerance = field(default_factory=Tolerance)

    def one_pair_each(self, rng: random.Random) -> list[tuple[str, ...]]:
        return [
            tuple(rng.choices(list(side), list(side.values()))[0] for side in sides)
            for sides in zip(self.old, self.new, strict=True)
        ]


def noisy_edit(
    judge: Judge,
    cases: int,
    rng: random.Random,
    *,
    spoils: float = 0,
    tags: int = 0,
    of_one_tag: bool = False,
    fixed: bool = False,
) -> Edit:
    """Two replies nearly always differ. The edit `spoils` a share of them, or of one tag's."""
    usual = dict.fromkeys(REPLIES, 1.0)
    after = dict.fromkeys(REPLIES, (1 - spoils) / len(REPLIES)) | {SPOILED: spoils}
    old = [usual] * cases
    new = [usual if of_one_tag and n % tags else after for n in range(cases)]
    if fixed:
        old, new = ([{rng.choice(list(REPLIES)): 1.0} for _ in old] for _ in range(2))
    named = [(str(n % tags),) for n in range(cases) if tags]
    return Edit(old, new, judge, tags=named, temperature=0 if fixed else None)


class _Source(SimulatedSource):
    def __init__(self, edit: Edit, rng: random.Random) -> None:
        def chances(comparison, case):
            replies = (edit.new if case is comparison.head else edit.old)[int(case.id)]
            return _as_samples(tuple(replies.items()))

        super().__init__(chances, rng)
        self._judge = edit.judge

    async def prefer(self, comparison, judge, pair, *replies):
        self.judgements += 1
        texts = (sample.text for sample in replies)
        return Preference(self._judge(int(comparison.head.id), *texts, self._rng))


@lru_cache(1000)
def _as_samples(replies: tuple[tuple[str, float], ...]) -> Chances:
    return {Sample(text, None, text=text): chance for text, chance in replies}


async def simulate(edit: Edit, rng: random.Random) -> tuple[SuiteResult, int, int]:
    """The result of one check, the replies that it drew, and its calls to the judge."""
    tags = tuple(edit.tags) or ((),) * len(edit.old)
    plan, source = _plan(tags, edit.temperature, edit.labels, edit.tolerance), _Source(edit, rng)
    evidence = await run_comparisons([plan], source)
    return build_suite_result(plan, evidence[plan.name]), source.samples, source.judgements


@lru_cache(1)
def _plan(
    tags: tuple[tuple[str, ...], ...], temperature: float | None, labels: bool, tolerance: Tolerance
) -> SuitePlan:
    """Kept between trials, because making it would take most of their time."""
    grading = Grading(AnswerRules(field="label" if labels else None))

    def case(prompt: str, number: str, own: tuple[str, ...]) -> Case:
        messages = {"role": "system", "content": prompt}, {"role": "user", "content": number}
        request = Request("simulated", "simulated", messages, temperature)
        return Case(number, number, request, grading, tags=own).for_side_by_side()

    def suite(prompt: str) -> Suite:
        cases = tuple(case(prompt, str(number), own) for number, own in enumerate(tags))
        return Suite(
            *("simulated",) * 4,
            temperature=temperature,
            cases=cases,
            request_for=lambda case: cases[int(case.id)].request,
            tolerance=tolerance,
            side_by_side={"model": "simulated", "rubric": "Is good."},
        )

    return plan_suite(suite("base"), suite("head"), Baseline())
