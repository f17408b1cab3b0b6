"""A logged request's provider, model and settings, in the form of Chat Completions."""

import contextlib
import math
import re
from functools import lru_cache
from typing import Any

from gate.logs.types import Entry, decoded, first, mapping

_NUMBERS = (
    *("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty"),
    *("max_tokens", "max_completion_tokens", "min_p", "repetition_penalty"),
)
_OTHERS = (
    *("stop", "reasoning_effort", "verbosity", "tools", "tool_choice", "parallel_tool_calls"),
    *("response_format", "logit_bias", "reasoning", "thinking", "text", "output_config"),
    *("guided_choice", "guided_json", "guided_regex", "chat_template_kwargs"),
)
_NO_SETTINGS = re.compile(
    r"model|messages|contents|input|prompt|system.*|instructions|(generation_)?config|extra_.*|n"
    r"|stream.*|user|metadata|labels|store|timeout|service_tier|safety_identifier|.*cache.*"
    r"|(top_)?logprobs|include|http_options|automatic_function_calling|anthropic_version|candidate_count"
)
_GEMINI = ("response_schema", "response_json_schema", "response_mime_type")
_NESTED = ("config", "generationConfig", "generation_config", "extra_body")
_PRIVATE = ("headers", "authorization", "authorization_token", "user_location")
"""Fields of the providers' own tools."""
_RENAMED = {"max_output_tokens": "max_tokens", "stop_sequences": "stop", "functions": "tools"}
_DEFAULTS: tuple[Any, ...] = (
    "auto",
    {"type": "auto"},
    {"type": "text"},
    "",
    "None",
    "NOT_GIVEN",
    [],
    {},
    None,
)
_FILLERS = (("frequency_penalty", 0), ("presence_penalty", 0), ("top_p", 1))
"""Loggers add these defaults, which some APIs refuse."""
_MAKERS = {"openai": r"gpt-(?!oss)|o\d|chatgpt", "anthropic": "claude", "gemini": "gemini"}
_PROVIDERS = {"azure": r"az(ure|\.)", "gemini": "google|gcp|vertex|gemini", "mistral": "mistral"}
_FRAMEWORKS = ("langchain", "litellm", "gemini", "")
"""As a provider, these give way to the model's name. Google's agents say `gemini` for any model."""


def maker(model: str) -> str | None:
    """The provider whose own model this is."""
    return next((name for name, start in _MAKERS.items() if re.match(start, model)), None)


def read_settings(entry: Entry, more_tools: list[Any]) -> dict[str, Any]:
    """Only fields that shape the reply are kept. The others may say who the user was."""
    body, reply = entry.body, mapping(entry.reply)
    given = mapping(first(body, *_NESTED)) | {
        key: value for key, value in body.items() if value is not None
    }
    settings: dict[str, Any] = {}
    for key, value in given.items():
        if name := _name(key):
            value = _number(value) if name in _NUMBERS else _value(value, name)
            if value not in _DEFAULTS and (name, value) not in _FILLERS:
                settings[name] = value
    _move_schema(settings)
    model = first(body, "model", "model_name") or first(
        reply, "model", "modelVersion", "model_version"
    )
    if isinstance(model, str):
        provider, model = _provider(str(entry.provider or "").lower(), model)
        settings |= {"provider": provider, "model": model, "api": _api(entry, reply, provider)}
    flat = settings.get("api") == "responses"
    if tools := [
        t for tool in settings.pop("tools", more_tools) for t in _tools(decoded(tool), flat)
    ]:
        return settings | {"tools": tools}
    return {k: v for k, v in settings.items() if k not in ("tool_choice", "parallel_tool_calls")}


def left_out(entry: Entry) -> list[str]:
    """Other fields that may shape the reply. Most loggers mix their own among the request's."""
    given = mapping(first(entry.body, *_NESTED)) | (entry.body if entry.is_whole else {})
    names = (_snake(key) for key, value in given.items() if value and not _name(key))
    return sorted(name[:40] for name in names if not _NO_SETTINGS.fullmatch(name))


