"""What the real services refuse, going by their documentation, their SDKs and users' reports.

The rules for an API's shape hold for every model. A vendor's own rules hold for the models that
have its names, such as `gpt-6-luna`. Nothing here uses the code that it tests.
"""

import base64
import importlib
import json
import re

from tests.support.model_server_cache import blocks
from tests.support.model_server_forms import image_url, parts
from tests.support.server import Response

_SDK_TYPES = {
    "chat": "openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming",
    "responses": "openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming",
    "messages": "anthropic.types.message_create_params.MessageCreateParamsNonStreaming",
}
_ROLES = {
    "chat": ("system", "developer", "user", "assistant", "tool"),
    "responses": ("system", "developer", "user", "assistant"),
    "messages": ("user", "assistant"),
}
_PARTS = {
    "chat": ("text", "image_url", "file"),
    "responses": ("input_text", "input_image", "input_file", "output_text"),
    "messages": (
        "text",
        "image",
        "document",
        "tool_use",
        "tool_result",
        "thinking",
        "redacted_thinking",
    ),
}
_CALL_ITEMS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
}
_SAMPLING = ("temperature", "top_p", "top_k")
_SHUT_DOWN = re.compile(r"gpt-5|gpt-5-mini|o3")
_NO_SAMPLING = re.compile(r"claude-(opus-4-[78]|[a-z]+-5)")
_IMAGE_STARTS = {"png": b"\x89PNG", "jpeg": b"\xff\xd8", "gif": b"GIF8", "webp": b"RIFF"}
_NOT_STRICT = (
    *("allOf", "oneOf", "not", "if", "uniqueItems", "contains", "patternProperties"),
    *("propertyNames", "minProperties", "maxProperties"),
)
_STRICT_FORMATS = re.compile(r"date|time|date-time|duration|email|hostname|ipv[46]|uuid")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength")


class _Refused(Exception):
    pass


def refusal(api, call, issued=()):
    """The error that the service would answer with, or None. `issued` are its earlier responses."""
    body = call.body
    if _SHUT_DOWN.fullmatch(body["model"]):
        return _error(api, 404, f"The model `{body['model']}` does not exist.")
    if api == "messages" and call.headers["authorization"] and call.headers["x-api-key"]:
        return _error(api, 401, "Request must not include both authorization and x-api-key.")
    try:
        _check_fields(api, body)
        _check_turns(api, body)
        _check_tools(api, body)
        _check_format(api, body)
        if api == "messages":
            _check_messages(body, call.headers)
        if body["model"].startswith("gpt-6"):
            _check_gpt_6(api, body)
        if body["model"].startswith("gemini"):
            for name in sorted(body.keys() & {"top_k", "safetySettings", "safety_settings"}):
                raise _Refused(f'Invalid JSON payload received. Unknown name "{name}".')
        _check_own_items(api, body, issued)
        if body["model"].startswith("claude"):
            _check_claude(api, body)
    except _Refused as refused:
        return _error(api, 400, *refused.args)
    return None


def _error(api, status, message, param=None):
    found = {"type": "invalid_request_error", "message": message}
    if api == "messages":
        return Response(status, {"type": "error", "error": found})
    return Response(status, {"error": found | {"param": param, "code": None}})


def _need(holds, message, param=None):
    if not holds:
        raise _Refused(message, param)


def _check_fields(api, body):
    """Other servers add fields of their own to Chat Completions, so only OpenAI's is closed."""
    if api == "chat" and not body["model"].startswith("gpt-"):
        return
    module, _, name = _SDK_TYPES[api].rpartition(".")
    known = set(getattr(importlib.import_module(module), name).__annotations__)
    for field in sorted(body.keys() - known - set(_SAMPLING if api == "messages" else ())):
        raise _Refused(f"Unknown parameter: '{field}'.", field)


def _check_turns(api, body):
    turns = body.get("input" if api == "responses" else "messages")
    _need(turns, "At least one message is required.", "messages")
    called, answered = [], []
    for turn in [] if isinstance(turns, str) else turns:
        if api == "responses" and (field := _CALL_ITEMS.get(turn.get("type"))):
            _need(isinstance(turn.get(field), str), "Not a string.")
            call = (
                turn.get("call_id") and f"{turn['type'].removesuffix('_output')} {turn['call_id']}"
            )
            (answered if field == "output" else called).append(call)
            continue
        if api == "responses" and turn.get("type", "message") != "message":
            continue
        _need(turn.get("role") in _ROLES[api], f"Unexpected role {turn.get('role')}.", "messages")
        extra = turn.keys() - {"role", "content", "type"}
        extra -= {"id", "status", "phase"} if api == "responses" else set()
        _need(api == "chat" or not extra, f"Unknown fields in a message: {extra}.", "messages")
        called += [call.get("id") for call in turn.get("tool_calls") or ()]
        answered += [turn.get("tool_call_id")] if turn["role"] == "tool" else []
        for part in parts(turn):
            _check_part(api, part)
            called += [part.get("id")] if part["type"] == "tool_use" else []
            answered += [part.get("tool_use_id")] if part["type"] == "tool_result" else []
    paired = None not in called + answered and sorted(called) == sorted(answered)
    _need(paired, "Each tool call needs one result with the same id.", "messages")


