"""What promptfoo changes in a request as it sends it. Fingerprints hold the request before that."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gate.messages import Request

Message = Mapping[str, Any]


class TextPrompt(dict[str, Any]):
    """The message of a prompt that is plain text, and not a list of messages."""


def reasons_at_groq(provider: str, model: str) -> bool:
    return provider == "groq" and bool(re.search("gpt-oss|qwen", model))


def corrections(request: Request, *, has_cap: bool) -> dict[str, Any]:
    """Without `has_cap`, any `max_tokens` is promptfoo's default."""
    params = request.params
    cap, thinking = params.get("max_tokens"), params.get("thinking")
    if reasons_at_groq(request.provider, request.model):
        limit = params.get("max_completion_tokens", cap if has_cap else None)
        return {"max_tokens": None, "max_completion_tokens": limit}
    if request.api != "messages":
        return {}
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if isinstance(budget, int) and isinstance(cap, int) and cap <= budget:
        return {"messages": _for_anthropic, "max_tokens": budget + 1024}
    return {"messages": _for_anthropic}


def _for_anthropic(messages: Sequence[Message]) -> Iterator[Message]:
    """A text is split at role lines. Its lines are trimmed, and the blank ones dropped."""
    for message in messages:
        if not isinstance(message, TextPrompt):
            yield message
            continue
        system: list[Message] = []
        turns: list[dict[str, str]] = []
        for line in filter(None, map(str.strip, message["content"].split("\n"))):
            role, text = line.partition(":")[0] * (":" in line), line.partition(":")[2].strip()
            if role == "system":
                system = [{"role": role, "content": text}]
            elif role in ("user", "assistant"):
                turns.append({"role": role, "content": text})
            elif role != "thinking" and turns:
                turns[-1]["content"] += f"\n{line}"
            elif role != "thinking":
                turns.append({"role": "user", "content": line})
        yield from [*system, *turns] if any(t["role"] == "user" for t in turns) else [message]
