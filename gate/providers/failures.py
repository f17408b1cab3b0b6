"""Telling a provider's errors apart: wait and retry, stop, or hold it against the model."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from gate.errors import NoAccess, Outage, Rejected
from gate.exchange import Reply, Request
from gate.providers.backend import Retryable
from gate.providers.endpoints import variable

LONGEST_WAIT = 120.0
"""A provider that asks for more patience than this has run out of allowance."""

_SPENT = re.compile(r"insufficient_quota|credit_balance|(usage|spend)_limit_exceeded")
_DAILY = re.compile(r"per.?day|\b[TR]PD\b|daily", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key (is )?(not valid|invalid|expired)|valid api.?key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit balance is too low", re.IGNORECASE)
_FAILED_GENERATIONS = ("json_validate_failed", "tool_use_failed", "output_parse_failed")
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|h|m|s)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class BatchRefused(Rejected):
    """A request for several replies was refused, perhaps only for being one."""


def read_failure(
    status: int, body: Any, headers: Mapping[str, str], request: Request, count: int
) -> Reply:
    """The model's own failure, as a reply. Raises for a failure of the call."""
    error = error_object(body)
    message = " ".join(str(error.get("message") or "").split())[:300].rstrip(".")
    codes = f"{error.get('type')} {error.get('code')}"
    name = request.provider
    said = f"HTTP {status}: {message}" if message else f"HTTP {status}"

    if status == 402 or _SPENT.search(codes) or _NO_CREDIT.search(message):
        raise Outage(f"The quota at {name} is spent ({said}). Add credit or raise the limit.")
    moderated = "content_filter" in codes or "flagged" in message
    if status == 401 or (status == 403 and not moderated) or _BAD_KEY.search(message):
        raise NoAccess(f"{name} refused the key ({said}). Check {variable(name, 'API_KEY')}.")
    if status == 429:
        raise _rate_limit(name, said, _wait(headers, message))
    if status in (408, 409, 425, 498) or status >= 500:
        raise Retryable(said, wait=_retry_after(headers))
    if status < 400:
        address = variable(name, "BASE_URL")
        raise Outage(f"{name} redirects elsewhere ({said}). Set {address} to the final address.")
    generated = "failed_generation" in error or error.get("code") in _FAILED_GENERATIONS
    if generated and count == 1:
        return Reply(text=str(error.get("failed_generation") or ""), finish="invalid")
    param = error.get("param")
    about_batch = count > 1 and status in (400, 422) and param in (None, "", "n") and not moderated
    if moderated:
        raise Rejected(f"The content filter at {name} blocked the request ({said}).")
    refusal = f"{name} rejected the request ({said}). {_remedy(status, param, request)}"
    raise BatchRefused(refusal) if about_batch else Rejected(refusal)


def error_object(body: Any) -> Mapping[str, Any]:
    """Gemini wraps its error in an array; Ollama's is a string; vLLM's may have no wrapper."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body.get("detail") or body
    return body if isinstance(body, dict) else {"message": body}


def _remedy(status: int, param: Any, request: Request) -> str:
    if status == 413:
        return "Lower `params.max_completion_tokens`, which counts up front, or shorten the prompt."
    if status == 404:
        address = variable(request.provider, "BASE_URL")
        return f"Check that the model {request.model} exists, and that {address} is right."
    if param and param not in ("messages", "model"):
        return f"Change or remove the parameter `{param}`; a null under `params` is not sent."
    return "Check the suite's model, parameters and prompt length."


def _rate_limit(name: str, said: str, wait: float | None) -> Exception:
    if (wait or 0) > LONGEST_WAIT or (wait is None and _DAILY.search(said)):
        when = f"in {wait / 60:.0f} minutes" if wait else "when it resets"
        return Outage(f"The quota at {name} is spent ({said}). Run again {when}, or raise it.")
    return Retryable(said, wait=wait, limited=True)


def _wait(headers: Mapping[str, str], message: str) -> float | None:
    if (wait := _retry_after(headers)) is not None:
        return wait
    if hint := re.search(r"(?:try again|retry) in (\S+)", message):
        return _duration(hint[1])
    for kind in ("requests", "tokens"):
        if headers.get(f"x-ratelimit-remaining-{kind}") == "0":
            return _duration(headers.get(f"x-ratelimit-reset-{kind}", ""))
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", "ms"), ("retry-after", "s")):
        if _DURATION.fullmatch(value := headers.get(header, "") + unit):
            return _duration(value)
    try:
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError):
        return None


def _duration(text: str) -> float | None:
    """Seconds from a duration such as `172ms` or `2m59.56s`."""
    parts = _DURATION.findall(text)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
