"""Judging one candidate by the rule of `check`. Only fresh pairs make it worse or better."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log
from statistics import fmean

from gate.errors import MeasureError
from gate.suites.types import Case, Tolerance
from gate.verdict.budget import share_among_suspects
from gate.verdict.compare.pairs import Pair, confirm, distinct
from gate.verdict.compare.results import Doubt, Judgement, Standing
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.figures import overall, score_estimate, score_names, slice_results
from gate.verdict.groups.rule import Fall, Rule, fell
from gate.verdict.groups.slices import ACCURACY, STABILITY, group_by_slice
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.sampling import is_no_reply
from gate.verdict.stats.paired import loss_evidence
from gate.verdict.stats.settings import DOUBT_P, EPSILON, NEAR_ZERO, SHOWN_MOVE

FALSE_ALARMS, EARLY_SHARE = 0.01, 0.2
"""For one candidate over all suites, and the share of that which confirms an early stop."""
EARLY_ALPHA = 0.005
"""For trying an early stop on the whole, and again on any one case."""


@dataclass(frozen=True)
class Terms:
    tolerance: Tolerance
    pooled: bool
    among: int = 1
    """How many suites share the luck of which cases they hold: the pooled ones, if this is one."""
    alpha: float = FALSE_ALARMS

    def is_alone(self, case: Case) -> bool:
        return not self.pooled or case.has_own_tolerance or not case.rule.sampled


@dataclass(frozen=True)
class Loss:
    """Of a group, or of the case with this id. It is beyond its tolerance, or may be."""

    what: Slice | str
    change: tuple[float, float]
    to_confirm: Sequence[Pair] = ()
    """Its cases, if it fell. Otherwise it is only in doubt."""
    least: float = 0
    """What fresh pairs must exceed: the tolerance for chosen cases, whose luck is all in their
    replies. Among many, repeating just the cases that moved understates a loss."""


async def judge(pairs: Sequence[Pair], terms: Terms) -> Judgement:
    """The verdict once all the samples are in."""
    found = _figures(pairs, terms)
    rows, chosen, tolerance = [pair.row for pair in pairs], not terms.pooled, terms.tolerance
    whole, blind = Estimate.of(ACCURACY, rows, chosen), _is_blind(pairs, found)
    rose = Rule(tolerance, suites=terms.among).judge(ACCURACY, whole.reversed()) is Fall.FELL
    losses = [*_groups(pairs, terms), *_cases(pairs, terms)]
    # A model that was always wrong and is now sometimes right is less stable, and not worse.
    fallen = [x for x in losses if x.to_confirm and not (x.what == STABILITY and (rose or blind))]
    if fallen:
        return await _confirm(found, fallen, terms.alpha * (1 - EARLY_SHARE))
    if blind:
        return replace(found, doubt=Doubt.BLIND)
    if losses:
        doubt = Doubt.REAL_BUT_NOT_WORSE if losses[0].to_confirm else None
        return replace(found, reason=losses[0].what, fall=losses[0].change, doubt=doubt)
    for name in score_names(rows):
        if fell(scores := score_estimate(name, rows), SHOWN_MOVE, DOUBT_P):
            what, doubt = Slice(SliceKind.SCORE, name), Doubt.REAL_BUT_NOT_WORSE
            return replace(found, reason=what, fall=scores.change, doubt=doubt)
    try:
        if rose and await confirm(ACCURACY, pairs, tolerance.suite * chosen, terms.alpha, sign=-1):
            return replace(found, standing=Standing.BETTER, reason=ACCURACY, fall=whole.change)
    except MeasureError as error:
        return replace(found, errors=(str(error),))
    # Over a handful of chosen cases, what one case may lose is more than the mean's tolerance.
    one = max(pair.case.tolerance.case for pair in pairs) / len(distinct(pairs)) if chosen else 0
    measured, most = ACCURACY, max(tolerance.suite, one)
    if not whole.scores:
        measured, most, whole = STABILITY, tolerance.stability, Estimate.of(STABILITY, rows, chosen)
    if whole.scores and whole.interval and whole.interval[0] >= -most - EPSILON:
        return replace(found, standing=Standing.NO_WORSE, within=most)
    return replace(found, reason=measured, fall=whole.change) if whole.scores else found


async def stop_early(pairs: Sequence[Pair], terms: Terms) -> Judgement | None:
    """None until a loss is plain. It may then be tried once, because confirming spends luck."""
    graded = [(pair, drops) for pair in distinct(pairs) if (drops := pair.drops)]
    # Repeats say nothing more about the luck of which cases a pooled suite holds.
    # Otherwise every case gives as many drops as the others, so that each counts the same.
    count = 1 if terms.pooled else min((len(drops) for _, drops in graded), default=1)
    evenly = [drop for _, drops in graded for drop in drops[:count]]
    tests: dict[Slice | str, float] = {ACCURACY: loss_evidence(evenly, terms.tolerance.suite)}
    for pair, drops in () if terms.pooled else graded:
        tests[pair.case.id] = loss_evidence(drops, pair.case.tolerance.case) - log(len(graded))
    plain = {what for what, evidence in tests.items() if evidence >= -log(EARLY_ALPHA)}
    losses = [*_groups(pairs, terms), *_cases(pairs, terms)] if plain else []
    if not (fallen := [loss for loss in losses if loss.to_confirm and loss.what in plain]):
        return None
    found = await _confirm(_figures(pairs, terms), fallen, terms.alpha * EARLY_SHARE)
    return replace(found, stopped_early=True)


async def _confirm(figures: Judgement, fallen: Sequence[Loss], alpha: float) -> Judgement:
    alphas = share_among_suspects(alpha, [x.what not in (ACCURACY, STABILITY) for x in fallen])
    found = replace(figures, reason=fallen[0].what, fall=fallen[0].change, doubt=Doubt.UNCONFIRMED)
    for loss, share in zip(fallen, alphas, strict=True):
        measured = ACCURACY if isinstance(loss.what, str) else loss.what
        try:
            if await confirm(measured, loss.to_confirm, loss.least, share):
                return replace(figures, standing=Standing.WORSE, reason=loss.what, fall=loss.change)
        except MeasureError as error:
            return replace(found, errors=(str(error),))
    return found


def _figures(pairs: Sequence[Pair], terms: Terms) -> Judgement:
    rows, chosen = [pair.row for pair in pairs], not terms.pooled
    slices = slice_results(rows, terms.tolerance, chosen, {})
    # A slice that really fell comes before a small one that chance moved further.
    lower = (s for s in slices if s.moved and s.change.after < s.change.before)
    worst, samples = next(lower, slices[0] if slices else None), [p.other for p in distinct(pairs)]
    whole = overall(rows, chosen, {})
    return Judgement(Standing.UNDECIDED, whole, worst, samples=sum(map(len, samples)))


def _groups(pairs: Sequence[Pair], terms: Terms) -> Iterator[Loss]:
    """What the rule finds in the cases that are judged together, then what the figures show."""
    counted = [p for p in pairs if p.case.rule.sampled and terms.is_alone(p.case) != terms.pooled]
    for cases in (counted, pairs) if len(counted) < len(pairs) else (counted,):
        slices = group_by_slice([(pair.case, pair.case.tags) for pair in cases])
        groups = {ACCURACY: cases, STABILITY: cases}
        groups |= {name: [cases[at] for at in positions] for name, positions in slices.items()}
        found = {s: Estimate.of(s, (p.row for p in groups[s]), not terms.pooled) for s in groups}
        rule = Rule(terms.tolerance, {name: found[name] for name in slices}, terms.among)
        for name in ACCURACY, STABILITY, *sorted(slices, key=lambda s: -found[s].drop):
            if (estimate := found[name]).exceeds(rule.allowed(name)):
                # Chosen cases are judged one by one, so no slice or single case counts again.
                spread = name == ACCURACY and estimate.without_worst > rule.allowed(name) + EPSILON
                tested = cases is counted and (terms.pooled or spread or name == STABILITY)
                real = tested and rule.judge(name, estimate) is Fall.FELL
                least = 0 if terms.pooled else rule.allowed(name)
                yield Loss(name, estimate.change, groups[name] if real else (), least)


def _cases(pairs: Sequence[Pair], terms: Terms) -> Iterator[Loss]:
    """The cases that matter one by one, the largest drop first."""
    alone = [pair for pair in pairs if terms.is_alone(pair.case) and pair.drops]
    for pair in sorted(alone, key=lambda pair: -fmean(pair.drops)):
        case, found = pair.case, Estimate.of(ACCURACY, [pair.row])
        if case.rule.sampled and found.exceeds(case.tolerance.case):
            yield Loss(case.id, found.change, [pair], case.tolerance.case)
        elif not case.rule.sampled and found.change.before > found.change.after == 0:
            yield Loss(case.id, found.change, () if case.known_failure else [pair], Tolerance.case)


def _is_blind(pairs: Sequence[Pair], figures: Judgement) -> bool:
    """Whether hardly anything was right, or one side hardly ever replied."""
    sides = [s for p in pairs for s in p.own], [s for p in pairs for s in p.other]
    silent = any(fmean(map(is_no_reply, side)) >= 1 - NEAR_ZERO / 2 for side in sides)
    change = figures.change
    return silent or bool(change and change.before <= NEAR_ZERO / 2 and change.after <= NEAR_ZERO)
