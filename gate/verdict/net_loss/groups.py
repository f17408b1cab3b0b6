"""What is tested: the suite's accuracy, its stability and each slice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gate.verdict.case_sets import case_sets, unreached
from gate.verdict.groups.estimate import BeforeAndAfter, Estimate
from gate.verdict.groups.slices import ACCURACY, STABILITY, group_by_slice, score
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.plan import SuitePlan
from gate.verdict.results.check import Status
from gate.verdict.results.facts import Slice
from gate.verdict.tally import Sides

Counted = Callable[[PooledCase], Sides | None]
"""Which samples of a case an estimate counts."""


@dataclass(frozen=True, eq=False)
class Group:
    measured: Slice
    cases: Sequence[PooledCase]
    unreached: Sequence[BeforeAndAfter]
    blocks_as: Status

    @property
    def is_edited(self) -> bool:
        return any(case.compares for case in self.cases)

    def rows(self, counted: Counted) -> list[BeforeAndAfter]:
        """Where only some of its cases have a score, so many of the unreached ones count."""
        rows = [
            BeforeAndAfter(case.case, (), sides, case.comparison.old_request)
            for case in self.cases
            if (sides := counted(case))
        ]
        if not self.unreached:
            return rows
        scored = sum(score(self.measured, r.case, r.sides[1]) is not None for r in rows if r.sides)
        share = scored / max(len(self.cases), 1)
        return [*rows, *self.unreached[: round(len(self.unreached) * share)]]

    def estimate(self, counted: Counted) -> Estimate:
        return Estimate.of(self.measured, self.rows(counted))


def families(plan: SuitePlan, cases: Sequence[PooledCase], others: bool) -> Iterator[list[Group]]:
    """The groups of head's cases, and those of the base's where these differ.

    With `others`, the cases that the change does not reach count too.
    """
    by_comparison = {case.comparison: case for case in cases}
    suite = plan.base or plan.head
    quiet = [row for row, _ in unreached(plan) if others and suite.pools(row.case)]
    tested = []
    for whole in case_sets(plan):
        ran = [
            (by_comparison[entry.comparison], entry.tags)
            for entry in whole.entries
            if entry.comparison in by_comparison
        ]
        if ran and ran not in tested:
            tested.append(ran)
            yield list(_groups(ran, quiet, whole.blocks_as))


def _groups(
    ran: Sequence[tuple[PooledCase, Sequence[str]]], quiet: Sequence[BeforeAndAfter], status: Status
) -> Iterator[Group]:
    tagged = [*((case.case, tags) for case, tags in ran), *((r.case, r.tags) for r in quiet)]
    graded = [at for at, (case, _) in enumerate(tagged) if case.grading.judges_accuracy]
    wholes = {ACCURACY: graded, STABILITY: list(range(len(tagged)))}
    for measured, positions in (wholes | group_by_slice(tagged)).items():
        cases = dict.fromkeys(ran[at][0] for at in positions if at < len(ran))
        unmoved = [quiet[at - len(ran)] for at in positions if at >= len(ran)]
        yield Group(measured, list(cases), unmoved, status)
