"""One call to an OpenAI-compatible endpoint, through the openai SDK."""

import json
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from gate.errors import MeasureError
from gate.exchange import Request
from gate.providers.backend import Completion, Retryable
from gate.providers.completions import read_completion
from gate.providers.endpoints import Endpoint
from gate.providers.failures import error_object, read_failure

MAX_RESPONSE_BYTES = 4 * 1024 * 1024
_SHORTEST_KEY = 8  # Anything shorter is a placeholder, and hiding it would garble replies.


class CompatibleBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._seen: set[int] = set()
        address, _, query = endpoint.address.partition("?")
        headers = {"Accept-Encoding": "identity"}  # So that the size limit sees the real size.
        if endpoint.provider == "azure":
            headers["api-key"] = endpoint.key
        with _openai_settings_hidden(endpoint.provider != "openai"):
            self._client = openai.AsyncOpenAI(
                api_key=endpoint.key or "none",
                base_url=address.rstrip("/").removesuffix("/chat/completions"),
                default_query=dict(parse_qsl(query)),
                default_headers=headers,
                max_retries=0,  # The pool retries, so that a rate limit slows every call.
                timeout=httpx2.Timeout(None, connect=10),
                http_client=openai.DefaultAsyncHttpxClient(
                    follow_redirects=False, event_hooks={"response": [_limit_size]}
                ),
            )

    async def complete(self, request: Request, count: int) -> Completion:
        path = "/embeddings" if request.kind == "embedding" else "/chat/completions"
        try:
            response = await self._client.post(
                path, cast_to=httpx2.Response, body=request_body(request, count)
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, MeasureError):
                raise error.__cause__ from None
            # Only the kind: the text of a transport error can hold the request's headers.
            raise Retryable(f"no connection: {type(error.__cause__ or error).__name__}") from None
        return self._read(response, request, count)

    async def close(self) -> None:
        await self._client.close()

    def _read(self, response: httpx2.Response, request: Request, count: int) -> Completion:
        text, status = response.text, response.status_code
        if len(self._endpoint.key) >= _SHORTEST_KEY:
            text = text.replace(self._endpoint.key, "***")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None if text.lstrip().startswith("<") else text
        if status < 300 and isinstance(body, dict) and body.get("error"):
            code = str(error_object(body).get("code"))  # OpenRouter reports failures inside a 200.
            status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
        if status >= 300:
            return Completion((read_failure(status, body, response.headers, request, count),))
        repeated = hash((request.fingerprint, text)) in self._seen
        if isinstance(body, dict) and body.get("id"):
            self._seen.add(hash((request.fingerprint, text)))
        completion = read_completion(body, response.headers, repeated=repeated)
        return replace(completion, replies=completion.replies[:count])


def request_body(request: Request, count: int) -> dict[str, Any]:
    """Nothing that the suite left unset is sent: models differ in what they refuse."""
    if request.kind == "embedding":
        return {"model": request.model, "input": request.messages[0]["content"]}
    body = {**request.params, "model": request.model, "messages": list(request.messages)}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    return body | ({"n": count} if count > 1 else {})


@contextmanager
def _openai_settings_hidden(hide: bool) -> Iterator[None]:
    """The SDK sends OpenAI's organisation, project and custom headers to any address."""
    names = [name for name in os.environ if hide and name.startswith("OPENAI_")]
    saved = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(saved)


async def _limit_size(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise MeasureError(
                    f"A response passed the limit of {MAX_RESPONSE_BYTES // 2**20} MiB. "
                    "Set `params.max_completion_tokens`."
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
