"""What to tell the user about a request that the provider rejected."""

import re
from typing import Any

from gate.messages import Request
from gate.providers.endpoints import variable
from gate.providers.http import messages, responses

_SCHEMA = re.compile(r"response_format|text\.format|output_config\.format|json_schema")
_RENAMED = {"responses": responses.FIELDS, "messages": messages.FIELDS}
_ABOUT_A_PDF = re.compile(r"pdf|file|document|page", re.IGNORECASE)
_IMAGE_LIMIT = " Anthropic takes a file of 7.5 MB, or 3.75 MB through Bedrock and Google Cloud."
_ABOUT_THE_PROMPT = ("messages", "model", "input", "instructions", "system")


def names(message: str, parameter: str) -> bool:
    return bool(re.search(rf"\b{re.escape(parameter)}\b", message))


def remedy(status: int, param: Any, message: str, request: Request) -> str:
    param = _as_written(param or _named_parameter(message, request), request)
    if advice := _for_status(status, request):
        return advice
    if request.api == "messages" and all(m["role"] != "user" for m in request.messages):
        return (
            "This API needs a user message. Give the case an `input`, or send the prompt as one: "
            "`messages: [{role: user, file: FILE}]`."
        )
    if request.api == "chat" and "/v1/responses" in message:
        return (
            "Use the Responses API (`api: responses`). If production turns reasoning off instead, "
            "set `reasoning_effort: none` under `params`."
        )
    if param == "temperature":
        return (
            "Change or remove `temperature`, to match what production sends. "
            "Many models take none while they reason."
        )
    if "word 'json'" in message.lower():
        return "JSON mode needs that word. Ask for JSON in the prompt."
    has_schema = "json_schema" in str(request.params.get("response_format"))
    if has_schema and _SCHEMA.search(f"{param} {message}"):
        return _for_schema(request)
    if any(image.is_pdf for image in request.images) and _ABOUT_A_PDF.search(message):
        return "Check that the model reads PDFs, and that none is encrypted or has too many pages."
    if request.images and "image" in message.lower():
        limit = _IMAGE_LIMIT if request.api == "messages" else ""
        return (
            f"Check that the model reads images, and that they are within its size limits.{limit}"
        )
    if isinstance(param, str) and not param.startswith(_ABOUT_THE_PROMPT):
        return f"Change or remove the parameter `{param}`; a null under `params` is not sent."
    return "Check the suite's model, parameters and prompt length."


def _for_status(status: int, request: Request) -> str | None:
    if status == 413 and request.images:
        return "Make the case's images or PDFs smaller, or shorten the prompt."
    if status in (413, 429):
        limits = (name for name in request.params if re.fullmatch(r"max_\w*tokens", name))
        limit = next(limits, "max_completion_tokens")
        return f"Lower `params.{limit}`, which counts in full, or shorten the prompt."
    if status == 403:
        return f"Allow the model {request.model} for this key, or name another."
    if status in (404, 405):
        address = variable(request.provider, "BASE_URL")
        api = "" if request.api == "chat" else f" It must offer the {request.api.title()} API."
        return f"Check that the model {request.model} exists, and that {address} is right.{api}"
    return None


def _for_schema(request: Request) -> str:
    unsent = "or set `answer.send_schema: false` to check replies against it without sending it."
    if request.provider != "anthropic" and request.api != "messages":
        return f"Change the schema in `response_format` or `answer.schema`, {unsent}"
    required = " and every property required" if request.api == "chat" else ""
    return (
        "Anthropic takes only a schema with `additionalProperties: false` on every object"
        f"{required}, and no numeric or length limits. Change the schema, {unsent}"
    )


def _named_parameter(message: str, request: Request) -> str | None:
    """The parameter that an error names, where the provider has no field for that."""
    sent = [*request.params, *([] if request.temperature is None else ["temperature"])]
    renamed = _RENAMED.get(request.api, {})
    sent += [renamed[name] for name in request.params if name in renamed]
    if request.api == "messages":
        sent.append("max_tokens")
    return next((name for name in sent if names(message, name)), None)


def _as_written(param: Any, request: Request) -> Any:
    """The suite's name for a field that was sent under another."""
    for old, new in _RENAMED.get(request.api, {}).items():
        if old in request.params and re.match(rf"{re.escape(new)}\b", str(param)):
            return old
    return param
