"""The stored form of a comment's saved state.

The field names and defaults here are the format. Released versions wrote them, and a field that
equals its default is left out, so neither may change. A field is copied to and from the result's
field of the same name; `_store` and `_restore` convert those that differ. A part that needs
neither, such as a `Tally`, is stored as it is, and a test holds its fields to the format.
"""

from dataclasses import astuple, is_dataclass
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, model_validator

from gate.report.phrases import SaidOfSlice
from gate.report.sentences import say, say_all
from gate.suites.types import CaseClass
from gate.verdict.results.blame import Answer, Blame, Share
from gate.verdict.results.call_cost import CostChange
from gate.verdict.results.check import (
    CaseResult,
    Cause,
    Example,
    MeanScore,
    Movement,
    Overall,
    SliceResult,
    Status,
    SuiteFinding,
    SuiteResult,
)
from gate.verdict.results.facts import Change, Slice, SliceKind
from gate.verdict.results.side_by_side import Loss, Move, SideBySide
from gate.verdict.tally import Tally

FORMAT = 1

_Fields = dict[str, Any]


class _Saved(BaseModel):
    result_type: ClassVar[type]

    @model_validator(mode="before")
    @classmethod
    def _read_result(cls, value: Any) -> Any:
        return vars(value) | cls._store(value) if is_dataclass(value) else value

    @staticmethod
    def _store(result: Any) -> _Fields:
        return {}

    @staticmethod
    def _restore(fields: _Fields) -> None:
        pass


def _restored(value: Any) -> Any:
    if isinstance(value, _Saved):
        fields = {name: _restored(item) for name, item in value}
        value._restore(fields)
        return value.result_type(**fields)
    return tuple(map(_restored, value)) if type(value) is tuple else value


class SavedFinding(_Saved):
    result_type = SuiteFinding
    status: Status
    cause: Cause
    text: str
    cases_needed: int | None = None
    measured: tuple[SliceKind, str] | None = None

    @staticmethod
    def _store(result: SuiteFinding) -> _Fields:
        return {"text": say(result.remark), "measured": getattr(result.remark, "measured", None)}

    @staticmethod
    def _restore(fields: _Fields) -> None:
        fields["remark"] = said = SaidOfSlice(fields.pop("text"))
        if measured := fields.pop("measured"):
            said.measured = Slice(*measured)


class SavedCase(_Saved):
    result_type = CaseResult
    id: str
    input: str
    expected: str
    status: Status
    kind: CaseClass = CaseClass.QUALITY
    acceptable: tuple[str, ...] = ()
    cause: Cause | None = None
    base: Tally | None = None
    head: Tally | None = None
    control: Tally | None = None
    examples: tuple[Example, ...] = ()
    notes: tuple[str, ...] = ()
    known_failure: str | None = None
    failed_turn: str = ""
    control_stood_in: bool = False

    @staticmethod
    def _store(result: CaseResult) -> _Fields:
        stood_in = result.control is not None and result.control is result.base
        return {
            "kind": result.case_class,
            "notes": say_all(result.notes),
            "control_stood_in": stood_in,
        }

    @staticmethod
    def _restore(fields: _Fields) -> None:
        fields["case_class"] = fields.pop("kind")
        if fields.pop("control_stood_in"):
            fields["base"] = fields["control"]


class SavedOverall(_Saved):
    result_type = Overall
    cases: int
    accuracy: float | None
    change: Movement | None
    stability: tuple[float | None, float | None]
    scores: tuple[MeanScore, ...] = ()
    from_baseline: int = 0

    @staticmethod
    def _store(result: Overall) -> _Fields:
        return {"stability": (result.stability_before, result.stability)}

    @staticmethod
    def _restore(fields: _Fields) -> None:
        fields["stability_before"], fields["stability"] = fields["stability"]


class SavedSlice(_Saved):
    result_type = SliceResult
    kind: SliceKind
    name: str
    change: Movement
    now_answered: str | None = None
    moved: bool = True

    @staticmethod
    def _store(result: SliceResult) -> _Fields:
        return result.slice._asdict()

    @staticmethod
    def _restore(fields: _Fields) -> None:
        fields["slice"] = Slice(fields.pop("kind"), fields.pop("name"))


class SavedBlame(_Saved):
    """Without its lines and its patch, which are worked out again from the files."""

    result_type = Blame
    answer: Answer
    culprits: tuple[tuple[str, ...], ...] = ()
    repaired: str = ""
    recovered: tuple[int, int, int]
    fixes_kept: tuple[int, int, int]
    """Good, tried and all."""
    samples: int
    problem: str = ""

    @staticmethod
    def _store(result: Blame) -> _Fields:
        return {"recovered": astuple(result.recovered), "fixes_kept": astuple(result.fixes_kept)}

    @staticmethod
    def _restore(fields: _Fields) -> None:
        fields |= {name: Share(*fields[name]) for name in ("recovered", "fixes_kept")}


class SavedSideBySide(_Saved):
    result_type = SideBySide

    judge: str
    better: int
    worse: int
    same: int
    used: int
    cases: int
    for_tags: int = 0
    unreached: int = 0
    rounds: int = 1
    detectable: float | None = None
    cleared: bool = False
    losses: tuple[Loss, ...] = ()
    moves: tuple[Move, ...] = ()


class SavedSuite(_Saved):
    """The fields of `MeasuredSuite`. Notes, findings and warnings are finished sentences."""

    result_type = SuiteResult
    name: str
    path: str
    cases: tuple[SavedCase, ...] = ()
    findings: tuple[SavedFinding, ...] = ()
    overall: SavedOverall | None = None
    slices: tuple[SavedSlice, ...] = ()
    since_anchor: Change | None = None
    warnings: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    detectable_drop: float | None = None
    omitted: dict[Status, int] = {}
    blame: SavedBlame | None = None
    usage: CostChange | None = None
    side_by_side: SavedSideBySide | None = None

    @staticmethod
    def _store(result: SuiteResult) -> _Fields:
        return {"warnings": say_all(result.warnings), "notices": say_all(result.notices)}

    @classmethod
    def of(cls, suite: SuiteResult) -> Self:
        return cls.model_validate(suite)

    def to_result(self) -> SuiteResult:
        return cast(SuiteResult, _restored(self))


class SavedState(BaseModel):
    format: int = 1
    run: int = 0
    head: str = ""
    verdicts: dict[str, SavedSuite] = {}
    """By key, newest first. Older ones stay, so that undoing a push brings back its verdict."""
    shown: tuple[str, ...] = ()
    """The head keys of the suites that the comment shows."""
    accepted: tuple[str, ...] | None = None
    """The head keys that the label accepts. None while there is no label."""
    accepted_by: str = ""
    accepted_suites: tuple[str, ...] = ()
