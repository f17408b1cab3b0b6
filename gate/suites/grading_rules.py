"""How one case is graded, as data."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from gate.messages import App, digest
from gate.suites.check_kinds import KINDS, LOOK_FOR_SOMETHING, Traits

LONGEST_ANSWER = 80
"""Where a field's own value is the answer, it is cut to this many characters."""


class NonAnswer(StrEnum):
    """What a reply counts as when no answer can be taken from it. Each is wrong."""

    NO_LABEL = "(no label)"
    SEVERAL_LABELS = "(several labels)"
    INVALID_JSON = "(invalid JSON)"
    SCHEMA_MISMATCH = "(schema mismatch)"
    REFUSED = "(refused)"
    TRUNCATED = "(truncated)"
    UNEXPECTED_TOOL = "(unexpected tool)"
    ENDLESS_TOOLS = "(endless tool calls)"
    INVALID_OUTPUT = "(invalid output)"
    REQUEST_REJECTED = "(request rejected)"
    APP_FAILED = "(application failed)"


NON_ANSWERS = frozenset(NonAnswer)


@dataclass(frozen=True)
class Check:
    kind: str
    value: Any
    """The text, number or schema to check against, or a mapping of the check's settings."""
    name: str
    """What reports call it."""
    critical: bool = False
    members: tuple["Check", ...] = ()
    """The checks that a `not`, an `any_of` or a `group` combines. Its value holds their hashes."""
    code: App | None = field(default=None, compare=False)
    """What a `function` or a `command` runs."""
    turn: int = 0
    """In a conversation, the number of the reply that it reads. With 0: the last, and all calls."""

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]

    @property
    def graders(self) -> tuple["Check", ...]:
        """Those of itself and its members that ask a model or the user's code about a sample."""
        inside = tuple(grader for member in self.members for grader in member.graders)
        return (self,) if self.traits.asks_model or self.traits.runs_code else inside

    @property
    def bans(self) -> tuple["Check", ...]:
        """The parts of it that fail any text which holds something, whatever else was said."""
        is_ban = self.kind == "not_contains" or (self.kind == "not" and self.members[0].looks_for)
        if is_ban or (self.kind == "any_of" and all(one.bans == (one,) for one in self.members)):
            return (self,)
        needs_all = self.kind == "group" and self.value["min"] is None
        return tuple(ban for one in self.members for ban in one.bans) if needs_all else ()

    @property
    def looks_for(self) -> bool:
        inside = self.kind in ("any_of", "group") and all(one.looks_for for one in self.members)
        return inside or self.kind in LOOK_FOR_SOMETHING

    def reads(self, name: str) -> bool:
        """Whether it, or a member, is code that asks for this part of the case."""
        return any(one.code and name in one.value["reads"] for one in self.graders)

    @property
    def tools(self) -> tuple[str, ...]:
        """The tools that it names."""
        return (*self.traits.tools(self.value), *(name for m in self.members for name in m.tools))


@dataclass(frozen=True)
class AnswerRules:
    """How to read the answer from a reply. All cases of a suite have the same rules."""

    labels: tuple[str, ...] = ()
    field: str | None = None
    schema: Mapping[str, Any] | None = None
    fallback: str | None = None
    pick: str | None = None
    allow_fences: bool = True
    allow_truncated: bool = False
    pattern: str | None = None
    as_sent: bool = False

    @property
    def gives_answer(self) -> bool:
        """Whether the answer is read from the reply, rather than being pass or fail."""
        return bool(self.labels or self.field or self.pattern)

    @cached_property
    def fingerprint(self) -> str:
        # Defaults are left out, so that a new setting does not make earlier baselines stale.
        defaults = asdict(AnswerRules())
        settings = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        return digest(settings | {"labels": sorted(self.labels)})


