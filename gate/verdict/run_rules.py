"""Judging samples with no baseline to compare them with: floors, classes and temperatures."""

from collections.abc import Sequence

from gate.messages import Sample
from gate.suites.class_rules import ROBUSTNESS_RUNS
from gate.suites.types import Case
from gate.verdict.budget import for_run
from gate.verdict.examples import pick_examples
from gate.verdict.per_case.floors import cases_allowed_short, is_short
from gate.verdict.per_case.forbidden import broken_rules
from gate.verdict.results.facts import ClassFailed, FloorMissed, Listing, Remark, TooFewPass, listed
from gate.verdict.results.run import Measurement, SuiteRun
from gate.verdict.stats.rates import dropped_significantly, rates
from gate.verdict.stats.settings import HINT_P, RIGHT_AT_ZERO, WORSE_ABOVE_ZERO
from gate.verdict.tally import Tally


def measurement(
    case: Case, samples: Sequence[Sample], error: str | None, judged_among: int | None
) -> Measurement:
    """`judged_among` is how many cases share the false-alarm budget; None applies no floor."""
    tally = Tally.of(samples) if samples else None
    return Measurement(
        id=case.id,
        input=case.shown_input,
        images=case.images,
        expected=case.grading.expected,
        tally=tally,
        case_class=case.case_class,
        acceptable=case.grading.acceptable,
        examples=pick_examples(samples),
        known_failure=case.known_failure,
        failure=_failure(case, samples, tally, judged_among) if tally and judged_among else None,
        error=error,
    )


def _failure(case: Case, samples: Sequence[Sample], tally: Tally, among: int) -> Remark | None:
    if case.known_failure:
        return None
    passes_or_fails = not case.rule.sampled and tally.right is not None
    if passes_or_fails and not case.rule.passes(tally.right or 0, tally.samples):
        return ClassFailed(case.case_class)
    level = case.floors.accuracy
    if level and case.rule.sampled and is_short(tally, level, 1 / for_run(among)):
        return FloorMissed(level)
    return next(iter(broken_rules(case, samples).values()), None)


def suite_failures(cases: Sequence[Case], found: Sequence[Measurement], among: int) -> list[Remark]:
    """A case that could not be measured counts as passing."""
    tallies = [
        (rule, measured.tally)
        for case, measured in zip(cases, found, strict=True)
        if (rule := case.floors.cases_passing) and case.case_class.rule.sampled
    ]
    if not tallies:
        return []
    rule = tallies[0][0]
    short = sum(is_short(t, rule.accuracy, 1 / for_run(among)) for _, t in tallies if t)
    fails = short > cases_allowed_short(rule, len(tallies))
    return [TooFewPass(rule, len(tallies) - short, len(tallies))] if fails else []


def rare_shape_warnings(found: Sequence[Measurement], temperature: float | None) -> list[Remark]:
    """A warning where the command's flags overrule what the robustness class needs."""
    ids = [
        case.id
        for case in found
        if case.case_class.rule.strict_shape
        and case.tally
        and (temperature == 0 or case.tally.samples < ROBUSTNESS_RUNS)
    ]
    return listed(Listing.TOO_FEW_FOR_RARE_SHAPES, ids)


def only_at_zero(runs: Sequence[SuiteRun]) -> dict[str, tuple[str, ...]]:
    """By suite, the cases that are right at temperature 0 and really worse at another."""
    cold = {
        (run.name, case.id): case.tally
        for run in runs
        for case in run.cases
        if run.temperature == 0 and case.tally and (case.tally.accuracy or 0) >= RIGHT_AT_ZERO
    }
    found: dict[str, dict[str, None]] = {}
    for run in runs:
        for case in run.cases:
            at_zero = cold.get((run.name, case.id))
            if (
                at_zero
                and case.tally
                and dropped_significantly(*rates(at_zero, case.tally), WORSE_ABOVE_ZERO, HINT_P)
            ):
                found.setdefault(run.name, {})[case.id] = None
    return {name: tuple(ids) for name, ids in found.items()}
