"""Deciding what a provider's error means: retry, stop, or count it as the model's failure."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from gate.errors import NoAccess, Outage, Rejected
from gate.messages import Reply, Request
from gate.providers.backend import Retryable
from gate.providers.endpoints import variable
from gate.providers.http.remedies import names, remedy
from gate.providers.http.values import as_mapping, as_text
from gate.providers.our_choices import ChoiceRefused

LONGEST_WAIT = 80.0
"""The most seconds to wait for a rate limit to end. A per-minute limit resets sooner than this."""

_SPENT = re.compile(r"insufficient_quota|credit_balance|(usage|spend)_limit_(exceeded|reached)")
_DAILY = re.compile(r"per.?day|\b[TR]PD\b|daily", re.IGNORECASE)
_PER_MINUTE = re.compile(r"per.?min|\b[TR]PM\b", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|model_permission|access to (the )?model", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key (is )?(not valid|invalid|expired)|valid api.?key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit balance is too low|reached your specified .*limit", re.IGNORECASE)
_FILTERED = re.compile(r"content_filter|content_policy|policy_violation")
_OUTPUT_CAP = re.compile(r"output limit was reached", re.IGNORECASE)
_BAD_INPUT = re.compile(r"invalid_prompt|data_residency_mismatch|.*(image|policy|pdf|_file).*")
"""The codes of a failed response that another attempt would not change."""
_FAILED_GENERATIONS = ("json_validate_failed", "tool_use_failed", "output_parse_failed")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class BatchRefused(Rejected):
    """A request for several replies was refused, perhaps only because it asked for several."""


def real_status(status: int, body: Any) -> int:
    """The Responses API, OpenRouter and some gateways report a failure inside a 200."""
    if status >= 300 or not is_error(body):
        return status
    code = str(error_object(body).get("code"))
    if re.fullmatch(r"[45][0-9]{2}", code):
        return int(code)
    return 429 if code == "rate_limit_exceeded" else 400 if _BAD_INPUT.fullmatch(code) else 502


def is_error(body: Any) -> bool:
    body = body[0] if isinstance(body, list) and body else body
    return isinstance(body, dict) and (
        bool(body.get("error")) or body.get("type") in ("error", "response.failed")
    )


def read_failure(
    status: int, body: Any, headers: Mapping[str, str], request: Request, count: int
) -> Reply:
    """Return a reply if the model failed to write one. Raise if the call itself failed."""
    error = error_object(body)
    message = " ".join(as_text(error.get("message")).split())
    details = as_mapping(error.get("details"))
    codes = f"{error.get('type')} {error.get('code')} {details.get('error_code')}"
    name = request.provider
    detail = f"HTTP {status}: {message[:300].rstrip('.')}" if message else f"HTTP {status}"

    capped = status == 400 and _OUTPUT_CAP.search(message)
    if capped or "failed_generation" in error or error.get("code") in _FAILED_GENERATIONS:
        if count > 1:  # It does not say how the batch's other replies went.
            raise BatchRefused(detail)
        return Reply(as_text(error.get("failed_generation")), "capped" if capped else "invalid")
    if status == 402 or _SPENT.search(codes) or _NO_CREDIT.search(message):
        raise Outage(f"The quota at {name} is spent ({detail}). Add credit or raise the limit.")
    if _FILTERED.search(codes) or (status in (400, 403) and "flagged" in message):
        raise Rejected(f"The content filter at {name} blocked the request ({detail}).")
    if status in (400, 401, 403) and "anthropic-workspace-id" in message:
        raise NoAccess(
            f"The key for {name} needs a workspace ({detail}). Set "
            f"{variable(name, 'CUSTOM_HEADERS')} to `anthropic-workspace-id: ID`."
        )
    forbidden = status == 403 and not _NO_MODEL.search(f"{codes} {message}")
    if status == 401 or forbidden or (status == 400 and _BAD_KEY.search(message)):
        raise NoAccess(f"{name} refused the key ({detail}). Check {variable(name, 'API_KEY')}.")
    if status == 429 and "request too large" not in message.lower():
        raise _rate_limit(name, detail, f"{message} {json.dumps(error.get('details'))}", headers)
    if status in (408, 409, 425, 498) or status >= 500:
        raise Retryable(detail, wait=retry_after(headers))
    if status < 400:
        address = variable(name, "BASE_URL")
        raise Outage(f"{name} redirects elsewhere ({detail}). Set {address} to the final address.")
    raise _rejection(status, error.get("param"), message, detail, request, count)


def _rejection(
    status: int, param: Any, message: str, detail: str, request: Request, count: int
) -> Rejected:
    advice = remedy(status, param, message, request)
    refusal = f"{request.provider} rejected the request ({detail}). {advice}"
    said = f"{param} {message}".replace("prompt caching", "cache_control")
    ours = frozenset(name for name in request.our_choices if names(said, name))
    if ours and status in (400, 422):
        return ChoiceRefused(refusal, ours)
    sent = ("model", "messages", "temperature", *request.params)
    about_batch = count > 1 and status in (400, 413, 422, 429) and param not in sent
    return BatchRefused(refusal) if about_batch else Rejected(refusal)


def error_object(body: Any) -> Mapping[str, Any]:
    """Gemini wraps its error in an array; Ollama's is a string; vLLM's may have no wrapper."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body.get("detail") or body
    return body if isinstance(body, dict) else {"message": body}


def _rate_limit(name: str, detail: str, text: str, headers: Mapping[str, str]) -> Exception:
    """A daily limit is an outage even if it names a short delay, which allows only one call."""
    wait = _wait(headers, text)
    if (wait or 0) > LONGEST_WAIT:
        when = f"in about {max(2, (wait or 0) / 60):.0f} minutes"
    elif _DAILY.search(text) and not _PER_MINUTE.search(text):
        when = "when the daily limit resets"
    else:
        return Retryable(detail, wait=wait, limited=True)
    return Outage(f"The quota at {name} is spent ({detail}). Run again {when}, or raise it.")


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    if (wait := retry_after(headers)) is not None:
        return wait
    if hint := re.search(r"(?:try again|retry) (?:in|after) (\d\S* ?[a-z]*)", text, re.IGNORECASE):
        return _duration(hint[1])
    for kind in ("requests", "tokens"):
        if headers.get(f"x-ratelimit-remaining-{kind}") == "0":
            return _duration(headers.get(f"x-ratelimit-reset-{kind}", ""))
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", "ms"), ("retry-after", "s")):
        if _DURATION.fullmatch(value := headers.get(header, "") + unit):
            return _duration(value)
    try:
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, OverflowError, ValueError):
        return None


def _duration(text: str) -> float | None:
    """Seconds from a duration such as `172ms` or `2m59.56s`."""
    parts = _DURATION.findall(text)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
