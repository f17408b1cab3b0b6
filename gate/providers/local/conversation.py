"""Laying chat messages out as the single text that a T5 model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from gate.errors import Rejected

_TURNS = {"user": "Input", "assistant": "Output"}


@dataclass(frozen=True)
class Conversation:
    """Instructions, then `Input:` and `Output:` lines: a layout that Flan was tuned on."""

    text: str
    bare: bool
    """It is one message, which is then the whole instruction and needs no frame."""

    @classmethod
    def of(cls, messages: Sequence[Mapping[str, Any]]) -> Self:
        lines = []
        for message in messages:
            role = message.get("role")
            if role not in ("system", "developer", *_TURNS) or message.get("tool_calls"):
                raise Rejected(
                    "The local provider reads only system, user and assistant text, and no tool "
                    "calls or results. Use a hosted provider for this suite."
                )
            text = text_of(message).strip()
            framed = role in _TURNS and len(messages) > 1
            lines.append(f"{_TURNS[role]}: {text}" if framed else text)
        return cls("\n".join(lines), bare=len(messages) == 1)

    def prompt(self) -> str:
        """Asks for the next assistant turn."""
        return self.text if self.bare else f"{self.text}\nOutput:"

    def asking(self, question: str) -> str:
        """Asks for one fact about the last turn."""
        return f"{self.text}\nQuestion: {question}\nOutput:"


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list | tuple) and all(
        isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in content
    ):
        content = "\n".join(part["text"] for part in content)
    if not isinstance(content, str):
        raise Rejected("The local provider reads only text. Use a hosted provider for this suite.")
    return content.encode("utf-8", "replace").decode()  # Tokenizers refuse lone surrogates.
