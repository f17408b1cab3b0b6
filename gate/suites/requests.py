"""The fields of a suite's requests other than its messages."""

from collections.abc import Mapping
from typing import Any

from gate.errors import InputError
from gate.suites.problems import Place
from gate.suites.sources import read_data
from gate.suites.spec import SuiteSpec
from gate.suites.text import Files


def request_params(
    spec: SuiteSpec, schema: Mapping[str, Any] | None, place: Place, files: Files
) -> dict[str, Any]:
    params = dict(spec.params)
    if spec.tools is not None:
        if "tools" in params:
            raise place.error("is also given under `params`. Keep one.", "tools")
        with place.at("tools"):
            params["tools"] = _tools(read_data(spec.tools, files))
    if schema is not None and spec.answer and spec.answer.send_schema:
        if "response_format" in params:
            raise place.error(
                "`answer.schema` is sent as this. Remove it, or set `answer.send_schema: false`.",
                "params",
                "response_format",
            )
        strict = {"strict": True} if schema.get("type") == "object" and _is_strict(schema) else {}
        params["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, **strict},
        }
    return params


def _tools(tools: Any) -> list[Any]:
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise InputError("should be a list of tool definitions, or the name of its file.")
    return [tool if "type" in tool else {"type": "function", "function": tool} for tool in tools]


def _is_strict(schema: Any) -> bool:
    """Whether providers will take the schema in strict mode; they refuse any other."""
    if not isinstance(schema, dict):
        return True
    properties = schema.get("properties", {})
    if schema.keys() & {"allOf", "oneOf", "not", "if"}:
        return False
    if properties or schema.get("type") == "object":
        closed = schema.get("additionalProperties") is False
        if not closed or set(schema.get("required", ())) != set(properties):
            return False
    definitions = schema.get("$defs", {}) | schema.get("definitions", {})
    parts = [*properties.values(), *definitions.values(), *schema.get("anyOf", ())]
    return all(map(_is_strict, [*parts, schema.get("items")]))
