"""Finding a judge that gives every reply one score, and so could not have failed the edit."""

import contextlib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from gate.errors import GateError
from gate.flows.sampling.judgements import Judgements
from gate.flows.sampling.replies import LiveReplies
from gate.grading.planted import tells_apart
from gate.messages import Reply, Sample
from gate.suites.grading_rules import Check
from gate.suites.types import Case
from gate.verdict.plan import SuitePlan
from gate.verdict.sampling import SampleSource, Stage

_RUBRICS = 2
"""How many of a judge's rubrics are tried. Each takes five calls at most."""

_Model = tuple[str, str]


class _Scored(NamedTuple):
    case: Case
    judge: Check
    reply: Reply
    score: float


async def blind_judges(plan: SuitePlan, streams: SampleSource, source: LiveReplies) -> list[str]:
    """A sentence for each. Call it once the policies have drawn their samples from `streams`.

    A shard should call it too, so that the merge finds these replies in hand.
    """
    seeing = {
        model
        for one in plan.cases
        if one.head and one.entry and one.entry.is_comparable(one.head)
        for model in _that_failed(one.head, one.entry.tally.failures)
    }
    scored: defaultdict[_Model, dict[str, list[_Scored]]] = defaultdict(dict)
    for case, sample in _samples(plan, streams):
        seeing.update(_that_failed(case, sample.failures))
        for one in _scores(case, sample):
            scored[_model(one.judge)].setdefault(one.judge.value["rubric"], []).append(one)
    sentences = []
    for model, rubrics in scored.items():
        if model in seeing or any(len({one.score for one in s}) > 1 for s in rubrics.values()):
            continue
        tried = [found[0] for found in rubrics.values()][:_RUBRICS]
        with contextlib.suppress(GateError):  # A judge that cannot be asked is not shown blind.
            if await _is_blind(tried, f"planted/{plan.name}", source):
                sentences.append(_sentence(model[1], tried[0]))
    return sentences


async def _is_blind(tried: Sequence[_Scored], scope: str, source: LiveReplies) -> bool:
    judgements = Judgements(source, scope)
    for one in tried:
        if await tells_apart(*one, judgements.ask):
            return False
    return True


def _sentence(model: str, one: _Scored) -> str:
    return (
        f"The judge {model} gave {one.score:g} to every reply on {one.judge.name}, and did not "
        "mark down the bad replies planted to test it, so it may have missed a loss. Either it "
        "cannot tell replies apart, or the rubric is too easy to fail. Use another judge, or say "
        "in the rubric what a failing reply does."
    )


def _samples(plan: SuitePlan, streams: SampleSource) -> Iterator[tuple[Case, Sample]]:
    for comparison in plan.comparisons:
        for case in (comparison.head, comparison.control):
            if case and case.grading.grader_providers and not case.rule.replayed:
                for stage in Stage:
                    yield from ((case, s) for s in streams.stream(comparison, case, stage).taken)


def _scores(case: Case, sample: Sample) -> Iterator[_Scored]:
    """Names are cut short, so two checks may have the same one. They are paired in order."""
    left = [grader for check in case.grading.checks for grader in check.graders]
    for name, score in sample.scores:
        grader = left.pop([one.name for one in left].index(name))
        if grader.kind == "judge":
            yield _Scored(case, grader, sample.reply, score)


def _that_failed(case: Case, failures: Container[str]) -> Iterator[_Model]:
    for check in case.grading.checks:
        if check.name in failures and _only_judges(check):
            yield from map(_model, check.graders)


def _only_judges(check: Check) -> bool:
    return all(map(_only_judges, check.members)) if check.members else check.kind == "judge"


def _model(judge: Check) -> _Model:
    return judge.value["provider"], judge.value["model"]