def _snake(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()


def _api(entry: Entry, reply: dict[str, Any], provider: str) -> str:
    roles = (
        [mapping(m).get("role") for m in entry.body.get("messages") or ()] if entry.is_whole else []
    )
    through_chat = entry.is_whole and ("choices" in reply or "system" in roles)
    if (provider == "anthropic" and not through_chat) or "stop_reason" in reply:
        return "messages"
    by_shape = reply.get("object") == "response" or first(entry.body, "input", "instructions")
    return "responses" if by_shape or "response" in f"{entry.provider} {entry.address}" else "chat"


@lru_cache(maxsize=256)
def _provider(named: str, model: str) -> tuple[str, str]:
    provider = next((name for name, start in _PROVIDERS.items() if re.match(start, named)), None)
    provider = provider or re.sub(
        r"[^a-z0-9]+", "_", re.sub(r"\.(chat|responses|messages)$", "", named)
    )
    prefix, _, rest = model.partition("/")
    if rest and (prefix in (provider, "models") or (not provider and prefix in _MAKERS)):
        model = rest
    if provider in _FRAMEWORKS:
        provider = maker(model) or ("gemini" if provider == "gemini" else "openai")
    return provider, model


@lru_cache(maxsize=1024)
def _name(key: str) -> str | None:
    name = _RENAMED.get(_snake(key), _snake(key))
    return name if name in (*_NUMBERS, *_OTHERS, *_GEMINI) else None


def _number(value: Any) -> float | None:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return (
                int(value if isinstance(value, int) else number) if number.is_integer() else number
            )
    return None


def _value(value: Any, name: str) -> Any:
    value = (
        {"true": True, "false": False}.get(value, decoded(value))
        if isinstance(value, str)
        else value
    )
    if name in ("reasoning", "thinking", "text", "output_config"):
        return {key: inner for key, inner in mapping(value).items() if inner not in _DEFAULTS}
    wanted = {"tools": list, "response_format": dict}.get(name, object)
    return value if isinstance(value, wanted) else None


def _tools(tool: Any, flat: bool) -> list[Any]:
    """`flat` is the form of Responses, where a tool is strict unless it says otherwise."""
    if not isinstance(tool, dict):
        return []
    if declared := first(tool, "function_declarations", "functionDeclarations"):
        return [one for function in declared for one in _tools(_from_gemini(function), flat)]
    if "name" not in tool or tool.get("type", "function") not in ("function", "custom"):
        return [{k: v for k, v in tool.items() if k not in _PRIVATE}]
    schemas = ("input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")
    parts = {key: tool.get(key) for key in ("name", "description", "strict")}
    parts["parameters"] = decoded(first(tool, "parameters", *schemas))
    function = {key: value for key, value in parts.items() if value is not None}
    if tool.get("type") == "custom" and "parameters" not in function:
        return [tool]
    return [{"type": "function"} | (function if flat else {"function": function})]


def _move_schema(settings: dict[str, Any]) -> None:
    """Each API has a place of its own for the reply's format."""
    schema, other, media_type = (settings.pop(name, None) for name in _GEMINI)
    found: Any = {"type": "json_object"} if media_type == "application/json" else None
    if isinstance(schema := schema or other, dict):
        found = {"type": "json_schema", "schema": _from_gemini(schema)}
    for parent in ("text", "output_config"):
        found = settings.get(parent, {}).pop("format", found)
        if not settings.get(parent, True):
            del settings[parent]
    found = mapping(settings.get("response_format", found))
    if "schema" in found:
        described = {key: v for key, v in found.items() if key != "type" and v is not None}
        found = {"type": "json_schema", "json_schema": {"name": "answer"} | described}
    settings.pop("response_format", None)
    if found.get("type") in ("json_schema", "json_object"):
        settings["response_format"] = found


def _from_gemini(value: Any) -> Any:
    """Gemini's schemas write types in capitals."""
    if isinstance(value, dict):
        return {
            key: inner.lower() if key == "type" and isinstance(inner, str) else _from_gemini(inner)
            for key, inner in value.items()
            if inner is not None
        }
    return list(map(_from_gemini, value)) if isinstance(value, list) else value
