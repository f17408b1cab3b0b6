"""What `compare` found."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from gate.suites.types import Tolerance
from gate.verdict.results.call_cost import CallCost
from gate.verdict.results.check import Movement, Overall, SliceResult, Spend
from gate.verdict.results.facts import Remark, Slice
from gate.verdict.results.side_by_side import SideBySide


class Standing(StrEnum):
    """Worst first, and then the suite's own settings."""

    WORSE = "worse"
    ERROR = "error"
    UNDECIDED = "undecided"
    BETTER = "better"
    NO_WORSE = "no_worse"
    CURRENT = "current"

    @property
    def is_no_worse(self) -> bool:
        return self in (Standing.BETTER, Standing.NO_WORSE)


class Doubt(Enum):
    UNCONFIRMED = auto()
    REAL_BUT_NOT_WORSE = auto()
    """A mean score fell, or stability fell as accuracy rose."""
    BLIND = auto()
    """The comparison could not have found a loss."""


@dataclass(frozen=True)
class Judgement:
    standing: Standing
    overall: Overall | None = None
    worst_slice: SliceResult | None = None
    reason: Slice | str | None = None
    """What is better, worse or in doubt: the whole, a slice, or the case with this id."""
    fall: tuple[float, float] | None = None
    """Its score with the suite's own settings, and with the candidate's."""
    doubt: Doubt | None = None
    """Why it is undecided, where more cases or samples are not the remedy."""
    within: float = 0.0
    """The loss that a candidate which is no worse was shown to stay within."""
    samples: int = 0
    """Those behind its figures, which confirming samples are not."""
    stopped_early: bool = False
    errors: tuple[Remark, ...] = ()
    refused: bool = False
    """The provider rejected every request."""

    side_by_side: SideBySide | None = None
    remarks: tuple[Remark, ...] = ()
    parts: tuple["Judgement", ...] = ()
    """Where a suite has graded cases and a judge too: what each came to."""

    @property
    def pairs(self) -> SideBySide | None:
        return (self.parts[-1] if self.parts else self).side_by_side

    @property
    def change(self) -> Movement | None:
        return self.overall.change if self.overall else None


@dataclass(frozen=True)
class Entry:
    name: str
    provider: str
    model: str
    judgement: Judgement
    cost: CallCost | None

    @property
    def price(self) -> float | None:
        return self.cost.cost_per_1000_calls if self.cost else None


@dataclass(frozen=True)
class SuiteComparison:
    name: str
    cases: int
    runs: int
    pooled: bool
    """The cases stand for traffic. Otherwise they are a few chosen ones, and each one matters."""
    tolerance: Tolerance
    entries: tuple[Entry, ...]
    """The suite's own settings, and then each candidate."""

    judge: str = ""
    """The model that compares replies side by side."""

    @property
    def no_worse(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.judgement.standing.is_no_worse]

    @property
    def cheapest(self) -> Entry | None:
        """Among the candidates that are no worse and have a cost, if those share a currency."""
        priced = [entry for entry in self.no_worse if entry.price is not None]
        currencies = {entry.cost.currency for entry in priced if entry.cost}
        return min(priced, key=lambda entry: entry.price or 0) if len(currencies) == 1 else None


@dataclass(frozen=True)
class CompareResult:
    suites: tuple[SuiteComparison, ...]
    spend: Spend
    partial: bool = False
    notices: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not any(entry.judgement.errors for suite in self.suites for entry in suite.entries)

    def exit_code(self) -> int:
        standings = [{entry.judgement.standing for entry in s.entries[1:]} for s in self.suites]
        return 1 if {Standing.WORSE} in standings else 0 if self.complete else 3
