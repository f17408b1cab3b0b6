"""The cases that the rules about a whole suite are applied to."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.suites.types import Case
from gate.verdict.baseline.file import BaselineEntry
from gate.verdict.groups.estimate import BeforeAndAfter
from gate.verdict.plan import CasePlan, Comparison, SuitePlan
from gate.verdict.results.check import Status


@dataclass(frozen=True)
class CaseEntry:
    case: Case
    comparison: Comparison | None
    """What is compared with the base. None where the case did not run."""
    floor_comparison: Comparison | None
    """What is held to the floors."""
    baseline: BaselineEntry | None
    tags: Sequence[str]


@dataclass(frozen=True)
class CaseSet:
    """The suite as one of the two commits defines it."""

    entries: Sequence[CaseEntry]
    blocks_as: Status


def case_sets(plan: SuitePlan) -> list[CaseSet]:
    """Head's cases; and the base's too, where editing or adding cases could hide a loss."""
    plan = plan.graded
    head = [CaseEntry(c.head, c.current, c.current, c.entry, c.tags) for c in plan.cases if c.head]
    found = [CaseSet(head, Status.REGRESSED)]
    if plan.base and any(case.original or not (case.base and case.head) for case in plan.cases):
        base = [_as_base_has_it(case, case.base) for case in plan.cases if case.base]
        found.append(CaseSet(base, Status.WEAKENED))
    return found


def unreached(plan: SuitePlan) -> list[tuple[BeforeAndAfter, BaselineEntry | None]]:
    """The base's cases that the change does not reach. They count, with no drop."""
    rows = []
    for planned in plan.cases:
        case = planned.base or (planned.head if planned.entry else None)
        if case and not (planned.is_reached or case.side_by_side_only):
            entry = planned.entry if planned.entry and planned.entry.is_comparable(case) else None
            if entry or case.rule.compared:
                sides = (entry.tally, entry.tally) if entry else None
                rows.append((BeforeAndAfter(case, case.tags, sides), entry))
    return rows


def _as_base_has_it(plan: CasePlan, case: Case) -> CaseEntry:
    original, control = plan.original, plan.current.control if plan.current else None
    own = plan.current if control and control.fingerprint == case.fingerprint else None
    compared = original if original and not original.floors_only else own
    return CaseEntry(case, compared, original or own, plan.entry, plan.tags)
