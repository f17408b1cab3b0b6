"""The list of policies, and which cases each takes."""

from dataclasses import replace

from gate.verdict.net_loss.policy import net_loss
from gate.verdict.per_case.policy import any_case
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import Policy
from gate.verdict.side_by_side.policy import side_by_side


def _pooled(plan: SuitePlan, comparison: Comparison) -> Comparison | None:
    return comparison if plan.is_pooled(comparison) else None


def _alone(plan: SuitePlan, comparison: Comparison) -> Comparison | None:
    """A pooled case still has its floors."""
    if not plan.is_pooled(comparison):
        return None if comparison.head.side_by_side_only else comparison
    return replace(comparison, floors_only=True) if comparison.head.has_rules else None


def _paired(plan: SuitePlan, comparison: Comparison) -> Comparison | None:
    return comparison if comparison in plan.side_by_side else None


POLICIES = (Policy(_pooled, net_loss), Policy(_alone, any_case), Policy(_paired, side_by_side))
"""They run in this order, so that a forbidden reply is seen whichever policy drew it. The first
that takes any case of a suite also judges the suite as a whole."""
