"""Anthropic's prompt cache: marking what calls share, and sending one of them ahead of the rest."""

import asyncio
import contextlib
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

from gate.messages import Request, digest
from gate.providers.http.messages import MARKS, in_order, is_anthropic

_SHORTEST = 1500
"""Characters. No model caches under 512 tokens, and a mark on too few costs nothing."""
_MOST_MARKS = 4
_LIFETIME = 270.0
"""Seconds. An entry lasts five minutes from its last use."""


@dataclass
class _Prefix:
    """The start of a request, up to the end of its tools or of a message."""

    asked: int = 0
    sent: int = 0
    used_at: float | None = None
    written: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_cached(self) -> bool:
        return self.used_at is not None and time.monotonic() - self.used_at < _LIFETIME


class PromptCache:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        """Seconds after which a first call's reply has probably begun, and its entry exists."""
        self._prefixes: defaultdict[str, _Prefix] = defaultdict(_Prefix)

    def expect(self, request: Request, calls: int) -> None:
        for _, _, prefix in self._starts(request):
            prefix.asked += calls

    @contextlib.asynccontextmanager
    async def marked(self, request: Request) -> AsyncIterator[Request]:
        """The request to send, once what another call is writing for it can be read."""
        marks = self._choose(request)
        ahead = [prefix for prefix in marks.values() if prefix.is_cached]
        leads = [prefix for prefix in marks.values() if not prefix.is_cached]
        for prefix in marks.values():
            prefix.used_at = time.monotonic()
        for prefix in leads:
            prefix.written = asyncio.Event()
        done = [prefix.written for prefix in leads]
        if marks:
            request = replace(
                request,
                corrections={**request.corrections, MARKS: list(marks)},
                our_choices=request.our_choices | {"cache_control"},
            )
        try:
            for written in [prefix.written for prefix in ahead]:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._patience):
                        await written.wait()
                written.set()
            yield request
        except BaseException:
            for prefix in leads:  # Those that wait go ahead, and the next to come leads.
                prefix.used_at = None
            raise
        finally:
            for written in done:
                written.set()

    def _choose(self, request: Request) -> dict[int, _Prefix]:
        """A write costs more than plain input, so only what another call will read is marked."""
        starts, marks, covered = self._starts(request), dict[int, _Prefix](), 0
        own = json.dumps(request.params).count('"cache_control"')
        for number, (place, size, prefix) in enumerate(starts, 1):
            is_whole = number == len(starts)
            parts_here = is_whole or prefix.asked > starts[number][2].asked
            # A judge's calls are not known ahead, but a third with one start promises more.
            recurs = prefix.asked - prefix.sent > 1 or (prefix.sent > 1 and not is_whole)
            worth_it = parts_here and recurs and size - covered > size / 10
            if (prefix.is_cached or worth_it) and len(marks) + own < _MOST_MARKS:
                marks[place], covered = prefix, size
            prefix.sent += 1
        return marks

    def _starts(self, request: Request) -> list[tuple[int, int, _Prefix]]:
        """Each place that can take a mark, and the size up to there. The tools' place is -1."""
        if request.api != "messages" or not is_anthropic(request.provider, request.model):
            return []
        if "1h" in str(request.params.get("cache_control")):  # It may not follow a shorter mark.
            return []
        key = digest(request.provider, request.model, request.params)
        tools = request.params.get("tools")
        size, tool_list = len(json.dumps(tools)), tools if isinstance(tools, list) else []
        found = [(-1, size, key)] if tool_list and isinstance(tool_list[-1], dict) else []
        for place, message in enumerate(in_order(request, lambda f, _: {"file": f.fingerprint})):
            key, content = digest(key, message), message["content"]
            size += len(json.dumps(message)) + _SHORTEST * isinstance(content, list)
            if content and message["role"] != "tool" and not message.get("tool_calls"):
                found.append((place, size, key))
        return [(at, size, self._prefixes[key]) for at, size, key in found if size >= _SHORTEST]
