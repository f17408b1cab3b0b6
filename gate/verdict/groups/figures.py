"""The figures for a whole suite and its slices, which every report leads with."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from gate.suites.types import Case, Tolerance
from gate.verdict.groups.estimate import BeforeAndAfter, Estimate
from gate.verdict.groups.rule import Fall, Rule
from gate.verdict.groups.slices import ACCURACY, STABILITY, group_by_slice, of_answers, score
from gate.verdict.results.check import MeanScore, Movement, Overall, SliceResult
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.stats.settings import CHANGE_P, EPSILON, FLIP, SHOWN_MOVE
from gate.verdict.tally import Tally

Estimates = Mapping[Slice, Estimate]


def members(rows: Sequence[BeforeAndAfter]) -> dict[Slice, list[BeforeAndAfter]]:
    """The rows of each slice."""
    slices = group_by_slice([(row.case, row.tags) for row in rows])
    return {name: [rows[at] for at in positions] for name, positions in slices.items()}


def any_fell(rows: Sequence[BeforeAndAfter], rule: Rule) -> bool:
    """Whether the whole or a slice of these pooled cases did."""
    slices = {name: Estimate.of(name, found) for name, found in members(rows).items()}
    wholes = {name: Estimate.of(name, rows) for name in (ACCURACY, STABILITY)}
    rule = replace(rule, slices=slices)
    return any(rule.judge(*group) is Fall.FELL for group in (wholes | slices).items())


def overall(rows: Sequence[BeforeAndAfter], chosen: bool, tested: Estimates) -> Overall:
    """`tested` has the estimates that a policy made itself, for the groups that it tested."""
    stability = tested.get(STABILITY) or Estimate.of(STABILITY, rows, chosen)
    graded = [row for row in rows if row.case.grading.judges_accuracy]
    change = _movement(ACCURACY, Estimate.of(ACCURACY, graded, chosen), rows)
    before, after = stability.change if stability.scores else (None, None)
    scores = tuple(_mean_score(name, rows) for name in score_names(rows))
    cases = len({row.sent for row in rows})
    return Overall(cases, change.after if change else None, change, before, after, scores)


def overall_without_a_base(cases: Sequence[tuple[Case, Tally]]) -> Overall:
    whole = overall([BeforeAndAfter(case, (), (tally, tally)) for case, tally in cases], True, {})
    scores = tuple(found._replace(before=None) for found in whole.scores)
    return Overall(whole.cases, whole.accuracy, stability=whole.stability, scores=scores)


def score_names(rows: Sequence[BeforeAndAfter]) -> list[str]:
    return sorted({name for row in rows if row.sides for name in row.sides[1].scores})


def score_estimate(name: str, rows: Sequence[BeforeAndAfter]) -> Estimate:
    """Of the mean score that a judge or an embedding gave."""
    return Estimate.of(Slice(SliceKind.SCORE, name), (row for row in rows if row.sides))


def slice_results(
    rows: Sequence[BeforeAndAfter], tolerance: Tolerance, chosen: bool, tested: Estimates
) -> tuple[SliceResult, ...]:
    """Worst first."""
    slices = members(rows)
    estimates = {s: tested.get(s) or Estimate.of(s, found, chosen) for s, found in slices.items()}
    rule, results = Rule(tolerance, estimates), []
    moved = [name for name, estimate in estimates.items() if _moved(name, estimate, rule)]
    shown = set(moved) - explained({name: slices[name] for name in moved}, tolerance.slice)
    for name, found in slices.items():
        if change := _movement(name, estimates[name], found):
            answer = _now_answered(found) if of_answers(name) and estimates[name].drop > 0 else None
            results.append(SliceResult(name, change, name in shown, answer))
    return tuple(sorted(results, key=lambda r: (r.change.after - r.change.before, r.slice)))


def explained(slices: Mapping[Slice, Sequence[BeforeAndAfter]], tolerance: float) -> set[Slice]:
    """The labels and tags that are low only through cases of another, which fell further."""
    drops = {s: Estimate.of(s, rows).drop for s, rows in slices.items() if of_answers(s)}

    def worst_first(name: Slice) -> tuple[float, int, Slice]:
        return -round(drops[name], 9), -len(slices[name]), name

    seen: set[tuple[str, str]] = set()
    found = set()
    for name in sorted((s for s in drops if drops[s] > 0), key=worst_first):
        others = [row for row in slices[name] if row.sent not in seen]
        if Estimate.of(name, others).exceeds(min(tolerance, drops[name]) / 2):
            seen.update(row.sent for row in slices[name])
        else:
            found.add(name)
    return found


def _moved(measured: Slice, estimate: Estimate, rule: Rule) -> bool:
    """Whether it is worth a reader's time. A few chosen cases have few samples in an estimate."""
    either_way = estimate.either_way
    if either_way.drop < SHOWN_MOVE - EPSILON:
        return False
    if estimate.chosen:
        return either_way.p <= CHANGE_P / len(rule.slices)
    return rule.stands_out(either_way) or rule.judge(measured, estimate) is not Fall.FINE


def _movement(measured: Slice, found: Estimate, rows: Sequence[BeforeAndAfter]) -> Movement | None:
    if not found.scores:
        return None
    net: Counter[tuple[str, str]] = Counter()
    for row in rows:
        net[row.sent] += row.flip
    flips = list[float](net.values())
    if not of_answers(measured):
        flips = [drop for drop in found.drops if abs(drop) > FLIP + EPSILON]
    fixed, broken = sum(flip < 0 for flip in flips), sum(flip > 0 for flip in flips)
    return Movement(len(found.scores), *found.change, found.interval, fixed, broken)


def _mean_score(name: str, rows: Sequence[BeforeAndAfter]) -> MeanScore:
    """A baseline from an earlier release has no scores."""
    estimate = score_estimate(name, rows)
    if any(scored.samples for scored in estimate.scores):
        return MeanScore(name, *estimate.change)
    measured = Slice(SliceKind.SCORE, name)
    scores = (score(measured, row.case, row.sides[1]) for row in rows if row.sides)
    return MeanScore(name, None, fmean(value for value in scores if value is not None))


def _now_answered(rows: Sequence[BeforeAndAfter]) -> str | None:
    gained: defaultdict[str, float] = defaultdict(float)
    for row in rows:
        for tally, sign in zip(row.sides or (), (-1, 1), strict=False):
            for answer in tally.answers.keys() - {*row.case.grading.acceptable, "pass", "fail"}:
                gained[answer] += sign * tally.answers[answer] / tally.samples
    most = max(sorted(gained), key=gained.__getitem__, default=None)
    return most if most and gained[most] > 0 else None
