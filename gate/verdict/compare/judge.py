"""Judging one candidate against the suite's own settings, on the samples that both have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from operator import eq
from statistics import fmean

from gate.messages import Sample
from gate.suites.types import Case, Tolerance
from gate.verdict.compare.results import Judgement, Standing
from gate.verdict.groups.estimate import BeforeAndAfter
from gate.verdict.groups.figures import overall, slice_results
from gate.verdict.groups.slices import ACCURACY, STABILITY, group_by_slice, score
from gate.verdict.results.check import SliceResult
from gate.verdict.results.facts import Slice
from gate.verdict.stats.evidence import fisher_p
from gate.verdict.stats.paired import change_interval, loss_evidence, paired_p, repeat_interval
from gate.verdict.stats.settings import EPSILON, FLIP
from gate.verdict.tally import Tally, group_of

EARLY_ALPHA = 0.005
"""For stopping on the whole, and again for stopping on any one case."""
PARTS_ALPHA = 0.01
"""Shared by the slices or the cases, at the end."""


@dataclass(frozen=True)
class Pair:
    """One case, with equally many samples on each side."""

    case: Case
    own: Sequence[Sample]
    other: Sequence[Sample]

    @cached_property
    def sides(self) -> tuple[Tally, Tally]:
        return Tally.of(self.own), Tally.of(self.other)

    @cached_property
    def row(self) -> BeforeAndAfter:
        before, after = self.sides
        drop = (before.accuracy or 0) - (after.accuracy or 0)
        flip = (drop > FLIP + EPSILON) - (-drop > FLIP + EPSILON)
        return BeforeAndAfter(self.case, self.case.tags, (before, after), self.case.id, flip)

    def drops(self, measured: Slice) -> list[float]:
        """Independent drops: one for each sample or, for stability, for each two samples."""
        sides = self.own, self.other
        if measured == STABILITY:
            acceptable = self.case.grading.acceptable
            answers = ([group_of(sample.answer, acceptable) for sample in side] for side in sides)
            before, after = (list(map(eq, side[::2], side[1::2])) for side in answers)
        else:
            before, after = ([s.right for s in side if s.right is not None] for side in sides)
        return [old - new for old, new in zip(before, after, strict=False)]


@dataclass(frozen=True)
class _Loss:
    """One that may be beyond its tolerance."""

    what: Slice | str
    before: float
    after: float
    established: bool


def judge(pairs: Sequence[Pair], tolerance: Tolerance, *, pooled: bool) -> Judgement:
    """The verdict once all the samples are in."""
    figures = _figures(pairs, pooled)
    parts = _slices(pairs, tolerance) if pooled else ()
    losses = [*_whole(pairs, figures, tolerance, pooled), *parts, *_cases(pairs, pooled)]
    if losses:
        loss = min(losses, key=lambda loss: not loss.established)
        return _with_loss(figures, loss)
    whole = figures.overall
    measured = whole and (whole.change or whole.stability is not None)
    return replace(figures, standing=Standing.NO_WORSE) if measured else figures


def clearly_worse(pairs: Sequence[Pair], tolerance: Tolerance, *, pooled: bool) -> Judgement | None:
    """A verdict before the end, if there is one. It may be asked for any number of times."""
    graded = [(pair, drops) for pair in pairs if (drops := pair.drops(ACCURACY))]
    # Repeats say nothing more about the luck of which cases a pooled suite holds.
    # Otherwise every case gives as many drops as the others, so that each counts the same.
    count = 1 if pooled else min((len(drops) for _, drops in graded), default=1)
    evenly = [drop for _, drops in graded for drop in drops[:count]]
    if _beyond(evenly, tolerance.suite, EARLY_ALPHA):
        figures = _figures(pairs, pooled)
        assert figures.change
        loss = _Loss(ACCURACY, figures.change.before, figures.change.after, True)
        return replace(_with_loss(figures, loss), stopped_early=True)
    for pair, drops in () if pooled else graded:
        if _beyond(drops, pair.case.tolerance.case, EARLY_ALPHA / len(graded)):
            before, after = pair.sides[0].accuracy, pair.sides[1].accuracy
            loss = _Loss(pair.case.id, before or 0, after or 0, True)
            return replace(_with_loss(_figures(pairs, pooled), loss), stopped_early=True)
    return None


def _beyond(drops: Sequence[float], tolerance: float, alpha: float) -> bool:
    return loss_evidence(drops, tolerance) >= -log(alpha)


def _with_loss(figures: Judgement, loss: _Loss) -> Judgement:
    standing = Standing.WORSE if loss.established else Standing.UNDECIDED
    return replace(figures, standing=standing, reason=loss.what, fall=(loss.before, loss.after))


def _figures(pairs: Sequence[Pair], pooled: bool) -> Judgement:
    rows = [pair.row for pair in pairs]
    whole = overall(rows, False, {})
    if whole.change:
        change = replace(whole.change, interval=_interval(ACCURACY, pairs, pooled))
        whole = replace(whole, change=change)
    slices = slice_results(rows, Tolerance(), False, {})
    worst: SliceResult | None = min(slices, key=_worst_first, default=None)
    return Judgement(Standing.UNDECIDED, whole, worst, samples=sum(len(p.other) for p in pairs))


def _worst_first(found: SliceResult) -> tuple[bool, float, float]:
    """A slice that really fell comes before a small one that chance moved further."""
    gain = found.change.after - found.change.before
    return not (found.moved and gain < 0), round(gain, 9), found.change.after


def _interval(measured: Slice, pairs: Sequence[Pair], pooled: bool) -> tuple[float, float]:
    if pooled:
        return change_interval(_case_drops(measured, pairs))
    found = [(drops, pair.case.rule.sampled) for pair in pairs if (drops := pair.drops(measured))]
    return repeat_interval(found)


def _case_drops(measured: Slice, pairs: Sequence[Pair]) -> list[float]:
    scores = ([score(measured, p.case, tally) for tally in p.sides] for p in pairs)
    return [before - after for before, after in scores if before is not None and after is not None]


def _whole(
    pairs: Sequence[Pair], figures: Judgement, tolerance: Tolerance, pooled: bool
) -> Iterator[_Loss]:
    whole, change = figures.overall, figures.change
    if change and change.interval and change.interval[0] < -tolerance.suite - EPSILON:
        far = change.before - change.after > tolerance.suite + EPSILON
        yield _Loss(ACCURACY, change.before, change.after, far and change.interval[1] < 0)
    # A model that was always wrong and is now sometimes right is less stable, and not worse.
    gained = change and change.interval and change.interval[0] > 0
    if whole and whole.stability_before is not None and whole.stability is not None and not gained:
        low, high = _interval(STABILITY, pairs, pooled)
        far = whole.stability_before - whole.stability > tolerance.stability + EPSILON
        if far or (not change and low < -tolerance.stability):
            yield _Loss(STABILITY, whole.stability_before, whole.stability, far and high < 0)


def _slices(pairs: Sequence[Pair], tolerance: Tolerance) -> Iterator[_Loss]:
    slices = group_by_slice([(pair.case, pair.case.tags) for pair in pairs])
    for found in slice_results([pair.row for pair in pairs], tolerance, False, {}):
        before, after = found.change.before, found.change.after
        if found.moved and before - after > tolerance.slice + EPSILON:
            p = paired_p(_case_drops(found.slice, [pairs[at] for at in slices[found.slice]]))
            yield _Loss(found.slice, before, after, p <= PARTS_ALPHA / len(slices))


def _cases(pairs: Sequence[Pair], pooled: bool) -> Iterator[_Loss]:
    """The cases that matter one by one, the largest drop first."""
    alone = [p for p in pairs if not pooled or p.case.has_own_tolerance or not p.case.rule.sampled]
    for pair in sorted(alone, key=lambda pair: -fmean(pair.drops(ACCURACY) or [0])):
        case, size, own, other = (
            pair.case,
            len(pair.own),
            pair.sides[0].right,
            pair.sides[1].right,
        )
        if own is None or other is None:
            continue
        if not case.rule.sampled:
            if case.rule.passes(own, size) and not case.rule.passes(other, size):
                yield _Loss(case.id, own / size, other / size, not case.known_failure)
        elif (own - other) / size > case.tolerance.case + EPSILON:
            real = fisher_p(own, size, other, size) <= PARTS_ALPHA / len(alone)
            yield _Loss(case.id, own / size, other / size, real)
