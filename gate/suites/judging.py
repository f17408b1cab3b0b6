"""How often a judge is asked about one reply. Any single judgement may be a mistake."""

from gate.suites.grading_rules import Check
from gate.suites.types import Case

UPHOLDING_LEAD = 5
"""A failure that could block alone stands once failing judgements lead by this many. It falls once
passing ones lead by one. A judge that errs 1 time in 20 upholds 1 of its mistakes in 130,000."""
MOST_JUDGEMENTS = 11
"""Then the majority decides."""


def blocks_alone(case: Case, check: Check) -> bool:
    """Whether one or two samples that a model fails on this check can block, with no confirming."""
    decisive = check.critical or not case.rule.sampled
    return bool(check.graders) and decisive and not case.known_failure


def screen_shares_judgements(case: Case) -> bool:
    """Whether a check's screen may judge equal replies once. Nothing else may."""
    return not any(blocks_alone(case, check) for check in case.grading.checks)
