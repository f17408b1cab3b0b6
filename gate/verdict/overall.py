"""The figures for a whole suite and its slices, which every report leads with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gate.suites.types import Case
from gate.verdict.groups.slices import ACCURACY, STABILITY, doubt_level, group_by_slice, score
from gate.verdict.results.check import Movement, Overall, SliceResult
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.stats.paired import change_interval, paired_p
from gate.verdict.stats.settings import COLLAPSE, DOUBT_P, EPSILON, FLIP, SHOWN_MOVE
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class BeforeAndAfter:
    case: Case
    tags: Sequence[str]
    before: Tally
    after: Tally
    flip: int = 0
    """1 for a case that the change broke, and -1 for one that it fixed."""


def overall(rows: Sequence[BeforeAndAfter]) -> Overall:
    stability = _scores(STABILITY, rows)
    change = _movement(ACCURACY, rows)
    return Overall(
        cases=len(rows),
        accuracy=change.after if change else None,
        change=change,
        stability_before=fmean(before for _, before, _ in stability) if stability else None,
        stability=fmean(after for _, _, after in stability) if stability else None,
    )


def overall_without_a_base(cases: Sequence[tuple[Case, Tally]]) -> Overall:
    def mean(measured: Slice) -> float | None:
        scores = [value for case in cases if (value := score(measured, *case)) is not None]
        return fmean(scores) if scores else None

    return Overall(len(cases), mean(ACCURACY), stability=mean(STABILITY))


def slice_results(rows: Sequence[BeforeAndAfter]) -> tuple[SliceResult, ...]:
    results, slices = [], group_by_slice([(row.case, row.tags) for row in rows])
    level = doubt_level(len(slices))
    for measured, positions in slices.items():
        members = [rows[position] for position in positions]
        if change := _movement(measured, members):
            drops = [before - after for _, before, after in _scores(measured, members)]
            far = abs(change.after - change.before) >= SHOWN_MOVE - EPSILON
            p = paired_p(drops) if far else 0.5
            moved = min(p, 1 - p) <= (DOUBT_P if abs(fmean(drops)) >= COLLAPSE else level)
            of_answers = measured.kind in (SliceKind.LABEL, SliceKind.TAG)
            answer = _now_answered(members) if of_answers and sum(drops) > 0 else None
            results.append(SliceResult(measured, change, moved, answer))
    return tuple(sorted(results, key=lambda r: (r.change.after - r.change.before, r.slice)))


def _scores(
    measured: Slice, rows: Sequence[BeforeAndAfter]
) -> list[tuple[BeforeAndAfter, float, float]]:
    return [
        (row, before, after)
        for row in rows
        if (before := score(measured, row.case, row.before)) is not None
        and (after := score(measured, row.case, row.after)) is not None
    ]


def _movement(measured: Slice, rows: Sequence[BeforeAndAfter]) -> Movement | None:
    if not (scores := _scores(measured, rows)):
        return None
    drops = [before - after for _, before, after in scores]
    flips: list[float] = [row.flip for row, _, _ in scores]
    if measured.kind in (SliceKind.FIELD, SliceKind.CHECK):
        flips = [drop for drop in drops if abs(drop) > FLIP + EPSILON]
    return Movement(
        cases=len(scores),
        before=fmean(before for _, before, _ in scores),
        after=fmean(after for _, _, after in scores),
        interval=change_interval(drops),
        fixed=sum(drop < 0 for drop in flips),
        broken=sum(drop > 0 for drop in flips),
    )


def _now_answered(rows: Sequence[BeforeAndAfter]) -> str | None:
    gained: defaultdict[str, float] = defaultdict(float)
    for row in rows:
        for tally, sign in ((row.after, 1), (row.before, -1)):
            for answer in tally.answers.keys() - {*row.case.grading.acceptable, "pass", "fail"}:
                gained[answer] += sign * tally.answers[answer] / tally.samples
    most = max(sorted(gained), key=gained.__getitem__, default=None)
    return most if most and gained[most] > 0 else None