def _check_own_items(api, body, issued):
    """A reply that was signed, or that calls a custom tool, must come back as it was."""
    if api == "responses":
        sent = body["input"] if isinstance(body["input"], list) else []
        replies = [response.get("output", []) for response in issued]
    elif api == "messages":
        sent = [part for turn in body["messages"] for part in parts(turn)]
        replies = [response.get("content", []) for response in issued]
    else:
        sent = [call for turn in body["messages"] for call in turn.get("tool_calls") or ()]
        choices = (choice for response in issued for choice in response.get("choices", ()))
        replies = [choice["message"].get("tool_calls") or [] for choice in choices]
    for id_ in {_call_id(item) for item in sent} - {None}:
        own = [items for items in replies if id_ in map(_call_id, items)]
        is_whole = any(all(item in sent for item in items) for items in own)
        _need(is_whole or not own, f"The reply with {id_} was changed, or is missing a part.")
    if body.get("thinking", {}).get("type") == "enabled" and sent and api == "messages":
        last = [parts(turn) for turn in body["messages"][-2:]]
        if any(part["type"] == "tool_result" for part in last[-1]):
            _need("thinking" in last[0][0]["type"], "A turn must start with a thinking block.")
    if body["model"].startswith("gemini-3") and body["messages"][-1]["role"] == "tool":
        signed = any("extra_content" in call for call in sent)
        _need(signed, "Function call is missing a thought_signature.")
    for item in sent if api == "responses" and body.get("store") is False else ():
        known = item.get("type") != "reasoning" or "encrypted_content" in item
        _need(known, "Item not found. Items are not persisted when `store` is false.")


def _call_id(item):
    is_call = item.get("type") in ("tool_use", "function", "custom")
    return item.get("id") if is_call else item.get("call_id")


def _check_part(api, part):
    _need(part.get("type") in _PARTS[api], f"Invalid type of content: {part.get('type')}.")
    if part["type"] == "tool_use":
        _need(isinstance(part.get("input"), dict), "tool_use.input should be an object.")
    if "image" in part["type"]:
        url = re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64,(.+)", image_url(part) or "")
        _need(url, "Invalid image.")
        matches = base64.b64decode(url[2], validate=True).startswith(_IMAGE_STARTS[url[1]])
        _need(matches, "The image does not match its media type.")


def _check_tools(api, body):
    for tool in body.get("tools", ()):
        if tool.get("type", "function") != "function":
            continue
        _need(("type" in tool) == (api != "messages"), "Invalid tool type.", "tools")
        _need(("function" in tool) == (api == "chat"), "The tool has the wrong form.", "tools")
        function = tool.get("function", tool)
        key, other = "parameters", "input_schema"
        key, other = (other, key) if api == "messages" else (key, other)
        _need("name" in function and other not in function, "Invalid tool fields.", "tools")
        _need(api != "messages" or key in function, "tools.input_schema: Field required")
        if function.get("strict") and function.get(key) and api != "messages":
            _check_strict(function[key], "tools")
    if api == "messages":
        kind = isinstance(choice := body.get("tool_choice", {}), dict) and choice.get("type")
        _need(kind in (None, "auto", "any", "tool", "none"), "tool_choice: Invalid value")


def _check_format(api, body):
    if api == "chat":
        name, given = "response_format", body.get("response_format") or {}
        given = given | given.get("json_schema", {})
    else:
        outer = "text" if api == "responses" else "output_config"
        name, given = f"{outer}.format", body.get(outer, {}).get("format") or {}
    if given.get("type") == "json_schema":
        _need("schema" in given, f"Missing required parameter: '{name}.schema'.", name)
        wanted = {"type", "schema"}
        _need(given.keys() == wanted if api == "messages" else "name" in given, f"Invalid {name}.")
        if given.get("strict"):
            _check_strict(given["schema"], name)
    if given.get("type") == "json_object" and body["model"].startswith("gpt-"):
        said = json.dumps([body.get("messages"), body.get("input")]).lower()
        _need("json" in said, "The messages must contain the word 'json'.", "messages")
    if given and (api == "messages" or body["model"].startswith("claude")):
        _need(api == "messages" or given.get("strict"), f"{name}.json_schema.strict: Must be true")
        for part, _ in _schemas(given.get("schema")):
            closed = part.get("type") != "object" or part.get("additionalProperties") is False
            _need(closed and not part.keys() & _BOUNDS, f"{name}.schema: Not supported")


