"""One sample of a case with `turns` or `tool_results`: several calls, each built on the last."""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

from gate.messages import MOST_CALLS_A_TURN, CallUsage, Reply, Request, Turn, digest
from gate.providers.backend import user_message

Message = Mapping[str, Any]
Call = Callable[[Request], Awaitable[tuple[Reply, Message]]]
"""Gives a reply, and its `Completion.turn`."""


@dataclass(frozen=True)
class _Step(Request):
    """A call to a model, known by its place: the provider's ids and signatures never repeat."""

    place: str = ""

    @cached_property
    def fingerprint(self) -> str:
        return self.place


class Conversation:
    def __init__(self, request: Request, call: Call) -> None:
        self.replies: list[Reply] = []
        """One for each turn that has been answered."""
        self.calls: list[Reply] = []
        self._request, self._call = request, call
        self._so_far: list[Message] = []
        self._id = str(uuid.uuid4())
        self._call_numbers = count(1)

    async def run(self) -> Reply:
        """It stops early at a reply that no next message could follow."""
        request = self._request
        for turn in request.turns or [Turn("")]:
            reply = await (self._ask_app(turn) if request.app else self._ask_model(turn))
            self.replies.append(reply)
            said = reply.text or reply.refusal or ""
            waits = bool(self.calls[-1].tool_calls)
            if not request.app and (waits or not said.strip() or reply.finish == "invalid"):
                break
            self._so_far.append({"role": "assistant", "content": said})
        used = [call.usage for call in self.calls if call.usage]
        usage = CallUsage(
            sum(one.input_tokens for one in used),
            sum(one.output_tokens for one in used),
            round(sum(one.seconds for one in used), 4),
        )
        return replace(
            self.replies[-1],
            earlier=tuple(self.replies[:-1]),
            cached=any(call.cached for call in self.calls),
            usage=usage,
        )

    async def _ask_app(self, turn: Turn) -> Reply:
        request = self._request
        params = {
            **request.params,
            "input": turn.input,
            "history": [*request.params["history"], *self._so_far],
            "conversation_id": self._id,
            "is_later": bool(self.replies),
            "turns_left": len(request.turns) - len(self.replies) - 1,
        }
        images = () if self.replies else request.images
        self._so_far.append(user_message(turn.input, [image.url for image in images]))
        return (await self._send(replace(request, params=params, images=images)))[0]

    async def _ask_model(self, turn: Turn) -> Reply:
        """The reply holds the turn's last text, and every call that was made on the way to it."""
        request, first, steps = self._request, len(self.calls), list[Message]()
        start = (*turn.before, *self._so_far, *turn.after) if self.replies else request.messages
        later_users = sum(m["role"] == "user" for m in (*self._so_far[1:], *turn.after))
        for _ in range(MOST_CALLS_A_TURN):
            given = {name: getattr(request, name) for name in Request.__dataclass_fields__}
            given["messages"] = (*start, *steps)
            given["users_after_images"] = later_users if self.replies else 0
            place = digest(request.fingerprint, len(self.calls))
            reply, own = await self._send(_Step(**given, place=place))
            names = {call.name for call in reply.tool_calls}
            is_whole = reply.finish not in ("length", "capped", "content_filter", "invalid")
            if not (names and is_whole and names <= request.tool_results.keys()):
                break
            steps += self._tool_messages(reply, own)
        else:
            reply = replace(reply, finish="endless")
        self._so_far += [{"role": "user", "content": turn.input}, *steps]
        made = self.calls[first:]
        calls = tuple(call for one in made for call in one.tool_calls)
        every = tuple(call for one in made for call in one.all_calls)
        reply = replace(reply, on_the_way=tuple(one.text for one in made[:-1] if one.text.strip()))
        return replace(reply, tool_calls=calls, with_built_in=every if every != calls else ())

    def _tool_messages(self, reply: Reply, own: Message) -> Iterator[Message]:
        """Some servers give a call no id. Mistral takes only ids of nine letters and digits."""
        listed = [
            {**call, "id": call.get("id") or f"call{next(self._call_numbers):05}"}
            for call in own["tool_calls"]
        ]
        yield {**own, "role": "assistant", "content": own.get("content"), "tool_calls": listed}
        for sent, call in zip(listed, reply.tool_calls, strict=True):
            result = self._request.tool_results[call.name]
            yield {"role": "tool", "tool_call_id": sent["id"], "content": result}

    async def _send(self, request: Request) -> tuple[Reply, Message]:
        reply, own = await self._call(replace(request, turns=(), tool_results={}))
        self.calls.append(reply)
        return reply, own
