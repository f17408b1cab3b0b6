"""The cases that an edit broke or fixed, and what a good reply to each is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log

from gate.messages import Sample
from gate.suites.types import Case
from gate.verdict.groups.slices import ACCURACY, STABILITY, score, slices_of
from gate.verdict.plan import SuitePlan
from gate.verdict.results.check import CaseResult, Cause, Status, SuiteFinding, SuiteResult
from gate.verdict.results.facts import Fact, GroupFell, OldReplyWins, Slice, SliceKind
from gate.verdict.results.side_by_side import JudgedPair
from gate.verdict.stats import settings
from gate.verdict.tally import Tally


@dataclass(eq=False)
class MovedCase:
    case: Case
    result: CaseResult
    better: tuple[int, int] = (0, 0)
    """Good samples and all samples on the better side: base if it broke, head if it was fixed."""
    worse: tuple[int, int] = (0, 0)
    blocks: bool = True
    """False for a broken case that is outside everything that blocks, such as a fallen slice."""
    part: Slice | None = None
    """The field or check that it lost, where it was already wrong on another."""

    pair: JudgedPair | None = None
    """Where a judge saw it move. Its samples are then graded against the old reply."""

    def is_good(self, sample: Sample) -> bool:
        if self.result.cause is Cause.NEVER:
            return not sample.critical and sample.answer not in self.case.floors.never
        if self.part:
            return bool(score(self.part, self.case, Tally.of([sample])))
        return sample.answer == self._usual if self._usual is not None else bool(sample.right)

    def count(self, tally: Tally | None) -> tuple[int, int]:
        """A tally does not say which failures were critical, so `never` cases start from none."""
        if tally is None or self.result.cause is Cause.NEVER:
            return 0, 0
        if self.part:
            return round((score(self.part, self.case, tally) or 0) * tally.samples), tally.samples
        good = tally.right if self._usual is None else tally.answers.get(self._usual)
        return good or 0, tally.samples

    @property
    def rates(self) -> tuple[float, float]:
        """The share of good replies on the better side, and on the worse."""
        if self.case.request.temperature == 0:
            prior, edge = settings.BLAME_PRIOR_AT_ZERO, settings.BLAME_EDGE_AT_ZERO
        else:
            prior, edge = settings.BLAME_PRIOR, settings.BLAME_EDGE
        high, low = ((good + prior) / (n + 2 * prior) for good, n in (self.better, self.worse))
        return min(high, 1 - edge), min(max(low, edge), 1 - edge)

    @property
    def gap(self) -> float:
        return self.rates[0] - self.rates[1]

    def weight(self, good: bool) -> float:
        """What one reply adds to the log odds that the case is at its better rate."""
        high, low = self.rates
        if self.case.request.temperature != 0:
            low = max(low, settings.BLAME_LEAST_WORSE * high)
        low = min(low, (1 - settings.BLAME_LEAST_GAP) * high)
        return log(high / low) if good else log((1 - high) / (1 - low))

    @property
    def _usual(self) -> str | None:
        """The answer to return to, where the loss is one of stability."""
        before = self.result.control or self.result.base
        unstable = self.result.cause is Cause.STABILITY or not self.case.grading.judges_accuracy
        return before.usual if before and unstable else None


def blocking_cases(suite: SuiteResult) -> list[CaseResult]:
    """Those that block alone and, where the suite blocks as a whole, those that fell."""
    alone = [case for case in suite.cases if case.status.blocks]
    if not any(finding.status.blocks for finding in suite.findings):
        return alone
    broken = [case for case in suite.cases if case.status is Status.BROKEN]
    return alone + (broken or [c for c in suite.cases if not c.status.blocks and _fell(c)])


def _fell(case: CaseResult) -> bool:
    before, after = case.control or case.base, case.head
    if before is None or after is None:
        return False
    if before.accuracy is None or after.accuracy is None:
        was, now = (side.answers.get(before.usual, 0) / side.samples for side in (before, after))
    else:
        was, now = before.accuracy, after.accuracy
    return was - now >= settings.BLAME_LEAST_GAP


def moved_cases(plan: SuitePlan, result: SuiteResult) -> tuple[list[MovedCase], list[MovedCase]]:
    """The broken cases, the clearest first, and the fixed ones."""
    causes = {case.cause for case in result.cases if case.status.blocks}
    causes |= {finding.cause for finding in result.findings if finding.status.blocks}
    if causes == {Cause.SIDE_BY_SIDE} and result.side_by_side:
        return _side_by_side(result.side_by_side.pairs, result.findings)
    blocking = {case.id for case in blocking_cases(result)}
    findings = [finding.remark for finding in result.findings if finding.status.blocks]
    fallen = {r.measured if isinstance(r, GroupFell) else ACCURACY for r in findings}
    broken, fixed = [], []
    for planned, found in zip(plan.graded.cases, result.cases, strict=True):
        as_it_was = Fact.SHOWN_BEFORE_EDIT in found.notes
        comparison = planned.original if as_it_was else planned.current or planned.original
        if not (comparison and comparison.control and found.head) or comparison.head.rule.replayed:
            continue
        moved = MovedCase(comparison.head, found)
        slices = fallen & {ACCURACY, STABILITY, *slices_of(moved.case, planned.tags)}
        if found.id not in blocking:
            moved.part = next((s for s in sorted(slices) if _lost_part(s, moved)), None)
        before, after = moved.count(found.control or found.base), moved.count(found.head)
        if found.id in blocking or moved.part:
            blocks = found.status.blocks or bool(slices)
            broken.append(replace(moved, better=before, worse=after, blocks=blocks))
        elif found.status is Status.IMPROVED:
            fixed.append(replace(moved, better=after, worse=before))
    return clearest_first(broken), fixed


def _side_by_side(
    pairs: Sequence[JudgedPair], findings: Sequence[SuiteFinding]
) -> tuple[list[MovedCase], list[MovedCase]]:
    fallen = {f.remark.measured for f in findings if isinstance(f.remark, OldReplyWins)}
    broken, fixed = list[MovedCase](), list[MovedCase]()
    for pair in sorted((pair for pair in pairs if pair.lead), key=lambda pair: -abs(pair.lead)):
        case, status = pair.case, Status.BROKEN if pair.lead > 0 else Status.IMPROVED
        blocks = bool(fallen & {ACCURACY, *slices_of(case, case.tags)})
        moved = MovedCase(
            case, CaseResult(case.id, "", "", status), (1, 1), (0, 1), blocks, pair=pair
        )
        (broken if pair.lead > 0 else fixed).append(moved)
    return broken, fixed


def _lost_part(measured: Slice, moved: MovedCase) -> bool:
    before, after = moved.result.control or moved.result.base, moved.result.head
    if measured.kind not in (SliceKind.FIELD, SliceKind.CHECK) or not (before and after):
        return False
    was, now = (score(measured, moved.case, side) or 0 for side in (before, after))
    return was - now > settings.FLIP


def clearest_first(cases: list[MovedCase]) -> list[MovedCase]:
    """A mistake that many cases share is more likely to have one cause than to be chance."""

    def mistake(moved: MovedCase) -> str:
        return moved.result.head.usual if moved.result.head else ""

    shared = Counter(map(mistake, cases))
    return sorted(cases, key=lambda m: (not m.result.status.blocks, -m.gap * shared[mistake(m)]))
