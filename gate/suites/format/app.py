"""What a suite's `app` block may hold."""

import contextlib
import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gate.suites.format.field_types import Spec, Text, Texts, Words
from gate.suites.readers.located_values import typed

_FROM_OUTSIDE = (
    "a suite cannot set an address or a header. Give only `path` here. Start the service with "
    "`serve` or pass --url, and put headers in the variable APP_CUSTOM_HEADERS."
)


def _body(value: Any) -> Any:
    """JSON that is written as text is JSON too, or a quote in an input would break it."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            return json.loads(value)
    return typed(value)


class HttpSpec(Spec):
    path: Text = Field("/", description="From the service's address, such as /api/chat.")
    method: Literal["POST", "GET", "PUT", "PATCH"] = Field("POST", description="The HTTP method.")
    body: Annotated[Any, BeforeValidator(_body)] = Field(
        None, description="JSON or text, with placeholders such as {{ input }}."
    )
    reply: Text | None = Field(None, description="Where the reply is in the JSON: data.text.")

    @model_validator(mode="before")
    @classmethod
    def _no_address(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.keys() & {"url", "base_url", "host", "headers"}:
            raise ValueError(_FROM_OUTSIDE)
        return value

    @model_validator(mode="after")
    def _is_a_call(self) -> Self:
        if not re.fullmatch(r"/(?!/)[^#\\]*", self.path) or not self.path.isprintable():
            raise ValueError(f"`path` should start with one /, as /api/chat does; {_FROM_OUTSIDE}")
        if {".", ".."} & set(self.path.partition("?")[0].split("/")):
            raise ValueError("`path` cannot have . or .. in it. Write the whole path.")
        if self.method == "GET" and self.body is not None:
            raise ValueError("GET sends no `body`. Use `path`, as in /ask?q={{ input }}.")
        return self


class AppSpec(Spec):
    command: Words = Field([], description="A program and its arguments. It gets JSON on stdin.")
    function: Text | None = Field(None, description="Instead of `command`: FILE.py::NAME.")
    http: HttpSpec | None = Field(None, description="Instead of `command`: a call to a service.")
    serve: Words = Field([], description="Starts that service, on the port in the variable PORT.")
    watch: Texts = Field([], description="The files whose changes are checked. * and ** match.")
    setup: Words = Field([], description="Prepares a temporary checkout of another commit.")

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if self.serve and not self.http:
            raise ValueError("`serve` needs `http`, which says how to call the service.")
        if sum(map(bool, (self.command, self.function, self.http))) != 1:
            raise ValueError("give exactly one of `command`, `function` and `http`.")
        if self.function and not re.fullmatch(r".+\.py::\w+(\.\w+)*", self.function.strip()):
            raise ValueError("`function` should be FILE.py::NAME, such as ../app/main.py::answer.")
        return self
