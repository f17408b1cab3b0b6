"""What a policy is: the cases that it takes, how it judges them, and the evidence it returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gate.verdict.budget import Budget
from gate.verdict.groups.estimate import Estimate
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.results.check import Cause, Example, Status, SuiteFinding
from gate.verdict.results.facts import Change, Remark, Slice
from gate.verdict.results.side_by_side import SideBySide
from gate.verdict.sampling import SampleSource
from gate.verdict.tally import Sides, Tally


@dataclass(frozen=True)
class CaseEvidence:
    """Most fields mean what those of CaseResult do. A loss is always REGRESSED here."""

    status: Status
    cause: Cause | None = None
    base: Tally | None = None
    head: Tally | None = None
    control: Tally | None = None
    examples: tuple[Example, ...] = ()
    notes: tuple[Remark, ...] = ()
    error: str | None = None
    """What stopped its calls, unless the call limit did after a first look."""
    figures: Sides | None = None
    """What it adds to the suite's figures: samples that were not chosen by their results."""
    only_cached: bool = False
    """Every reply of head looked like a repeat from a cache."""


@dataclass(frozen=True)
class SuiteEvidence:
    cases: Mapping[Comparison, CaseEvidence]
    findings: tuple[SuiteFinding, ...] = ()
    warnings: tuple[Remark, ...] = ()
    notices: tuple[Remark, ...] = ()
    detectable_drop: float | None = None
    estimates: Mapping[Slice, Estimate] = field(default_factory=dict)
    """What the policy judged each group by. Reports show these very figures."""
    since_anchor: Change | None = None
    side_by_side: SideBySide | None = None

    @property
    def statuses(self) -> set[Status]:
        return {case.status for case in self.cases.values()} | {f.status for f in self.findings}

    @property
    def blocks(self) -> bool:
        return any(status.blocks for status in self.statuses)

    @property
    def is_decided(self) -> bool:
        """It blocks or has an error, so no further test is worth its calls."""
        return self.blocks or Status.ERROR in self.statuses


@dataclass(frozen=True)
class Assignment:
    """A suite, with only the comparisons that one policy takes."""

    plan: SuitePlan
    judges_whole: bool
    """One policy tests the suite as a whole."""


@dataclass(frozen=True)
class Policy:
    takes: Callable[[SuitePlan, Comparison], Comparison | None]
    """As much of a comparison as it judges."""
    judge: Callable[[Sequence[Assignment], SampleSource, Budget], Awaitable[list[SuiteEvidence]]]
    """The evidence on each suite. A change that does no harm blocks within the budget."""
