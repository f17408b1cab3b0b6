"""The fields of a suite's requests other than its messages, in the form of Chat Completions."""

from collections.abc import Mapping
from typing import Any

from gate.errors import InputError
from gate.messages import Api, Request
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.prompts.references import read_data
from gate.suites.readers.files import Files
from gate.suites.requests.strict_mode import is_closed, is_strict

_PROMPT_FIELDS = {"responses": ("input", "instructions"), "messages": ("system",)}
_FORMAT_PARENTS = {"responses": "text", "messages": "output_config"}


def shared_request(
    spec: SuiteSpec, schema: Mapping[str, Any] | None, location: Location, files: Files
) -> Request:
    """What all of a suite's requests have in common. It has no messages."""
    for name in _PROMPT_FIELDS.get(spec.api, ()):
        if name in spec.params:
            problem = "set `prompt` or `messages` at the top of the suite instead."
            raise location.error(problem, "params", name)
    params = dict(spec.params)
    sent: dict[str, Any] = {}
    if spec.tools is not None:
        if "tools" in params:
            raise location.error("is also given under `params`. Keep one.", "tools")
        with location.at("tools"):
            tools = read_data(spec.tools, files)
            params["tools"] = _tools(tools) or None
        if tools:
            sent["tools"] = [_with_default_strictness(tool, spec.api) for tool in tools]
    if schema is not None and spec.answer and spec.answer.send_schema:
        _require_no_format(spec, location)
        params["response_format"] = _response_format(schema, strict=is_closed(schema))
        sent["response_format"] = _response_format(schema, strict=is_strict(schema))
    if spec.api != "chat":  # Format 1 knew only Chat Completions.
        params, sent = params | sent, {}
    corrections = {name: value for name, value in sent.items() if value != params[name]}
    return Request(
        spec.provider,
        spec.model,
        (),
        spec.temperature,
        params,
        api=spec.api,
        corrections=corrections,
    )


def _require_no_format(spec: SuiteSpec, location: Location) -> None:
    problem = "`answer.schema` is sent as this. Remove it, or set `answer.send_schema: false`."
    if "response_format" in spec.params:
        raise location.error(problem, "params", "response_format")
    parent = _FORMAT_PARENTS.get(spec.api)
    if parent and isinstance(spec.params.get(parent), dict) and "format" in spec.params[parent]:
        raise location.error(problem, "params", parent, "format")


def _response_format(schema: Mapping[str, Any], *, strict: bool) -> dict[str, Any]:
    described = {"name": "answer", "schema": schema, **({"strict": True} if strict else {})}
    return {"type": "json_schema", "json_schema": described}


def _tools(tools: Any) -> list[Any]:
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise InputError("should be a list of tool definitions, or the name of its file.")
    return [_tool(tool) for tool in tools]


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    """Convert a tool from the Responses API's or Anthropic's form to that of Chat Completions."""
    if tool.get("type", "function") != "function":
        return tool
    if "function" not in tool:
        renamed = {"parameters" if k == "input_schema" else k: v for k, v in tool.items()}
        tool = {"function": {key: value for key, value in renamed.items() if key != "type"}}
    if not isinstance(tool["function"], dict) or not isinstance(tool["function"].get("name"), str):
        raise InputError("has a tool with no `name`. Add one.")
    return {"type": "function", **tool}


def _with_default_strictness(written: dict[str, Any], api: Api) -> dict[str, Any]:
    """Without `strict`, Responses makes a tool strict where it can, and the other APIs do not.

    A tool that is written for one API and sent to another keeps the meaning that it had.
    """
    tool = _tool(written)
    if tool["type"] != "function" or "strict" in tool["function"]:
        return tool
    for_another_api = "function" in written or "input_schema" in written
    if api == "responses":
        default = {"strict": False} if for_another_api else {}
    else:
        for_responses = "type" in written and not for_another_api
        default = {"strict": True} if for_responses and is_strict(written.get("parameters")) else {}
    return tool | {"function": tool["function"] | default}
