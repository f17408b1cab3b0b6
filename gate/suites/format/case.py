"""What a case may hold."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gate.suites.format.checks import CheckSpec
from gate.suites.format.field_types import (
    Class,
    Input,
    Scalar,
    Share,
    Spec,
    Tags,
    Text,
    Texts,
    Values,
    either,
    failure_reason,
    image_list,
)
from gate.suites.format.messages import HistorySpec
from gate.suites.limits import MAX_IMAGES

MAX_TURNS = 50


class ToleranceSpec(Spec):
    case: Share | None = Field(None, description="Drop in one case's accuracy. Default 0.2.")
    stability: Share | None = Field(None, description="Drop in its stability. Default 0.2.")


class RequireSpec(Spec):
    accuracy: Share | None = Field(None, description="Each case is right at least this often.")
    never: Texts = Field([], description="Answers that no sample may give.")


class ImageSpec(Spec):
    file: Text = Field(description="A PNG, JPEG, GIF or WebP file in the repository.")
    detail: Literal["auto", "low", "high", "original"] | None = Field(
        None, description="OpenAI's setting. If left out, none is sent."
    )


Images = Annotated[
    list[ImageSpec],
    Field(max_length=MAX_IMAGES),
    BeforeValidator(image_list, json_schema_input_type=str | list[str | ImageSpec]),
]


Expect = Annotated[Any, either(Scalar, list[Scalar], dict[str, Any], None)]


class StepSpec(Spec):
    input: Input = Field(description="The user's message.")
    expect: Expect = Field(None, description="What this turn's reply should answer.")
    checks: list[CheckSpec] = Field([], description="What this turn's reply must satisfy.")


class CaseSpec(Spec):
    id: Text | None = Field(None, description="Unique in the suite. Default: made from the input.")
    input: Input | None = Field(None, description="The user's message.")
    expect: Expect = Field(
        None, description="A label, several acceptable labels, or fields of a JSON reply."
    )
    vars: Values = Field({}, description="Values for the prompt's placeholders.")
    images: Images = Field([], description="Image files, sent with the input.")
    files: Texts = Field([], description="PDF files, sent with the input.")
    history: list[HistorySpec] = Field([], description="Earlier turns, sent before the input.")
    turns: list[StepSpec] = Field(
        [], max_length=MAX_TURNS, description="Instead of `input`: the steps of a conversation."
    )
    tool_results: Values = Field({}, description="Added to the suite's, or in their place.")
    checks: list[CheckSpec] = Field([], description="Added to the suite's checks.")
    case_class: Class | None = Field(None, alias="class", description="Default: the suite's.")
    tolerance: ToleranceSpec | None = Field(None, description="Replaces the suite's tolerance.")
    require: RequireSpec | None = Field(None, description="Floors for this case.")
    known_failure: Annotated[Text | None, AfterValidator(failure_reason)] = Field(
        None, description="Why it fails. Exempts it from `require`."
    )
    tags: Tags = Field([], description="Groups of cases that are reported and judged together.")
    note: Text | None = Field(None, description="A comment. It is not sent to the model.")
