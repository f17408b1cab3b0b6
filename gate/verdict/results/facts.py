"""What a verdict has to say, as numbers and ids. `report/sentences.py` puts each into words."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from gate.suites.types import CaseClass, CasesPassing


class Change(NamedTuple):
    before: float
    after: float


class SliceKind(StrEnum):
    ACCURACY = "accuracy"
    STABILITY = "stability"
    """These two cover the whole suite."""
    LABEL = "label"
    TAG = "tag"
    FIELD = "field"
    CHECK = "check"
    SCORE = "score"
    """The mean score that a check's model gave. It is a figure of the whole suite, and no slice."""


class Slice(NamedTuple):
    """A group of cases, and what is measured on them."""

    kind: SliceKind
    name: str = ""


class Edit(StrEnum):
    """A kind of thing that a change can edit."""

    PROMPT = "prompt"
    CODE = "code"
    MODEL = "model"
    SETTINGS = "settings"
    CASES = "cases"
    GRADING = "grading"


class Fact(Enum):
    """The facts that carry no number."""

    CASE_EDITED = auto()
    SHOWN_BEFORE_EDIT = auto()
    SHOWN_BEFORE_REMOVAL = auto()
    MAY_BE_CHANCE = auto()
    PASSED_ON_RETRY = auto()
    FAILED_BY_CHANCE = auto()
    BASE_FAILS_TOO = auto()
    MAY_MISS_CASES_PASSING = auto()
    COPY = auto()
    NOTHING_TO_HOLD_IT_TO = auto()
    ALWAYS_WRONG = auto()
    CONTROL_LOOKS_BROKEN = auto()
    TOO_SMALL_TO_FAIL = auto()
    NOTHING_JUDGED = auto()
    ONLY_CACHED = auto()
    CONTROL_UNCHECKED = auto()
    CONTROL_IS_LOW = auto()
    CONTROL_IS_LOW_TOO = auto()
    TOO_FEW_PAIRS = auto()
    OLD_CODE_ALWAYS_LOSES = auto()
    OLD_CODE_IS_THE_SAME = auto()
    JUDGE_GOES_BY_POSITION = auto()


@dataclass(frozen=True)
class Listed:
    """Something that is true of these cases."""

    what: "Listing"
    ids: tuple[str, ...]


class Listing(Enum):
    CACHED_REPLIES = auto()
    CONTROL_STOOD_IN = auto()
    BASELINE_TOO_LOW = auto()
    NO_BASELINE = auto()
    TAKEN_AS_UNCHANGED = auto()
    TOO_FEW_FOR_RARE_SHAPES = auto()
    TAGS_NOT_SEEN = auto()


@dataclass(frozen=True)
class ClassFailed:
    case_class: CaseClass


@dataclass(frozen=True)
class ForbiddenReply:
    answer: str | None
    """The answer that `require.never` lists. None where a critical check broke."""
    detail: str = ""
    by_base_too: bool = False


@dataclass(frozen=True)
class FloorMissed:
    level: float
    by_base_too: bool = False


@dataclass(frozen=True)
class TooFewPass:
    rule: CasesPassing
    passing: int
    cases: int
    on_base_too: bool = False


@dataclass(frozen=True)
class MeanFell:
    change: Change
    cases: int
    tolerance: float
    confirmed: bool
    of_base_cases: bool


@dataclass(frozen=True)
class GroupFell:
    measured: Slice
    change: Change
    cases: int
    tolerance: float
    of_base_cases: bool
    cases_needed: int | None
    """None where the loss is established."""


@dataclass(frozen=True)
class GroupDrifted:
    measured: Slice
    change: Change
    of_control: bool
    """Otherwise nothing was edited, and head itself moved."""


@dataclass(frozen=True)
class LossInFigures:
    """The figures show a loss beyond the tolerance, which no test has settled."""

    measured: Slice
    change: Change


@dataclass(frozen=True)
class TotalLoss:
    since_anchor: Change
    tolerance: float


@dataclass(frozen=True)
class MeanNotSettled:
    error: str


@dataclass(frozen=True)
class OtherAnswer:
    before: str
    after: str


@dataclass(frozen=True)
class FewerWellFormed:
    change: Change


@dataclass(frozen=True)
class ControlFellToo:
    change: Change


@dataclass(frozen=True)
class MovedUnedited:
    change: Change
    answer: str | None
    """The answer whose share moved. None where accuracy did."""


@dataclass(frozen=True)
class BaseDidNotRun:
    error: str
    has_baseline: bool


@dataclass(frozen=True)
class ModelChanged:
    before: str
    after: str
    recorded: bool = False
    """Whether the baseline already has the new model."""


@dataclass(frozen=True)
class SuddenLosses:
    cases: tuple[tuple[str, Change], ...]


@dataclass(frozen=True)
class SmallLosses:
    cases: tuple[tuple[str, Change], ...]
    mean: Change | None
    recorded: bool = False
    """Whether `refresh` found them, so that the baseline already has them."""


@dataclass(frozen=True)
class OldReplyWins:
    measured: Slice
    better: int
    worse: int
    pairs: int
    tolerance: float
    confirmed: bool


@dataclass(frozen=True)
class BlindJudge:
    model: str
    right: int
    judgements: int


@dataclass(frozen=True)
class NoOldReply:
    ids: tuple[str, ...]
    cases: int
    why: str
    of_app: bool
    new_fails_too: bool


@dataclass(frozen=True)
class FollowsLength:
    characters: Change
    longer_won: int
    decided: int


Remark = (
    str  # Text from outside the verdict: an error, or a sentence that a comment saved.
    | Fact
    | Listed
    | ClassFailed
    | ForbiddenReply
    | FloorMissed
    | TooFewPass
    | MeanFell
    | GroupFell
    | GroupDrifted
    | LossInFigures
    | TotalLoss
    | MeanNotSettled
    | OtherAnswer
    | FewerWellFormed
    | ControlFellToo
    | MovedUnedited
    | BaseDidNotRun
    | ModelChanged
    | SuddenLosses
    | SmallLosses
    | OldReplyWins
    | BlindJudge
    | NoOldReply
    | FollowsLength
)


def listed(what: Listing, ids: list[str]) -> list[Remark]:
    return [Listed(what, tuple(ids))] if ids else []