def _schemas(schema, depth=0):
    if isinstance(schema, dict):
        depth += "properties" in schema
        yield schema, depth
        inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
        for part in [*inner, schema.get("items")]:
            yield from _schemas(part, depth)
        for part in schema.get("$defs", {}).values():
            yield from _schemas(part)


def _check_strict(schema, param):
    def need(holds, problem):
        _need(holds, f"Invalid schema for {param}: {problem}.", param)

    need(schema.get("type") == "object" and "anyOf" not in schema, "the root must be an object")
    found = list(_schemas(schema))
    need(sum(len(part.get("properties", ())) for part, _ in found) <= 5000, "too many properties")
    for part, depth in found:
        need(depth <= 10, "it is nested too deeply")
        need(not part.keys() & _NOT_STRICT, "a keyword is not permitted")
        need(_STRICT_FORMATS.fullmatch(part.get("format", "date")), "the format is not valid")
        if "$ref" in part:
            need(len(part) == 1, "$ref cannot have other keywords")
            need(re.fullmatch(r"#(/(\$defs|definitions)/\w+)?", part["$ref"]), "bad reference")
        if "object" in str(part.get("type")):
            need(part.get("additionalProperties") is False, "additionalProperties must be false")
            every = set(part.get("required", ())) == set(part.get("properties", ()))
            need(every, "every property must be required")


def _check_messages(body, headers):
    version = headers.get("anthropic-version")
    _need(version in ("2023-06-01", "2026-10-21"), "anthropic-version: header is required")
    _need(isinstance(body.get("max_tokens"), int), "max_tokens: Field required")
    for name in sorted(body.keys() & _SAMPLING):
        _need(version == "2023-06-01", f"{name}: Extra inputs are not permitted")
    _need(body.get("temperature", 0) <= 1, "temperature: range: 0..1")
    lives = [mark.get("ttl", "5m") for _, mark in blocks(body) if mark]
    lives += [body["cache_control"].get("ttl", "5m")] if "cache_control" in body else []
    _need(len(lives) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    _need(lives == sorted(lives), "A ttl='1h' block must not come after a ttl='5m' block.")
    for part in (part for turn in body["messages"] for part in parts(turn)):
        _need(part.get("text") != "", "messages: text content blocks must be non-empty")
        _need(len(image_url(part) or "") < 10e6 or part["type"] != "image", "image exceeds 10 MB")
    _need(all(turn["content"] for turn in body["messages"]), "messages: content cannot be empty")
    _need(isinstance(body.get("stop_sequences", []), list), "stop_sequences: should be a list")
    if budget := body.get("thinking", {}).get("budget_tokens"):
        _need(1024 <= budget < body["max_tokens"], "`max_tokens` must exceed `budget_tokens`.")
        _need(body.get("temperature", 1) == 1, "`temperature` may only be 1 when thinking is on.")


def _check_gpt_6(api, body):
    effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
    for name in sorted(body.keys() & {"max_tokens", "n", "stop"}):
        raise _Refused(f"Unsupported parameter: '{name}' is not supported with this model.", name)
    if effort == "none":
        problem = "Unsupported value: 'reasoning_effort' does not support 'none'."
        _need("astra" not in body["model"], problem, "reasoning_effort")
        return
    for name in ("temperature", "top_p"):
        _need(body.get(name, 1) == 1, f"Unsupported value: '{name}' must be the default.", name)
    _need(
        api != "chat" or not body.get("tools"),
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
        "Use /v1/responses or set reasoning_effort to 'none'.",
        "reasoning_effort",
    )


def _check_claude(api, body):
    _need(api != "responses", "Not found.")
    _need(body.get("n", 1) == 1, "n: Input should be 1")
    for name in sorted(body.keys() & _SAMPLING):
        _need(not _NO_SAMPLING.match(body["model"]), f"`{name}` is deprecated for this model.")
    both = {"temperature", "top_p"} <= body.keys()
    _need(not both, "`temperature` and `top_p` cannot both be specified for this model.")
