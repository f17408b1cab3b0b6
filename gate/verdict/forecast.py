"""How many calls a check is likely to make, and the most that it could."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from gate.exchange import Sample
from gate.suites.types import Case, CaseClass
from gate.verdict.asides import SETTLING_SAMPLES
from gate.verdict.claims import STORED_SAMPLES
from gate.verdict.decide import decide
from gate.verdict.mean import SCREEN_ROUNDS
from gate.verdict.method import Sizes
from gate.verdict.plan import Subject, SuitePlan
from gate.verdict.simulation import Chances, SimulatedSource
from gate.verdict.trial import MEASURE_SAMPLES


@dataclass(frozen=True)
class Forecast:
    """Calls at one sample each, judges and embeddings included and retries left out."""

    suite: str
    cases: int
    changed: int
    expected: int
    """Simulated, supposing that the change does no harm."""
    most: int


async def forecast(plan: SuitePlan) -> Forecast:
    subjects = plan.subjects
    repeats = max(1, min(20, 400 // max(len(subjects), 1)))
    rng, calls = random.Random(0), 0
    for _ in range(repeats if subjects else 0):
        source = SimulatedSource(_chances, rng)
        await decide([plan], source)
        calls += sum(samples * _calls_a_sample(case) for case, samples in source.drawn())
    return Forecast(
        suite=plan.name,
        cases=len(plan.head.cases),
        changed=sum(1 for case in plan.cases if case.subject or case.guard),
        expected=round(calls / repeats),
        most=sum(_most_samples(subject) * _calls_a_sample(subject.head) for subject in subjects),
    )


def _chances(subject: Subject, case: Case) -> Chances:
    """The baseline's rates; with none, a case that is right nine times in ten."""
    tally = subject.stored.tally if subject.stored else None
    if not case.grading.judges_accuracy:
        answers = tally.answers if tally else {"usual": 9, "other": 1}
        return {Sample(answer, None): times for answer, times in answers.items()}
    accuracy = (tally.accuracy or 0) if tally else 0.9 if case.kind.sampled else 1.0
    return {Sample("right", True): accuracy, Sample("wrong", False): 1 - accuracy}


def _calls_a_sample(case: Case) -> int:
    return 0 if case.kind is CaseClass.PLUMBING else 1 + len(case.grading.helpers)


def _most_samples(subject: Subject) -> int:
    case, tolerance = subject.head, subject.tolerance
    arms = 1 if subject.before is None or subject.is_unedited else 2
    if not case.kind.sampled:
        return case.runs * arms
    passing = case.floors.cases_passing
    levels = [case.floors.accuracy, passing.accuracy if passing else None]
    sizes: Sequence[Sizes] = [
        *map(Sizes.for_tolerance, (tolerance.case, tolerance.stability)),
        *(Sizes.for_floor(level) for level in levels if level),
    ]
    if not (subject.control or subject.stored or any(levels)):
        return max(case.runs, MEASURE_SAMPLES, sizes[0].first)
    screen = max(max(size.screen_most, size.first * SCREEN_ROUNDS) for size in sizes)
    confirm = max(SETTLING_SAMPLES, STORED_SAMPLES, *(size.confirm_most for size in sizes))
    return max(screen, case.runs) + confirm + (screen + confirm) * (arms - 1)
