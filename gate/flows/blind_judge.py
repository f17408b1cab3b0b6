"""Finding a `judge` check that passes anything or guesses, and so could not fail the edit."""

import contextlib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from gate.errors import GateError
from gate.flows.sampling.judgements import Judgements
from gate.flows.sampling.replies import LiveReplies
from gate.grading.checks.with_model import Ask
from gate.grading.conversation import each_turn
from gate.grading.planted import reliably_gives, tells_apart
from gate.messages import Reply, Sample
from gate.suites.grading_rules import Check
from gate.suites.types import Case
from gate.verdict.plan import SuitePlan
from gate.verdict.sampling import SampleSource, Stage

_RUBRICS = 2
"""How many of a judge's rubrics are tried."""

_LEAST_LUCK, _MOST_LUCK = 0.08, 0.6

_Model = tuple[str, str]


class _Scored(NamedTuple):
    case: Case
    judge: Check
    reply: Reply
    score: float

    @property
    def passes(self) -> bool:
        return bool(self.score >= self.judge.value["min"])


async def blind_judges(plan: SuitePlan, streams: SampleSource, source: LiveReplies) -> list[str]:
    """A sentence for each. Call it once the policies have drawn their samples from `streams`.

    A shard should call it too, so that the merge finds these replies in hand.
    """
    stored = [
        (one.head, one.entry.tally)
        for one in plan.cases
        if one.head and one.entry and one.entry.is_comparable(one.head)
    ]
    seeing = {model for case, tally in stored for model in _that_failed(case, tally.failures)}
    steady = {
        model
        for case, tally in stored
        for model in _that_failed(
            case, [n for n, k in tally.failures.items() if k == tally.samples > 1]
        )
    }
    scored: defaultdict[_Model, dict[str, list[_Scored]]] = defaultdict(dict)
    for case, sample in _samples(plan, streams):
        seeing.update(_that_failed(case, sample.failures))
        for one in _scores(case, sample):
            scored[_model(one.judge)].setdefault(one.judge.value["rubric"], []).append(one)
    sentences, ask = [], Judgements(source, f"planted/{plan.name}").ask
    for model, rubrics in scored.items():
        varies = len({one.passes for found in rubrics.values() for one in found}) > 1
        if model in steady and not varies:  # The change has fixed every case that it failed.
            continue
        test = _guesses if model in seeing or varies else _passes_anything
        with contextlib.suppress(GateError):  # A judge that cannot be asked is not shown blind.
            if problem := await test(list(rubrics.values()), ask):
                sentences.append(f"The judge {model[1]} {problem}")
    return sentences


async def _passes_anything(rubrics: Sequence[Sequence[_Scored]], ask: Ask) -> str | None:
    """For a judge that has failed no reply. A plant must score worse than any real reply did."""
    for found in rubrics[:_RUBRICS]:
        worst = min(found, key=lambda one: abs(one.score - one.judge.value["min"]))
        if await tells_apart(*worst, ask):
            return None
    scores = sorted({one.score for one in rubrics[0]})
    given = f"{scores[0]:g}" if len(scores) == 1 else f"between {scores[0]:g} and {scores[-1]:g}"
    return (
        f"gave {given} to every reply on {rubrics[0][0].judge.name}, and did not "
        "mark down the bad replies planted to test it, so it may have missed a loss. Either it "
        "cannot tell replies apart, or the rubric is too easy to fail. Use another judge, or say "
        "in the rubric what a failing reply does."
    )


async def _guesses(rubrics: Sequence[Sequence[_Scored]], ask: Ask) -> str | None:
    """For a judge that has. Its rarer verdict must be one that some reply earns every time."""
    verdicts = [one.passes for found in rubrics for one in found]
    rarer = fmean(verdicts) < 1 - _MOST_LUCK  # A failure, where it can be: plants earn that best.
    by_luck = max(verdicts.count(rarer) / len(verdicts), _LEAST_LUCK)
    examples = (min(found, key=lambda one: one.passes != rarer) for found in rubrics)
    for one in sorted(examples, key=lambda one: one.passes != rarer)[:_RUBRICS]:
        if await reliably_gives(rarer, by_luck, one.case, one.judge, one.reply, ask):
            return None
    return (
        f"gave no steady verdict on {rubrics[0][0].judge.name}, even to the bad replies planted to "
        "test it. So its scores may be guesses, and it may have missed a loss. Use another judge. "
        "`prompt-gate audit` compares judges."
    )


def _samples(plan: SuitePlan, streams: SampleSource) -> Iterator[tuple[Case, Sample]]:
    for comparison in plan.comparisons:
        for case in (comparison.head, comparison.control):
            if case and case.grading.grader_providers and not case.rule.replayed:
                for stage in Stage:
                    yield from ((case, s) for s in streams.stream(comparison, case, stage).taken)


def _scores(case: Case, sample: Sample) -> Iterator[_Scored]:
    """Names are cut short, so two checks may have the same one. They are paired in order."""
    turns = [(case, sample.reply), *each_turn(case, sample.reply)]
    left = [(grader, check.turn) for check in case.grading.checks for grader in check.graders]
    for name, score in sample.scores:
        grader, turn = left.pop([one.name for one, _ in left].index(name))
        if grader.kind == "judge":
            yield _Scored(turns[turn or -1][0], grader, turns[turn or -1][1], score)


def _that_failed(case: Case, failures: Container[str]) -> Iterator[_Model]:
    for check in case.grading.checks:
        if check.name in failures and _only_judges(check):
            yield from map(_model, check.graders)


def _only_judges(check: Check) -> bool:
    return all(map(_only_judges, check.members)) if check.members else check.kind == "judge"


def _model(judge: Check) -> _Model:
    return judge.value["provider"], judge.value["model"]