@dataclass(frozen=True)
class Grading:
    reading: AnswerRules = AnswerRules()
    acceptable: tuple[str, ...] = ()
    """The answers that the case expects. They count as one answer when stability is judged."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Further expected fields of a JSON reply, by dotted path."""
    checks: tuple[Check, ...] = ()
    strict_shape: bool = False
    """Any entry in `Sample.shapes`, even a Markdown fence, makes the sample wrong."""
    recording: str = ""
    """A hash of the recording that a plumbing case replays."""
    context: str = ""
    """A hash of what a judge or code is shown of the case. The request may hold less."""
    runs_every_check: bool = False
    """A judge is asked even about a reply that is wrong already. No answer depends on this."""
    runs_own_tools: bool = False
    """An application's tool calls are steps on the way to its reply, so none is unexpected."""
    expect: Any = None
    """As the case gives it, for a check in code."""
    turns: tuple["Grading", ...] = ()
    """What each turn of a conversation expects. `checks` holds the checks of all of them, and
    `acceptable` is the last one's."""
    may_give_no_answer: bool = False
    """For a turn that expects none and has no schema to meet: a greeting need not have a label."""

    def of_turn(self, number: int, among: int, answered: int) -> "Grading":
        """A conversation that ended early has no last reply, but may hold what is forbidden."""

        def applies(check: Check) -> bool:
            is_end = number == among or (number == answered and check.traits.forbids(check.value))
            return check.turn == number or (is_end and not check.turn)

        own = self.turns[number - 1] if self.turns else self
        is_read = own.acceptable or own.fields or (number == among and not self.judges_accuracy)
        return replace(
            own,
            reading=own.reading if is_read else replace(own.reading, fallback=None),
            checks=tuple(filter(applies, self.checks)),
            strict_shape=self.strict_shape,
            may_give_no_answer=not is_read and own.reading.schema is None,
        )

    @property
    def judges_accuracy(self) -> bool:
        """False where samples are neither right nor wrong, and only stability is judged."""
        schema_alone = self.reading.schema is not None and not self.reading.gives_answer
        expects = any(one.acceptable or one.fields for one in (self, *self.turns))
        return bool(expects or self.checks or self.strict_shape or schema_alone)

    @property
    def has_critical(self) -> bool:
        return any(check.critical for check in self.checks)

    @property
    def expected(self) -> str:
        """The expectation in a few words; empty where there is none."""
        if len(self.turns) > 1 and self.judges_accuracy:
            return f"{len(self.turns)} right turns"
        parts = [" or ".join(self.acceptable)] if self.acceptable else []
        parts += [f"{path}: {json.dumps(v, ensure_ascii=False)}" for path, v in self.fields.items()]
        if parts or not self.judges_accuracy:
            return ", ".join(parts)
        if len(self.checks) > 1:
            return f"{len(self.checks)} checks"
        return self.checks[0].name if self.checks else "a well-formed reply"

    @property
    def grader_providers(self) -> tuple[str, ...]:
        """The provider of each check that costs a call of its own per sample."""
        graders = (grader for check in self.checks for grader in check.graders)
        return tuple(grader.value["provider"] for grader in graders if not grader.code)

    @property
    def checks_tools(self) -> bool:
        return any(check.tools or check.kind == "calls_tool" for check in self.checks)

    @property
    def runs_code(self) -> bool:
        return any(grader.code for check in self.checks for grader in check.graders)

    @cached_property
    def fingerprint(self) -> str:
        checks = sorted(
            digest(check.kind, check.value, check.critical, *filter(None, [check.turn]))
            for check in self.checks
        )
        return digest(
            self.reading.fingerprint,
            sorted(self.acceptable),
            self.fields,
            checks,
            self.strict_shape,
            self.recording,
            *([self.context] if self.context else []),
            *(turn.fingerprint for turn in self.turns),
        )


def tool_in_not_contains(name: str) -> str:
    return (
        f"`not_contains: {name}` reads only the reply's text, so it passes when that tool is "
        f"called. To forbid the call, write `not_calls_tool: {name}`."
    )
