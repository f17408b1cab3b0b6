"""Freezing what the tests of a suite's cases found into evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt
from statistics import fmean

from gate.verdict.case_samples import about_the_base
from gate.verdict.examples import cache_warnings, pick_examples
from gate.verdict.per_case.case_test import BelowFloor, CaseTest, first_look_size
from gate.verdict.per_case.confirm import Outcome
from gate.verdict.per_case.drift import Note
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results import facts
from gate.verdict.results.check import Status, SuiteFinding
from gate.verdict.results.facts import Fact, Listing, Remark, listed
from gate.verdict.sampling import Stage
from gate.verdict.small_losses import small_losses
from gate.verdict.stats.paired import z_of
from gate.verdict.stats.rates import Counts, accuracy_counts, rates
from gate.verdict.tally import Tally


def suite_evidence(
    plan: SuitePlan, noted: Sequence[tuple[CaseTest, Note]], findings: Sequence[SuiteFinding]
) -> SuiteEvidence:
    tests = [test for test, _ in noted]
    compared = [test for test in tests if test.compares and test.screened]
    settled = compared and not any(test.stopped for test in tests)
    blocked = findings or any(test.failure for test in tests)
    low = [
        (test.case.id, *note.since_anchor, test.comparison.tolerance.case)
        for test, note in noted
        if note.since_anchor
    ]
    return SuiteEvidence(
        cases={test.comparison: _case_evidence(test, note) for test, note in noted},
        findings=tuple(findings),
        warnings=(
            *about_the_base(tests),
            *small_losses(low, [] if blocked else _since_anchors(compared), plan.tolerance.suite),
            *cache_warnings(
                (t.case.id, t.sides.screen.taken) for t in tests if t.case.rule.sampled
            ),
        ),
        notices=tuple(_about_the_baseline(tests)),
        detectable_drop=_detectable_drop(compared) if settled else None,
    )


def _case_evidence(test: CaseTest, note: Note) -> CaseEvidence:
    comparison, sides, failure = test.comparison, test.sides, test.failure
    status, notes = _status(test, note)
    # For a suspect, show the fresh samples. Those that raised the suspicion overstate a loss.
    fresh = test.outcomes and sides.fresh.taken and not test.forbidden.new
    head = sides.fresh.taken if fresh else sides.head_taken
    samples = sides.base_taken(Stage.CONFIRM) or sides.base_taken(Stage.SCREEN)
    control = Tally.of(samples) if samples and not comparison.is_unedited else None
    entry = comparison.baseline
    base = entry.tally if status is Status.DRIFT and entry else test.stored
    if status is Status.UNCHANGED:
        if comparison.base_case and not (comparison.control or comparison.is_unedited):
            notes.append(Fact.CASE_EDITED)
        if not (base or control) and (comparison.is_new_input or sides.base_failure):
            status = Status.NEW
    return CaseEvidence(
        status=status,
        cause=failure.cause if failure else None,
        base=base or control,
        head=Tally.of(head) if head else None,
        control=control,
        examples=pick_examples(head),
        notes=tuple(notes),
        error=str(test.stopped) if test.stopped and not test.out_of_budget else None,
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
    notes = [note.remark] if note.remark else []
    if level and test.outcomes.get(BelowFloor(level)) is Outcome.PRE_EXISTING:
        notes.append(facts.FloorMissed(level, by_base_too=True))
    notes += [replace(old, by_base_too=True) for old in test.forbidden.already_there.values()]
    return note.status, notes


def _about_the_baseline(tests: Sequence[CaseTest]) -> Iterator[Remark]:
    lacking = [t for t in tests if t.case.rule.compared and t.looked and not t.stored]
    stood_in = [t.case.id for t in lacking if t.compares and not t.sides.base_failure]
    yield from listed(Listing.CONTROL_STOOD_IN, stood_in)
    yield from listed(Listing.NO_BASELINE, [t.case.id for t in lacking if t.comparison.is_unedited])


def _since_anchors(tests: Sequence[CaseTest]) -> list[tuple[Counts, Counts]]:
    """Each case's anchor and present counts. Empty unless earlier changes lost something."""
    counts, earlier_loss = [], 0.0
    for test in tests:
        if (entry := test.comparison.baseline) and entry.anchor:
            first = test.sides.screen.taken[: first_look_size(test.comparison)]
            later = [*test.sides.fresh.taken, *test.sides.for_remarks.taken]
            counts.append((entry.anchor.counts, accuracy_counts([*first, *later])))
            earlier_loss += entry.anchor.accuracy - (entry.tally.accuracy or 0)
    return counts if earlier_loss > 0 else []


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
