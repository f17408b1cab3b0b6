"""Calling one version of an application over HTTP: one that we started, or a deployed one."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit, urlunsplit

import httpx2

from gate.errors import MeasureError
from gate.placeholders import fill, fill_text, names
from gate.providers.apps.processes import MAX_OUTPUT_BYTES, AppFailed, Fault, TimedOut
from gate.providers.apps.responses import Said, read_response, written_call
from gate.providers.apps.servers import Server
from gate.providers.backend import Retryable, user_message
from gate.providers.http.errors import retry_after

_MOST_BYTES = 16 * MAX_OUTPUT_BYTES
"""A stream wraps every few letters in an event."""
_NOT_REACHED = "Check the address and `path`. A key goes in the variable APP_CUSTOM_HEADERS"
_EARLIER_TURNS = re.compile(r"\b(history|(ui_)?messages|conversation_id)\b")
_STREAM_ENDS = re.compile(rb"\ndata: ?\[DONE\]\s+\Z")
_SHORTEST_MODEL_CALL = 0.2


class Service:
    def __init__(
        self, http: Mapping[str, Any], where: Server | str, headers: Mapping[str, str], name: str
    ) -> None:
        self._name = name
        self._http = http
        self._where = where
        self.server = where if isinstance(where, Server) else None
        self._headers = {"cache-control": "no-cache"} | {k.lower(): v for k, v in headers.items()}
        self._client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_keepalive_connections=0),  # So it needs no closing.
            trust_env=not self.server,  # A proxy cannot reach our loopback.
        )
        self._warm: asyncio.Event | None = None
        self._first_took: dict[tuple[str, int], float] = {}
        self._remembered: set[str] = set()
        self._parts: dict[str, dict[int, tuple[Any, ...]]] = {}
        """By conversation, and by the place of a reply in its history."""
        self.notices: dict[str, None] = {}

    async def call(self, request: str, given: dict[str, Any], seconds: float) -> tuple[str, bool]:
        """The output, and whether it seems to be from a cache."""
        if self._warm:  # The first call runs alone, so that only one is slow for warming up.
            await self._warm.wait()
        self._warm = self._warm or asyncio.Event()
        try:
            while (answer := await self._send(given, seconds)) is None:
                pass
        finally:
            self._warm.set()
        (output, parts, notice), cached, took = answer
        self.notices.update(dict.fromkeys(filter(None, [notice])))
        if parts and (conversation := given.get("conversation_id")):
            self._parts.setdefault(conversation, {})[len(given["history"]) + 1] = parts
        return output, self._is_remembered(request, output, took) or cached

    def _is_remembered(self, request: str, output: str, took: float) -> bool:
        """The same reply, 20 times as fast. For one request alone, that may be chance."""
        # Calls that are made together all miss a cache, and it may keep any of their replies.
        first = self._first_took.setdefault((request, hash(output)), took)
        if first >= max(20 * took, _SHORTEST_MODEL_CALL):
            self._remembered.add(request)
            return len(self._remembered) > 1
        return False

    async def _send(self, given: dict[str, Any], seconds: float) -> tuple[Said, bool, float] | None:
        """None if the server is still starting."""
        address = self._where if isinstance(self._where, str) else await self._where.address()
        process = self.server and self.server.process
        request, started = self._request(address, given), time.monotonic()
        response, data = None, bytearray()
        try:
            async with asyncio.timeout(seconds):
                response = await self._client.send(request, stream=True)
                async for chunk in response.aiter_bytes():
                    data += chunk
                    if len(data) > _MOST_BYTES:
                        raise AppFailed("sent a response of more than 16 MiB")
                    if _STREAM_ENDS.search(data[-20:]):  # The connection may be kept open.
                        break
        except TimeoutError:
            raise TimedOut(seconds, process.errors if process else "") from None
        except httpx2.HTTPError as error:  # Its text can hold the request's headers.
            if process:
                await asyncio.sleep(0.1)  # For its last words.
                raise Fault("stopped answering", process.errors) from None
            if response is not None:
                raise Fault("sent a response that was cut off") from None
            raise Retryable(f"no connection to {self._name}: {type(error).__name__}") from None
        finally:
            if response is not None:
                await response.aclose()
        took = time.monotonic() - started
        text = data.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
        if self.server and await self.server.waited_for(response.status_code):
            return None
        if not response.is_success:
            raise self._failure(response, f"{process.errors if process else ''}\n{text[:300]}")
        said = read_response(text, response.headers.get("content-type", ""), self._http["reply"])
        if len(said.output.encode(errors="replace")) > MAX_OUTPUT_BYTES:
            raise AppFailed("gave a reply of more than 1 MiB")
        marks = (value for name, value in response.headers.items() if "cache" in name)
        return said, any(re.search(r"(?i)(\b|_)(hit|stale)\b(?!-)", m) for m in marks), took

    def _failure(self, response: httpx2.Response, errors: str) -> Exception:
        status, wait = response.status_code, retry_after(response.headers)
        problem = f"answered HTTP {status}"
        # Nothing stands between us and a server that we started, so its 502 to 504 are its own.
        if wait is None and (status == 500 or (self.server and status in (502, 503, 504))):
            return Fault(problem, errors)
        if status in (408, 425, 429) or status >= 500:
            return Retryable(f"HTTP {status} from {self._name}", wait=wait, limited=status == 429)
        if status < 400 or status in (401, 403, 404, 405, 410):
            problem += f"{', and redirects are not followed' * (status < 400)}. {_NOT_REACHED}"
            if not self.server:  # It says nothing of the code behind the address.
                return MeasureError(f"The service at {self._name} {problem}.")
        return AppFailed(problem, errors)

    def _request(self, address: str, given: dict[str, Any]) -> httpx2.Request:
        self._client.cookies.clear()  # Or every sample would be in one session.
        http = self._http
        values = _values(given, self._parts.get(given.get("conversation_id", ""), {}))
        has_body = http["body"] is not None or http["method"] == "GET"
        if given["history"] and has_body and not _EARLIER_TURNS.search(" ".join(names(http))):
            raise MeasureError(
                "The service would know nothing of the earlier turns. Put {{ messages }}, "
                "{{ history }} or {{ conversation_id }} in `app.http.body`."
            )
        try:
            path = fill_text(http["path"], values, partial(quote, safe="", errors="replace"))
            body: Any = given if http["body"] is None else fill(http["body"], values)
        except LookupError as error:
            raise MeasureError(f"A placeholder in `app.http` finds no value: {error}.") from None
        base, (path, _, query) = urlsplit(address), path.partition("?")
        start = base.path.rstrip("/")
        path = base.path if start.endswith(path.rstrip("/")) else start + path
        query = "&".join(filter(None, [base.query, query]))
        url = urlunsplit((base.scheme, base.netloc, path, query, ""))
        if http["method"] == "GET":
            return self._client.build_request("GET", url, headers=self._headers)
        is_text = isinstance(body, str)
        kind = "text/plain; charset=utf-8" if is_text else "application/json"
        content = (body if is_text else json.dumps(body)).encode(errors="replace")
        headers = {"content-type": kind, **self._headers}
        return self._client.build_request(http["method"], url, headers=headers, content=content)


def _values(given: dict[str, Any], streamed: Mapping[int, Any]) -> dict[str, Any]:
    """What placeholders stand for. `streamed` has the parts of replies that used tools."""
    new = user_message(given["input"], given["images"] + given.get("files", []))
    messages = [*given["history"], new] if new["content"] else list(given["history"])
    results = {message.get("tool_call_id"): message.get("content") for message in messages}
    return {
        **given["vars"],
        "conversation_id": str(uuid.uuid4()),
        "files": [],
        **given,
        "history": list(given["history"]),
        "messages": messages,
        "ui_messages": [
            {"id": f"m{number}", "role": message["role"], "parts": list(parts)}
            for number, message in enumerate(messages)
            if message["role"] != "tool"
            and (parts := streamed.get(number) or _ui_parts(message, results))
        ],
    }


def _ui_parts(message: Mapping[str, Any], results: Mapping[Any, Any]) -> list[Any]:
    def converted(part: Any) -> Any:
        url = part.get("image_url", {}).get("url") or part.get("file", {}).get("file_data")
        return {"type": "file", "mediaType": url[5:].split(";")[0], "url": url} if url else part

    content = message.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls = (written_call(call, results) for call in message.get("tool_calls", ()))
    return [*map(converted, parts), *calls]
