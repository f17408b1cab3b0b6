"""A loaded suite: checked, with its defaults filled in and its requests rendered."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from gate.messages import Api, App, HasTarget, Image, Request, Sample, digest
from gate.suites.class_rules import CaseClass as CaseClass
from gate.suites.class_rules import ClassRule
from gate.suites.grading_rules import Grading


class Doubt(str):
    """A warning that the suite may not measure what it seems to. No report folds it away."""

    __slots__ = ()


class BlockOn(StrEnum):
    """The policy that decides when a change to a suite blocks."""

    ANY_CASE = "any_case"
    NET_LOSS = "net_loss"


@dataclass(frozen=True)
class Tolerance:
    """The drops that do not block, in absolute share."""

    case: float = 0.20
    suite: float = 0.03
    stability: float = 0.20
    slice: float = 0.20
    total: float | None = None
    """Since the anchor. With None, losses that add up only warn."""

    side_by_side: float = 0.03
    """How much more often the old reply may win than the new, as a share of the cases."""

    @property
    def hashed(self) -> dict[str, float]:
        """For keys that are stored: a later setting changes none while it has its default."""
        first = "case", "suite", "stability"
        return {k: v for k, v in asdict(self).items() if k in first or v != getattr(Tolerance, k)}


@dataclass(frozen=True)
class CasesPassing:
    share: float
    accuracy: float


@dataclass(frozen=True)
class Floors:
    accuracy: float | None = None
    cases_passing: CasesPassing | None = None
    never: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prices:
    """Per million tokens, in the currency named."""

    input: float
    output: float
    cached_input: float | None = None
    currency: str = "USD"
    cache_write: float | None = None


@dataclass(frozen=True)
class Case:
    id: str
    input: str
    request: Request
    grading: Grading
    case_class: CaseClass = CaseClass.QUALITY
    runs: int = 40
    """Samples in a baseline, as the class sets it."""
    tolerance: Tolerance = Tolerance()
    floors: Floors = Floors()
    """The suite's and its own. Empty for a known failure; `never` omits what the case expects."""
    known_failure: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)
    history: tuple[Mapping[str, Any], ...] = ()
    """Earlier turns of the conversation, sent before the input."""
    tags: tuple[str, ...] = ()
    has_own_tolerance: bool = False
    """Then it is judged alone under either policy."""
    images: tuple[Image, ...] = ()
    side_by_side_only: bool = False
    """Nothing grades its reply alone, so it has no baseline."""
    turns: tuple[str, ...] = ()
    """The inputs of a conversation. `input` is the first."""
    tool_results: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def input_hash(self) -> str:
        """A hash of what the case itself puts into a request.

        An image counts by its path, so a file that is replaced is compared with its old content.
        """
        later = filter(None, (self.turns, self.tool_results))
        return digest(self.input, self.vars, self.history, *(i.path for i in self.images), *later)

    @property
    def rule(self) -> ClassRule:
        return self.case_class.rule

    @property
    def has_rules(self) -> bool:
        """Whether it can block on more than a drop: on a floor, or on a forbidden reply."""
        floors = self.floors
        return any((floors.accuracy, floors.cases_passing, floors.never, self.grading.has_critical))

    def for_side_by_side(self) -> "Case":
        """Its reply is only read, and any tool call is for the judge to weigh."""
        grading = Grading(self.grading.reading, runs_own_tools=True)
        return replace(self, grading=grading, runs=1, side_by_side_only=True)

    @property
    def shown_input(self) -> str:
        asked = [turn["content"] for turn in self.history if turn["role"] == "user"]
        text = self.input or ", ".join(map(str, self.vars.values() or asked[-1:]))
        return " ".join(filter(None, [text, *(f"[{image.path}]" for image in self.images)]))

    @property
    def fingerprint(self) -> str:
        """Changes exactly when the request or the grading does."""
        return f"{self.request.fingerprint}-{self.grading.fingerprint}"


@dataclass(frozen=True)
class Suite(HasTarget):
    name: str
    path: str
    provider: str
    model: str
    temperature: float | None
    cases: tuple[Case, ...]
    request_for: Callable[[Case], Request] = field(compare=False, repr=False)
    """What this suite would send for any case, one from another commit too, under that case's
    class. Raises InputError where the case lacks a variable that the prompt needs."""
    block_on: BlockOn = BlockOn.ANY_CASE
    runs: int = 40
    tolerance: Tolerance = Tolerance()
    floors: Floors = Floors()
    prices: Prices | None = None
    prompt_text: str = ""
    """The unrendered messages and their includes, for showing a diff."""
    prompt_files: tuple[str, ...] = ()
    """The files that the messages come from, the main one first."""
    prompt_sources: tuple[str, ...] = ()
    """The same, as `FILE::NAME` where a message is a part of a file."""
    case_files: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Every file read to load the suite, its own included."""
    has_globs: bool = False
    """It finds files by a pattern, so a file that is not in `files` may have been deleted."""
    left_out: tuple[str, ...] = ()
    """Those of its warnings that name a test or an assertion that it cannot run."""
    recording: str | None = None
    """The file that its plumbing cases replay."""
    warnings: tuple[str, ...] = ()
    """Things worth saying that do not stop it loading, such as a floating model alias."""
    api: Api = "chat"
    app: App | None = None
    """The application that it runs, in place of a prompt."""

    side_by_side: Mapping[str, Any] | None = None
    """The settings of the judge that compares two replies."""

    @property
    def has_code_checks(self) -> bool:
        return any(case.grading.runs_code for case in self.cases)

    def pools(self, case: Case) -> bool:
        """Whether the case counts towards the whole and its slices, and is not judged alone."""
        together = self.block_on is BlockOn.NET_LOSS
        return together and case.rule.compared and not case.has_own_tolerance

    def with_task(self, judge: Mapping[str, Any]) -> Mapping[str, Any]:
        """For a judge with no rubric, this suite's prompt describes the task."""
        return judge if judge["rubric"] else {**judge, "task": self.prompt_text}


@dataclass(frozen=True)
class Pick:
    """Two replies to a case, and which of them a person prefers."""

    line: int
    case: Case
    first: Sample
    second: Sample
    lead: int
    """As in LEADS."""
