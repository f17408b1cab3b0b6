"""What a policy is: the rule that decides when a change blocks, and the evidence it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from gate.verdict.budget import Budget
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.results.check import Cause, Example, Status, SuiteFinding
from gate.verdict.results.facts import Remark
from gate.verdict.sampling import SampleSource
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class CaseEvidence:
    """The fields mean what those of CaseResult do. A loss is always REGRESSED here."""

    status: Status
    cause: Cause | None = None
    base: Tally | None = None
    head: Tally | None = None
    control: Tally | None = None
    examples: tuple[Example, ...] = ()
    notes: tuple[Remark, ...] = ()
    error: str | None = None
    """What stopped its calls, unless the call limit did after a first look."""


@dataclass(frozen=True)
class SuiteEvidence:
    cases: Mapping[Comparison, CaseEvidence]
    findings: tuple[SuiteFinding, ...] = ()
    warnings: tuple[Remark, ...] = ()
    notices: tuple[Remark, ...] = ()
    detectable_drop: float | None = None


class Policy(Protocol):
    async def __call__(
        self, plans: Sequence[SuitePlan], source: SampleSource, budget: Budget
    ) -> Sequence[SuiteEvidence]:
        """The evidence on each suite. A change that does no harm blocks within the budget."""
