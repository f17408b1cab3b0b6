"""What a suite file and a case may hold. The editor schemas are generated from these models."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)
from pydantic_core import PydanticCustomError

from gate.suites.limits import MAX_LABELS, MAX_RUNS
from gate.suites.problems import suggest
from gate.suites.types import CaseClass
from gate.suites.values import typed

_CONNECTION_KEYS = ("api_key", "api_base", "base_url", "headers", "extra_headers")
_FROM_ENVIRONMENT = (
    "a suite cannot set an address or a key. Set NAME_BASE_URL and NAME_API_KEY in the "
    "environment, where NAME is the provider."
)
_RESERVED_PARAMS = {
    "model": "set `model` at the top of the suite instead.",
    "messages": "set `prompt` or `messages` at the top of the suite instead.",
    "temperature": "set `temperature` beside `params` instead.",
    "n": "the number of samples is set by `runs`. Remove it.",
    "stream": "replies are read whole. Remove it.",
    "extra_body": "every entry of `params` goes into the body. Move its entries up a level.",
} | dict.fromkeys(_CONNECTION_KEYS, _FROM_ENVIRONMENT)


def _bad_key(key: str, problem: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{problem}", {"key": key, "problem": problem})


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _allowed_params(params: dict[str, Any]) -> dict[str, Any]:
    for key in params.keys() & _RESERVED_PARAMS:
        raise _bad_key(key, _RESERVED_PARAMS[key])
    if type(params.get("seed") or 0) is not int:
        raise _bad_key("seed", "should be a whole number, or null to send none.")
    return params


def provider_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"should be a name such as openai or groq; {_FROM_ENVIRONMENT}")
    return name.lower()


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Scalar = str | float | bool
Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=Scalar)]
Texts = Annotated[
    list[Text], BeforeValidator(_as_list, json_schema_input_type=Scalar | list[Scalar])
]
Share = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Price = Annotated[float, Field(ge=0)]
Provider = Annotated[str, AfterValidator(provider_name)]
Params = Annotated[dict[str, Any], BeforeValidator(typed), AfterValidator(_allowed_params)]
Values = Annotated[dict[str, Any], BeforeValidator(lambda value: typed(value, lossless=True))]
Class = Annotated[CaseClass, BeforeValidator(_lower)]
Role = Literal["system", "developer", "user", "assistant", "tool"]


def _either(*kinds: Any) -> Any:
    """A value of several possible shapes, told apart where it is used so that errors stay plain."""
    union = kinds[0]
    for kind in kinds[1:]:
        union |= kind
    return BeforeValidator(lambda value: value, json_schema_input_type=union)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if isinstance(value, dict):
            known = cls.keys()
            for key in (key for key in value if key not in known):
                unknown = f"unknown key. {suggest(key, known)}"
                raise _bad_key(key, _FROM_ENVIRONMENT if key in _CONNECTION_KEYS else unknown)
        return value


class ToleranceSpec(Spec):
    case: Share | None = Field(None, description="Drop in one case's accuracy. Default 0.2.")
    stability: Share | None = Field(None, description="Drop in its stability. Default 0.2.")


class SuiteToleranceSpec(ToleranceSpec):
    suite: Share | None = Field(None, description="Drop in mean accuracy. Default 0.03.")


class CasesPassingSpec(Spec):
    share: Share = Field(description="The share of cases that must reach the accuracy.")
    accuracy: Share


class RequireSpec(Spec):
    accuracy: Share | None = Field(None, description="Each case is right at least this often.")
    never: Texts = Field([], description="Answers that no sample may give.")


class SuiteRequireSpec(RequireSpec):
    cases_passing: CasesPassingSpec | None = None


class AnswerSpec(Spec):
    labels: list[Text] = Field([], max_length=MAX_LABELS, description="The possible answers.")
    field: Text | None = Field(None, description="Dotted path of the answer in a JSON reply.")
    json_schema: Annotated[Any, _either(str, dict[str, Any])] = Field(
        None, alias="schema", description="A JSON Schema, or its file, that replies must meet."
    )
    send_schema: bool = Field(True, description="Send the schema as response_format.")
    fallback: Text | None = Field(None, description="The label when none can be read.")
    pick: Literal["first", "last"] | None = Field(None, description="Which of several labels.")
    allow_fences: bool = Field(True, description="Read JSON from inside a Markdown fence.")
    allow_truncated: bool = Field(False, description="Read a reply that hit the token cap.")


class TurnSpec(Spec):
    role: Role
    text: str | None = None
    name: Text | None = None
    tool_calls: Annotated[list[dict[str, Any]], BeforeValidator(typed)] | None = None
    tool_call_id: Text | None = None


class MessageSpec(TurnSpec):
    file: Text | None = Field(None, description="A file, or FILE::NAME for a part of one.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.text is None) and not self.tool_calls:
            raise ValueError("give exactly one of `file` and `text`.")
        return self


class ToolSpec(Spec):
    name: Text
    arguments: Values = Field({}, description="Expected arguments, by dotted path.")


class SimilarSpec(Spec):
    to: Text
    min: Share = Field(0.8, description="The lowest cosine similarity that passes.")
    provider: Provider | None = None
    model: Text | None = None


class JudgeSpec(Spec):
    rubric: Text
    model: Text
    min: Share = Field(0.7, description="The lowest score, from 0 to 1, that passes.")
    provider: Provider | None = Field(None, description="Default: the suite's.")
    temperature: Temperature | None = Field(0.0, description="null sends none.")
    params: Params = {}


class CheckSpec(Spec):
    contains: Texts | None = None
    not_contains: Texts | None = None
    regex: Text | None = None
    equals: Text | None = None
    json_schema: Annotated[Any, _either(str, dict[str, Any])] = None
    max_words: int | None = Field(None, ge=1)
    calls_tool: Annotated[Any, _either(str, Literal[False], ToolSpec)] = None
    similar: SimilarSpec | None = None
    judge: JudgeSpec | None = None
    critical: bool = Field(False, description="One sample that breaks it fails the check.")

    @property
    def kinds(self) -> list[str]:
        named = self.model_fields_set - {"critical"}
        return sorted(name for name in named if getattr(self, name) not in (None, []))

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.kinds) != 1:
            raise ValueError(
                "give one check with a value per list item, such as {contains: refund}."
            )
        return self


class CaseSpec(Spec):
    id: Text | None = Field(None, description="Unique in the suite. Default: made from the input.")
    input: Text | None = Field(None, description="The user's message.")
    expect: Annotated[Any, _either(Scalar, list[Scalar], dict[str, Any], None)] = Field(
        None, description="A label, several acceptable labels, or fields of a JSON reply."
    )
    vars: Values = Field({}, description="Values for the prompt's placeholders.")
    history: list[TurnSpec] = Field([], description="Earlier turns, sent before the input.")
    checks: list[CheckSpec] = Field([], description="Added to the suite's checks.")
    kind: Class | None = Field(None, alias="class")
    tolerance: ToleranceSpec | None = None
    require: RequireSpec | None = None
    known_failure: Text | None = Field(None, description="Why it fails. Exempts it from `require`.")
    note: Text | None = Field(None, description="For people; never sent.")


class ColumnsSpec(Spec):
    id: Text | None = None
    input: Text | None = None
    expect: Text | None = None
    kind: Text | None = Field(None, alias="class")
    known_failure: Text | None = None


class EmbeddingsSpec(Spec):
    provider: Provider = "local"
    model: Text


class PricesSpec(Spec):
    input: Price
    output: Price
    cached_input: Price | None = None
    currency: str = Field("USD", pattern="^[A-Z]{3}$")


class SuiteSpec(Spec):
    provider: Provider = Field("openai", description="Reads NAME_API_KEY and NAME_BASE_URL.")
    model: Text = Field(description="The model that production uses.")
    temperature: Temperature | None = Field(None, description="Left out means not sent.")
    params: Params = Field({}, description="Further fields of the request.")
    prompt: Text | None = Field(None, description="The system message: a file, or FILE::NAME.")
    messages: list[MessageSpec] = Field([], description="Instead of `prompt`: several messages.")
    template: Literal["plain", "format", "jinja"] | None = Field(
        None, description="Placeholder syntax: {{ name }}, Python's {name}, or Jinja."
    )
    input_var: Text = Field("input", description="The placeholder that a case's input fills.")
    tools: Annotated[Any, _either(str, list[dict[str, Any]])] = Field(
        None, description="Tool definitions, or their file."
    )
    answer: AnswerSpec | None = Field(None, description="How a reply boils down to an answer.")
    cases: Annotated[Any, _either(str, list[str | CaseSpec])] = Field(
        description="A case file, several, or the cases themselves."
    )
    columns: ColumnsSpec | None = Field(None, description="The case files' column for each key.")
    checks: list[CheckSpec] = Field([], description="What every right sample must satisfy.")
    kind: Class = Field(CaseClass.QUALITY, alias="class")
    runs: int = Field(40, ge=1, le=MAX_RUNS, description="Samples per case in a baseline.")
    tolerance: SuiteToleranceSpec | None = Field(None, description="Drops that do not block.")
    require: SuiteRequireSpec | None = Field(None, description="Absolute floors.")
    embeddings: EmbeddingsSpec | None = Field(None, description="The model behind `similar`.")
    prices: PricesSpec | None = Field(None, description="Per million tokens.")
    recording: Text | None = Field(None, description="The replies that plumbing cases replay.")
