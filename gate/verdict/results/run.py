"""What `run`, `refresh` and `history` found. Every string is plain text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from gate.messages import HasTarget, Image
from gate.suites.types import CaseClass
from gate.verdict.results.check import Example, Spend
from gate.verdict.results.facts import Remark
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class Measurement:
    """One case at one temperature."""

    id: str
    input: str
    expected: str
    tally: Tally | None
    """None where nothing could be measured."""
    case_class: CaseClass = CaseClass.QUALITY
    acceptable: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    known_failure: str | None = None
    failure: Remark | None = None
    """The floor or the class rule that it breaks."""
    error: str | None = None
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class SuiteRun(HasTarget):
    """One suite at one temperature."""

    name: str
    provider: str
    model: str
    temperature: float | None
    cases: tuple[Measurement, ...]
    failures: tuple[Remark, ...] = ()
    """The suite's own floors that it breaks."""
    warnings: tuple[Remark, ...] = ()

    @property
    def tallies(self) -> list[Tally]:
        return [case.tally for case in self.cases if case.tally]

    @property
    def accuracy(self) -> float | None:
        return mean_accuracy(self.tallies)

    @property
    def stability(self) -> float | None:
        return mean_stability(self.tallies)


@dataclass(frozen=True)
class RunResult:
    suites: tuple[SuiteRun, ...]
    spend: Spend = field(default_factory=Spend)
    only_at_zero: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By suite, the cases that are right at temperature 0 and really worse above it."""
    replayed: bool = False
    partial: bool = False
    """Only some cases were chosen."""
    notices: tuple[str, ...] = ()

    def exit_code(self) -> int:
        cases = [case for suite in self.suites for case in suite.cases]
        if any(case.failure for case in cases) or any(suite.failures for suite in self.suites):
            return 1
        return 3 if any(case.error for case in cases) else 0


@dataclass(frozen=True)
class SuiteRefresh:
    name: str
    recorded: Mapping[str, Tally] = field(default_factory=dict)
    kept: int = 0
    pruned: tuple[str, ...] = ()
    warnings: tuple[Remark, ...] = ()
    """Losses against the earlier baseline or the anchor, and cached replies."""
    errors: tuple[str, ...] = ()
    """With any of these, the suite's baseline is left as it was."""


@dataclass(frozen=True)
class RefreshResult:
    suites: tuple[SuiteRefresh, ...] = ()
    changes: Mapping[str, bytes | None] = field(default_factory=dict)
    """Baseline files by path: their new content, or None to delete them."""
    spend: Spend = field(default_factory=Spend)
    notices: tuple[str, ...] = ()
    """Where the files went, among other things."""

    def exit_code(self, on_outage: str = "fail") -> int:
        return 3 if on_outage != "warn" and any(suite.errors for suite in self.suites) else 0


@dataclass(frozen=True)
class HistoryPoint:
    """A suite's baseline at one commit."""

    commit: str
    date: str
    """ISO 8601."""
    subject: str
    model: str | None
    cases: int
    accuracy: float | None
    stability: float | None


def mean_accuracy(tallies: list[Tally]) -> float | None:
    rates = [tally.accuracy for tally in tallies if tally.accuracy is not None]
    return fmean(rates) if rates else None


def mean_stability(tallies: list[Tally]) -> float | None:
    rates = [tally.stability for tally in tallies if tally.stability is not None]
    return fmean(rates) if rates else None
