"""What is worth saying about a case that does not block: drift, a gain, small losses."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

from gate.errors import MeasureError
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.confirm import Outcome, stability_hits
from gate.verdict.per_case.screen import may_have_dropped
from gate.verdict.results import facts
from gate.verdict.results.check import Status
from gate.verdict.results.facts import Change, Fact, Remark
from gate.verdict.sampling import Stage
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import fisher_p
from gate.verdict.stats.rates import (
    Counts,
    accuracy_counts,
    count_right,
    difference,
    dropped_significantly,
    rates,
)
from gate.verdict.stats.settings import CHANGE_P, SETTLING_SAMPLES
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class Note:
    status: Status = Status.UNCHANGED
    remark: Remark | None = None
    since_anchor: tuple[Counts, Counts] | None = None
    """The anchor and the present counts, where small losses may have added up."""


async def find_note(test: CaseTest) -> Note:
    """It draws further samples only where the ones in hand already look different."""
    note = Note()
    with contextlib.suppress(MeasureError):  # A note never changes the verdict.
        note = await _drift_or_gain(test)
        if note.status is not Status.DRIFT:
            note = replace(note, since_anchor=await _since_anchor(test))
    return note


async def _drift_or_gain(test: CaseTest) -> Note:
    if not test.case.rule.sampled:
        return _passed_or_failed(test)
    if test.comparison.is_unedited and test.stored:
        return await _check_unedited_case(test, test.stored)
    if test.compares and (drift := await _drift(test)):
        return drift
    control = [*test.sides.base_taken(Stage.SCREEN), *test.sides.base_taken(Stage.CONFIRM)]
    enough = len(control) > (settings.FEWEST_SAMPLES if test.stored else 0)
    before = Tally.of(control) if enough and test.compares else test.stored
    if before is None:
        return Note()
    now, tolerance = Tally.of(test.sides.head_taken), test.comparison.tolerance.case
    earlier, later = rates(before, now)
    if now.right is None:
        if now.usual != before.usual and dropped_significantly(earlier, later, tolerance, CHANGE_P):
            return Note(Status.CHANGED, facts.OtherAnswer(before.usual, now.usual))
    elif dropped_significantly(later, earlier, tolerance, CHANGE_P):
        return Note(Status.IMPROVED)
    elif test.case.rule.strict_shape and dropped_significantly(earlier, later, 0, CHANGE_P):
        return Note(Status.CHANGED, facts.FewerWellFormed(Change(earlier.share, later.share)))
    return Note()


async def _since_anchor(test: CaseTest) -> tuple[Counts, Counts] | None:
    entry, tolerance = test.comparison.baseline, test.comparison.tolerance.case
    if not (test.compares and entry and entry.anchor):
        return None
    anchor, samples = entry.anchor.counts, test.sides.screen.taken
    if anchor.share - (entry.tally.accuracy or 0) < tolerance * settings.EARLIER_LOSS_SHARE:
        return None
    for size in (SETTLING_SAMPLES // 2, SETTLING_SAMPLES):
        if difference(anchor, accuracy_counts(samples)) < tolerance * settings.PRESENT_LOSS_SHARE:
            return None
        samples = await test.sides.for_remarks.take(size)
    return anchor, accuracy_counts(samples)


async def _drift(test: CaseTest) -> Note | None:
    """Head is below the baseline, and so is the control."""
    entry, control, sides = test.comparison.baseline, test.comparison.control, test.sides
    if not (entry and control and test.comparison.baseline_is_current) or sides.base_failure:
        return None
    if not (samples := sides.base_taken(Stage.CONFIRM) or sides.base_taken(Stage.SCREEN)):
        return None
    tolerance = test.comparison.tolerance.case
    before, now = rates(entry.tally, Tally.of(samples))
    head_drop = difference(*rates(entry.tally, Tally.of(sides.head_taken)))
    if min(difference(before, now), head_drop) <= tolerance + settings.EPSILON:
        return None
    if not dropped_significantly(before, now, tolerance):
        more = await sides.base(control, Stage.REMARK, max(0, SETTLING_SAMPLES - len(samples)))
        now = rates(entry.tally, Tally.of([*samples, *more]))[1]
    if not dropped_significantly(before, now, tolerance):
        return None
    return Note(Status.DRIFT, facts.ControlFellToo(Change(before.share, now.share)))


async def _check_unedited_case(test: CaseTest, stored: Tally) -> Note:
    """Nothing was edited, so any real move, up or down, is the provider's."""
    stream, tolerance = test.sides.screen, test.comparison.tolerance.case
    before, now = rates(stored, Tally.of(stream.taken))

    async def reference(_: int) -> Counts:
        return before

    if test.case.rule.compared:
        hits = count_right
        if stored.right is None:
            hits = partial(stability_hits, stored.usual, test.case)
        rose = fisher_p(*now, *before) <= settings.HINT_P
        if not (rose or await may_have_dropped(stream, hits, reference, tolerance)):
            return Note()
        now = rates(stored, Tally.of(await test.sides.for_remarks.take(SETTLING_SAMPLES)))[1]
    if not any(dropped_significantly(*way, tolerance) for way in ((before, now), (now, before))):
        return Note()
    answer = stored.usual if stored.right is None else None
    return Note(Status.DRIFT, facts.MovedUnedited(Change(before.share, now.share), answer))


def _passed_or_failed(test: CaseTest) -> Note:
    stored = test.stored
    if test.failed is Outcome.CLEARED:
        return Note(remark=Fact.PASSED_ON_RETRY)
    if test.failed is Outcome.UNDECIDED:
        return Note(remark=Fact.FAILED_BY_CHANCE)
    if test.failed is None:
        return Note(Status.IMPROVED) if stored and stored.right == 0 else Note()
    if test.case.known_failure:
        return Note()
    return Note(Status.DRIFT if stored and stored.right else Status.UNCHANGED, Fact.BASE_FAILS_TOO)
