"""How many calls a check is likely to make, what they would cost, and the most there could be."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

from gate.messages import MOST_CALLS_A_TURN, Request, Sample
from gate.suites.judging import MOST_JUDGEMENTS, blocks_alone, screen_shares_judgements
from gate.suites.types import Case, Prices, Tolerance
from gate.verdict.check import run_comparisons
from gate.verdict.estimate.simulator import Chances, SimulatedSource
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.sampling import Stage
from gate.verdict.side_by_side.trial import most_calls
from gate.verdict.stats.settings import (
    DESCRIBING_SAMPLES,
    FEWEST_ROUNDS,
    MEAN_MOST_PAIRS,
    MEAN_SCREEN_ROUNDS,
    PAIRS_A_CASE,
    RULE_SEARCH_RUNS,
    RULE_TOLERANCE,
    SCREEN_SAMPLES,
    SETTLING_SAMPLES,
    SMALLEST_ALLOWANCE,
    STORED_SAMPLES,
    SampleSizes,
)
from gate.verdict.total import tests_total

_FREE_TEXTS = 20
"""So many different replies that two are seldom the same."""

_CHARS_A_TOKEN = 4
_LABEL_TOKENS, _TEXT_TOKENS = 10, 200
"""Guesses at the length of a reply. A model that reasons writes more."""


@dataclass(frozen=True)
class Forecast:
    """The calls include judges and embeddings, but no retry or blame, nor the replies planted
    for a `judge` check."""

    suite: str
    cases: int
    changed: int
    samples: int
    expected: int
    """Calls. Like the samples, simulated for a change that does no harm."""
    most: int
    cost: float | None
    currency: str


async def forecast(plan: SuitePlan, batch_size: Callable[[Request], int]) -> Forecast:
    """`batch_size` says how many replies the provider gives in one call."""
    comparisons, prices = plan.comparisons, plan.head.prices
    repeats = max(3, min(20, 600 // max(len(comparisons), 1)))
    rng, samples, calls, cost = random.Random(0), 0, 0, 0.0
    for _ in range(repeats if comparisons else 0):
        source = SimulatedSource(_chances, rng)
        await run_comparisons([plan], source)
        for case, stage, count in source.drawn():
            if not case.rule.replayed:
                own = count if stage is Stage.CONFIRM else ceil(count / batch_size(case.request))
                own *= _calls_a_reply(case.request, 2)
                samples += count
                calls += own + len(case.grading.grader_providers) * _judged(case, stage, count)
                cost += _cost(case, own, count, prices) if prices else 0
        calls += source.judgements
    most = most_calls(plan)
    comparisons = plan.graded.comparisons
    most += sum(_most_samples(plan, c) * _calls_a_sample(c.head) for c in comparisons)
    if pooled := sum(map(plan.is_pooled, comparisons)):
        pairs = max(PAIRS_A_CASE * pooled, SMALLEST_ALLOWANCE)
        most += 2 * pairs * max(_calls_a_sample(c.head) for c in comparisons)
    if tests_total(plan.graded):
        pairs = max(MEAN_MOST_PAIRS, FEWEST_ROUNDS * len(comparisons)) + len(comparisons)
        most += 2 * pairs * max((_calls_a_sample(c.head) for c in comparisons), default=0)
    return Forecast(
        suite=plan.name,
        cases=len(plan.head.cases),
        changed=sum(1 for case in plan.cases if case.current or case.original),
        samples=round(samples / repeats),
        expected=round(calls / repeats),
        most=most,
        cost=cost / repeats if prices else None,
        currency=prices.currency if prices else "",
    )


def _judged(case: Case, stage: Stage, samples: int) -> int:
    """The screen judges equal replies once, and at temperature 0 they are nearly always equal."""
    shared = stage is Stage.SCREEN and screen_shares_judgements(case)
    return 1 if shared and case.request.temperature == 0 else samples


def _cost(case: Case, calls: int, samples: int, prices: Prices) -> float:
    request = case.request
    sent = json.dumps([request.messages, request.params], ensure_ascii=False)
    only_a_label = case.grading.reading.labels and not case.grading.reading.field
    written = _LABEL_TOKENS if only_a_label else _TEXT_TOKENS
    return (
        calls * len(sent) / _CHARS_A_TOKEN * prices.input
        + max(samples, calls) * written * prices.output
    ) / 1e6


def _chances(comparison: Comparison, case: Case) -> Chances:
    """The baseline's rates; with none, a case that is right nine times in ten."""
    tally = comparison.baseline.tally if comparison.baseline else None
    if case.side_by_side_only and not case.grading.reading.gives_answer:
        return {Sample(str(n), None, text=str(n)): 1 for n in range(_FREE_TEXTS)}
    if not case.grading.judges_accuracy:
        answers = tally.answers if tally else {"usual": 9, "other": 1}
        return {Sample(answer, None): times for answer, times in answers.items()}
    accuracy = (tally.accuracy or 0) if tally else 0.9 if case.rule.sampled else 1.0
    return {Sample("right", True): accuracy, Sample("wrong", False): 1 - accuracy}


def _calls_a_reply(request: Request, with_tools: int) -> int:
    return (len(request.turns) or 1) * (with_tools if request.tool_results else 1)


def _calls_a_sample(case: Case) -> int:
    graders = sum(
        sum(not grader.code for grader in check.graders)
        * (MOST_JUDGEMENTS if blocks_alone(case, check) else 1)
        for check in case.grading.checks
    )
    return 0 if case.rule.replayed else _calls_a_reply(case.request, MOST_CALLS_A_TURN) + graders


def _most_samples(plan: SuitePlan, comparison: Comparison) -> int:
    case, tolerance = comparison.head, comparison.tolerance
    sides = 1 if comparison.base_case is None or comparison.is_unedited else 2
    if not case.rule.sampled:
        confirms = case.rule.deterministic and comparison.control
        return (
            case.runs + (SampleSizes.for_tolerance(Tolerance.case).confirm_most if confirms else 0)
        ) * sides
    passing = case.floors.cases_passing
    levels = [case.floors.accuracy, passing.accuracy if passing else None]
    has_rules = comparison.control and (case.floors.never or case.grading.has_critical)
    if plan.is_pooled(comparison) and not (
        any(levels) or case.floors.never or case.grading.has_critical
    ):
        return SCREEN_SAMPLES * sides  # The pairs that confirm a loss are counted for the suite.
    sizes: Sequence[SampleSizes] = [
        *([SampleSizes.for_tolerance(RULE_TOLERANCE)] if has_rules else []),
        *map(SampleSizes.for_tolerance, (tolerance.case, tolerance.stability)),
        *(SampleSizes.for_floor(level) for level in levels if level),
    ]
    if not (comparison.control or comparison.baseline or any(levels)):
        return max(case.runs, DESCRIBING_SAMPLES, sizes[0].first)
    screen = max(max(size.screen_most, size.first * MEAN_SCREEN_ROUNDS) for size in sizes)
    confirm = max(SETTLING_SAMPLES, STORED_SAMPLES, *(size.confirm_most for size in sizes))
    of_control = max(screen, RULE_SEARCH_RUNS * case.runs if has_rules else 0) + confirm
    return max(screen, case.runs) + confirm + of_control * (sides - 1) + SETTLING_SAMPLES
