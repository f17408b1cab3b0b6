"""`require.cases_passing`: whether enough of a suite's cases reach an accuracy."""

from collections.abc import Mapping

from gate.verdict.case_sets import CaseEntry, CaseSet
from gate.verdict.per_case.case_test import BelowFloor, CaseTest
from gate.verdict.per_case.confirm import Outcome
from gate.verdict.per_case.floors import cases_allowed_short, is_short
from gate.verdict.plan import Comparison
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import Fact, TooFewPass


def check_cases_passing(
    cases: CaseSet, tests: Mapping[Comparison, CaseTest]
) -> SuiteFinding | None:
    entries = [e for e in cases.entries if e.case.floors.cases_passing and e.case.rule.sampled]
    if not entries or not (rule := entries[0].case.floors.cases_passing):
        return None

    def outcome(entry: CaseEntry) -> Outcome:
        if entry.floor_comparison:
            outcomes = tests[entry.floor_comparison].outcomes
            return outcomes.get(BelowFloor(rule.accuracy), Outcome.CLEARED)
        short = entry.baseline is not None and is_short(entry.baseline.tally, rule.accuracy)
        return Outcome.PRE_EXISTING if short else Outcome.CLEARED

    outcomes = [outcome(entry) for entry in entries]
    old = outcomes.count(Outcome.PRE_EXISTING)
    short = old + outcomes.count(Outcome.CONFIRMED)
    allowed = cases_allowed_short(rule, len(entries))
    if short > allowed:
        fact = TooFewPass(rule, len(entries) - short, len(entries), on_base_too=old > allowed)
        status = Status.UNCHANGED if fact.on_base_too else cases.blocks_as
        return SuiteFinding(status, Cause.CASES_PASSING, fact)
    if short + outcomes.count(Outcome.UNDECIDED) > allowed:
        return SuiteFinding(Status.INCONCLUSIVE, Cause.CASES_PASSING, Fact.MAY_MISS_CASES_PASSING)
    return None
