"""What a suite file may hold."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gate.suites.format.app import AppSpec
from gate.suites.format.case import CaseSpec, RequireSpec, ToleranceSpec
from gate.suites.format.checks import CheckSpec, SideBySideSpec
from gate.suites.format.field_types import (
    ApiName,
    Class,
    Params,
    Price,
    Provider,
    Share,
    Spec,
    Temperature,
    Text,
    Values,
    either,
)
from gate.suites.format.messages import Messages
from gate.suites.limits import MAX_LABELS, MAX_RUNS
from gate.suites.types import BlockOn, CaseClass


class SuiteToleranceSpec(ToleranceSpec):
    suite: Share | None = Field(None, description="Drop in mean accuracy. Default 0.03.")
    slice: Share | None = Field(
        None, description="Drop in one label, tag, field or check, among many cases. Default 0.2."
    )
    total: Share | None = Field(
        None, description="Drop in mean accuracy over many changes. With none, that only warns."
    )
    side_by_side: Share | None = Field(
        None, description="Share of cases by which the old reply may win more often. Default 0.03."
    )


class CasesPassingSpec(Spec):
    share: Share = Field(description="The share of cases that must reach the accuracy.")
    accuracy: Share


class SuiteRequireSpec(RequireSpec):
    cases_passing: CasesPassingSpec | None = None


class AnswerSpec(Spec):
    labels: list[Text] = Field([], max_length=MAX_LABELS, description="The possible answers.")
    field: Text | None = Field(None, description="Dotted path of the answer in a JSON reply.")
    pattern: Text | None = Field(None, description="A Python pattern whose group is the answer.")
    json_schema: Annotated[Any, either(str, dict[str, Any])] = Field(
        None, alias="schema", description="A JSON Schema, or its file, that replies must meet."
    )
    send_schema: bool = Field(True, description="Send the schema as response_format.")
    fallback: Text | None = Field(None, description="The label when none can be read.")
    pick: Literal["first", "last"] | None = Field(
        None, description="Which label counts if a reply names several."
    )
    allow_fences: bool = Field(True, description="Read JSON from inside a Markdown fence.")
    allow_truncated: bool = Field(False, description="Read a reply that hit the token limit.")
    as_sent: bool = Field(
        False, description="Checks alone decide, and read the reply untrimmed, as in promptfoo."
    )


class ColumnsSpec(Spec):
    id: Text | None = None
    input: Text | None = None
    expect: Text | None = None
    case_class: Text | None = Field(None, alias="class")
    known_failure: Text | None = None
    tags: Text | None = None
    images: Text | None = None
    files: Text | None = None


class EmbeddingsSpec(Spec):
    provider: Provider | None = Field(None, description="Default: the suite's; local for MiniLM.")
    model: Text


class PricesSpec(Spec):
    input: Price
    output: Price
    cached_input: Price | None = None
    cache_write: Price | None = Field(None, description="Default: 1.25 times `input`.")
    currency: str = Field("USD", pattern="^[A-Z]{3}$")


class PromptfooSpec(Spec):
    config: Text = Field(description="The promptfoo config file.")
    prompt: Text | None = Field(None, description="Its label, its file, or #2. Default: the first.")
    provider: Text | None = Field(None, description="Its label or its id. Default: the first.")


class SuiteSpec(Spec):
    provider: Provider = Field("openai", description="Reads NAME_API_KEY and NAME_BASE_URL.")
    model: Text = Field(
        "", description="The model that production uses, unless the prompt's file names it."
    )
    app: AppSpec | None = Field(None, description="Instead of a prompt: your own code, to run.")
    promptfoo: PromptfooSpec | None = Field(
        None, description="Read the prompt, the model's settings and the cases from this config."
    )
    api: ApiName = Field(
        "chat", description="Chat Completions, OpenAI's Responses or Anthropic's Messages."
    )
    temperature: Temperature | None = Field(None, description="If left out, none is sent.")
    params: Params = Field({}, description="Further fields of the request.")
    prompt: Text | None = Field(
        None,
        description="The system message (a file, or FILE::NAME), or a .prompty or .prompt file.",
    )
    messages: Messages = Field([], description="Instead of `prompt`: messages, or their FILE::KEY.")
    template: Literal["plain", "format", "jinja"] | None = Field(
        None, description="Placeholder syntax: {{ name }}, Python's {name}, or Jinja."
    )
    input_var: Text = Field("input", description="The placeholder that a case's input fills.")
    tools: Annotated[Any, either(str, list[dict[str, Any]])] = Field(
        None, description="Tool definitions, or their file."
    )
    tool_results: Values = Field({}, description="What each tool gives back, by its name.")
    answer: AnswerSpec | None = Field(None, description="How to read the answer in a reply.")
    cases: Annotated[Any, either(str, list[str | CaseSpec])] = Field(
        description="A case file, several, or the cases themselves."
    )
    columns: ColumnsSpec | None = Field(None, description="The case files' column for each key.")
    checks: list[CheckSpec] = Field([], description="What every right sample must satisfy.")
    side_by_side: SideBySideSpec | None = Field(
        None, description="A judge that compares the old reply with the new. It needs no labels."
    )
    case_class: Class = Field(
        CaseClass.QUALITY, alias="class", description="What the cases assert."
    )
    block_on: BlockOn = Field(
        BlockOn.ANY_CASE, description="Block on a loss in any one case, or on a loss overall."
    )
    runs: int = Field(
        40, ge=1, le=MAX_RUNS, description="Samples per case in a baseline. Under net_loss, 4."
    )
    tolerance: SuiteToleranceSpec | None = Field(None, description="Drops that do not block.")
    require: SuiteRequireSpec | None = Field(None, description="Absolute floors.")
    embeddings: EmbeddingsSpec | None = Field(None, description="The model that `similar` uses.")
    prices: PricesSpec | None = Field(None, description="Per million tokens.")
    recording: Text | None = Field(None, description="The replies that plumbing cases replay.")
