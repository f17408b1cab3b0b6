"""Freezing what the tests of a suite's cases found into evidence."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from statistics import fmean

from gate.verdict.case_samples import about_the_base, about_the_baseline
from gate.verdict.examples import cache_warnings, pick_examples
from gate.verdict.per_case.case_test import BelowFloor, CaseTest
from gate.verdict.per_case.confirm import Outcome
from gate.verdict.per_case.drift import Note
from gate.verdict.per_case.suite_mean import Figures
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results import facts
from gate.verdict.results.check import Status, SuiteFinding
from gate.verdict.results.facts import Fact, Remark
from gate.verdict.sampling import Stage
from gate.verdict.small_losses import fallen_cases
from gate.verdict.stats.paired import z_of
from gate.verdict.stats.rates import rates
from gate.verdict.stats.settings import HINT_P
from gate.verdict.tally import Sides, Tally


def suite_evidence(
    noted: Sequence[tuple[CaseTest, Note]], findings: Sequence[SuiteFinding], figures: Figures
) -> SuiteEvidence:
    """`figures` has the samples that the test of the mean ended on."""
    tests = [test for test, _ in noted]
    compared = [test for test in tests if test.compares and test.screened]
    settled = compared and not any(test.stopped for test in tests)
    low = [
        (test.case.id, *note.since_anchor, test.comparison.tolerance.case)
        for test, note in noted
        if note.since_anchor
    ]
    fallen = fallen_cases(low, HINT_P)
    return SuiteEvidence(
        cases={t.comparison: _case_evidence(t, note, figures.get(t)) for t, note in noted},
        findings=tuple(findings),
        warnings=(
            *about_the_base(tests),
            *([facts.SmallLosses(fallen, None)] if fallen else []),
            *cache_warnings(
                (t.case.id, t.sides.screen.taken) for t in tests if t.case.rule.sampled
            ),
        ),
        notices=tuple(about_the_baseline([test for test in tests if test.looked])),
        detectable_drop=_detectable_drop(compared) if settled else None,
    )


def _case_evidence(test: CaseTest, note: Note, figures: Sides | None) -> CaseEvidence:
    comparison, sides, failure = test.comparison, test.sides, test.failure
    status, notes = _status(test, note)
    # For a suspect, show the fresh samples. Those that raised the suspicion overstate a loss.
    fresh = test.outcomes and sides.fresh.taken and not test.forbidden.new
    taken = sides.fresh.taken if fresh else sides.head_taken
    head = Tally.of(taken) if taken else None
    samples = sides.base_taken(Stage.CONFIRM) or sides.base_taken(Stage.SCREEN)
    is_shown = samples and not comparison.is_unedited and status is not Status.ERROR
    control = Tally.of(samples) if is_shown else None
    entry = comparison.baseline
    base = entry.tally if status is Status.DRIFT and entry else test.stored
    if status is Status.UNCHANGED:
        if comparison.base_case and not (comparison.control or comparison.is_unedited):
            notes.append(Fact.CASE_EDITED)
        if not (base or control) and (comparison.is_new_input or sides.base_failure):
            status = Status.NEW
    before = control or base
    if not (before and head) or Fact.CASE_EDITED in notes:
        figures = None
    elif status is Status.ERROR:
        figures = before, head
    elif not test.case.rule.compared:  # It is not judged on a drop, so only a finding counts.
        figures = (head if status is Status.UNCHANGED else before), head
    else:
        figures = figures or test.fresh_sides or ((before, head) if failure else test.in_screen())
    return CaseEvidence(
        status=status,
        cause=failure.cause if failure else None,
        base=base or control,
        head=head,
        control=control,
        examples=pick_examples(taken),
        notes=tuple(notes),
        error=str(test.stopped) if test.stopped and not test.out_of_budget else None,
        figures=figures,
        only_cached=all(sample.reply.cached for sample in sides.head_taken),
    )


def _status(test: CaseTest, note: Note) -> tuple[Status, list[Remark]]:
    if failure := test.failure:
        return Status.REGRESSED, [failure.remark] if failure.remark else []
    if test.stopped and not test.out_of_budget:
        return Status.ERROR, [str(test.stopped)]
    level = test.case.floors.accuracy
    undecided = any(
        outcome is Outcome.UNDECIDED and (not isinstance(what, BelowFloor) or what.level == level)
        for what, outcome in test.outcomes.items()
    )
    if test.out_of_budget and (undecided or not test.screened):
        return Status.INCONCLUSIVE, [str(test.stopped)]
    if undecided:
        return Status.INCONCLUSIVE, [Fact.MAY_BE_CHANCE]
    if test.has_no_reference:
        return Status.INCONCLUSIVE, [Fact.NOTHING_TO_HOLD_IT_TO]
    notes = [note.remark] if note.remark else []
    if level and test.outcomes.get(BelowFloor(level)) is Outcome.PRE_EXISTING:
        notes.append(facts.FloorMissed(level, by_base_too=True))
    notes += [replace(old, by_base_too=True) for old in test.forbidden.already_there.values()]
    return note.status, notes


def _detectable_drop(tests: Sequence[CaseTest]) -> float:
    """The design drop, or more where the baseline has too few samples to show that.

    The screen suspects a case whose observed drop is beyond the tolerance. So the true drop must
    be beyond it by more than the noise of both counts, nine times in ten.
    """
    drops = []
    for test in tests:
        sizes, needed = test.sizes, 0.0
        if test.stored:
            hits, trials = rates(test.stored, test.stored)[0]
            rate = (hits + 0.5) / (trials + 1)
            if rate <= sizes.drop:
                continue  # It has no room to fall that far.
            noise = rate * (1 - rate) / trials + 0.25 / sizes.screen_most
            needed = test.comparison.tolerance.case + z_of(0.1) * sqrt(noise)
        drops.append(max(sizes.drop, needed))
    return round(min(max(*(test.sizes.drop for test in tests), fmean(drops or [0])), 1.0), 2)
