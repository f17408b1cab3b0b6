"""The kinds of value in a suite file, and the advice given for a key that does not belong."""

import re
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from gate.messages import Api
from gate.suites.format.errors import suggest
from gate.suites.readers.located_values import typed
from gate.suites.types import CaseClass

_CONNECTION_KEYS = ("api_key", "api_base", "base_url", "headers", "extra_headers")
TOKEN_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_REPLY_SETTINGS = ("reasoning_effort", "response_format", "seed", "stop", "tool_choice", "top_p")
_REQUEST_FIELDS = TOKEN_LIMITS + _REPLY_SETTINGS
_NUMERIC_PARAMS = ("frequency_penalty", *TOKEN_LIMITS, "presence_penalty", "top_k", "top_p")
_OTHER_NAMES = {"content": "text", "system": "prompt", "tests": "cases", "assert": "checks"}
_FROM_ENVIRONMENT = (
    "a suite cannot set an address or a key. Set NAME_BASE_URL and NAME_API_KEY in the "
    "environment, where NAME is the provider."
)
_RESERVED_PARAMS = {
    "model": "set `model` at the top of the suite instead.",
    "messages": "set `prompt` or `messages` at the top of the suite instead.",
    "temperature": "set `temperature` beside `params` instead.",
    "n": "the number of samples is set by `runs`. Remove it.",
    "stream": "replies are not streamed. Remove it.",
    "extra_body": "every entry of `params` goes into the body. Move its entries up a level.",
} | dict.fromkeys(_CONNECTION_KEYS, _FROM_ENVIRONMENT)


def _bad_key(key: str, problem: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{problem}", {"key": key, "problem": problem})


def as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def split_tags(value: Any) -> Any:
    tags = re.split(r"[,;|\n]", value) if isinstance(value, str) else as_list(value)
    return [tag for tag in tags if not isinstance(tag, str) or tag.strip()]


def image_list(value: Any) -> Any:
    """A cell may name several files. A comma separates them only after a file's ending."""
    if isinstance(value, str):
        names = re.split(r"[;|\n]|(?i:(?<=\.png|\.jpg|\.gif|\.pdf)|(?<=\.jpeg|\.webp)),", value)
        value = [name.strip() for name in names if name.strip()]
    return [{"file": item} if isinstance(item, str) else item for item in as_list(value)]


def _distinct(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(tag.strip() for tag in tags))


def _allowed_params(params: dict[str, Any]) -> dict[str, Any]:
    for key in sorted(params.keys() & _RESERVED_PARAMS):
        raise _bad_key(key, _RESERVED_PARAMS[key])
    for key in _NUMERIC_PARAMS:
        if isinstance(params.get(key), str):
            raise _bad_key(key, "should be a number, written without quotes.")
    if params.get("seed") is not None and type(params["seed"]) is not int:
        raise _bad_key("seed", "should be a whole number, or null to send none.")
    return params


def provider_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"should be a name such as openai or groq; {_FROM_ENVIRONMENT}")
    return name.lower()


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty. Fill it in or remove it.")
    return text


def failure_reason(text: str | None) -> str | None:
    """A spreadsheet's column says FALSE or no for the cases that are not known failures."""
    return None if text and text.strip().lower() in ("false", "no", "n", "0", "-", "n/a") else text


def _class_name(value: Any) -> Any:
    name = _lower(value)
    if isinstance(name, str) and name not in set(CaseClass):
        raise ValueError(
            f'"{value[:40]}" is not a test class. {suggest(name, map(str, CaseClass))} '
            "If it is the expected answer, add `columns: {expect: class}` to the suite."
        )
    return name


Scalar = str | float | bool
Input = Annotated[str, Field(min_length=1), BeforeValidator(as_text, json_schema_input_type=Scalar)]
Text = Annotated[Input, AfterValidator(_not_blank)]
Texts = Annotated[
    list[Text], BeforeValidator(as_list, json_schema_input_type=Scalar | list[Scalar])
]
Tags = Annotated[
    list[Text],
    BeforeValidator(split_tags, json_schema_input_type=Scalar | list[Scalar]),
    AfterValidator(_distinct),
]
Share = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Price = Annotated[float, Field(ge=0)]
Provider = Annotated[str, AfterValidator(provider_name)]
ApiName = Annotated[Api, BeforeValidator(_lower)]
Params = Annotated[dict[str, Any], BeforeValidator(typed), AfterValidator(_allowed_params)]
Values = Annotated[dict[str, Any], BeforeValidator(lambda value: typed(value, lossless=True))]
Class = Annotated[CaseClass, BeforeValidator(_class_name)]
Role = Literal["system", "developer", "user", "assistant", "tool"]


def either(*kinds: Any) -> Any:
    """Lists a value's types in the editor schema only. Checking it later gives clearer errors."""
    return BeforeValidator(lambda value: value, json_schema_input_type=reduce(or_, kinds))


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    @cache
    def keys(cls) -> tuple[str, ...]:
        return tuple(field.alias or name for name, field in cls.model_fields.items())

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if isinstance(value, dict):
            known = cls.keys()
            for key in (key for key in value if key not in known):
                meant = _OTHER_NAMES.get(key)
                unknown = f"unknown key. {suggest(meant if meant in known else key, known)}"
                if key == "labels" and "answer" in known:
                    unknown = "belongs under `answer`. Write `answer: {labels: [...]}`."
                elif key in _REQUEST_FIELDS and "params" in known:
                    unknown = f"is a field of the request. Write `params: {{{key}: ...}}`."
                raise _bad_key(key, _FROM_ENVIRONMENT if key in _CONNECTION_KEYS else unknown)
        return value


def _no_shell(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("should be a list, such as [node, answer.mjs]. No shell is used.")
    return value


Words = Annotated[list[Input], BeforeValidator(_no_shell)]
