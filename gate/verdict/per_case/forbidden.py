"""`require.never` and critical checks: one reply blocks, unless the base gives such replies too."""

import contextlib
from collections.abc import Iterable

from gate.messages import Sample
from gate.suites.types import Case
from gate.verdict.case_samples import CaseSamples
from gate.verdict.per_case.confirm import RuleDrop
from gate.verdict.results.facts import ForbiddenReply
from gate.verdict.sampling import BaseCannotRun, Stage
from gate.verdict.stats.evidence import fisher_p
from gate.verdict.stats.settings import (
    CLEARLY_NEW_P,
    EPSILON,
    PAIRS_A_LOOK,
    RULE_SEARCH_RUNS,
    RULE_TOLERANCE,
    looks,
)
from gate.verdict.tally import Tally


def broken_rules(case: Case, samples: Iterable[Sample]) -> dict[str, ForbiddenReply]:
    """The first reply that broke each rule, by the forbidden answer or the check's name."""
    critical = [check.name for check in case.grading.checks if check.critical]
    found: dict[str, ForbiddenReply] = {}
    for sample in samples:
        if sample.answer in case.floors.never:
            found.setdefault(sample.answer, ForbiddenReply(sample.answer))
        for name in sample.failures:
            if sample.critical and name in critical and not case.known_failure:
                found.setdefault(name, ForbiddenReply(None, sample.detail))
    return found


class ForbiddenReplies:
    def __init__(self, test: CaseSamples) -> None:
        self.new: ForbiddenReply | None = None
        """A reply that the base was not seen to give."""
        self.already_there: dict[str, ForbiddenReply] = {}
        self._test = test

    async def screen(self) -> list[RuleDrop]:
        """Sample until a new one shows. Returns the old ones that may now be more common."""
        case, sides = self._test.case, self._test.sides
        if case.floors.never or (case.grading.has_critical and not case.known_failure):
            for size in looks(PAIRS_A_LOOK, case.runs):
                await sides.screen.take(size)
                await self.compare_with_base()
                if self.new:
                    return []
        if (
            not self.already_there
            or self._same_request
            or not (base := await self._base(case.runs))
        ):
            return []
        head = Tally.of(sides.screen.taken)
        return [
            drop
            for drop in (RuleDrop(RULE_TOLERANCE, rule) for rule in self.already_there)
            if drop.hits(base) / base.samples - drop.hits(head) / head.samples
            > drop.tolerance + EPSILON
        ]

    async def compare_with_base(self) -> None:
        """Sort out every rule that head's samples have broken so far."""
        for rule, reply in broken_rules(self._test.case, self._test.sides.head_taken).items():
            if self.new or rule in self.already_there:
                continue
            if await self._base_breaks(rule):
                self.already_there[rule] = reply
            else:
                self.new = reply

    @property
    def _same_request(self) -> bool:
        """Then head's replies are the base's own."""
        comparison, before = self._test.comparison, self._test.comparison.base_case
        sent = comparison.head.request.fingerprint
        return comparison.is_unedited or (before is not None and before.request.fingerprint == sent)

    async def _base_breaks(self, rule: str) -> bool:
        """The rarer it is in head, the longer the control is searched for it."""
        test = self._test
        if self._same_request or (test.stored and test.stored.times(rule)):
            return True
        head = Tally.of(test.sides.head_taken)
        for size in looks(PAIRS_A_LOOK, RULE_SEARCH_RUNS * test.case.runs):
            if (base := await self._base(size)) is None:
                break
            if base.times(rule):
                return True
            if fisher_p(head.times(rule), head.samples, 0, size) <= CLEARLY_NEW_P:
                break
        return False

    async def _base(self, size: int) -> Tally | None:
        test, control = self._test, self._test.comparison.control
        with contextlib.suppress(BaseCannotRun):
            if control and not control.rule.replayed:
                return Tally.of(await test.sides.base(control, Stage.SCREEN, size))
        return test.stored
