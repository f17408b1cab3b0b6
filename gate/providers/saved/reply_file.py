"""Replies on disk, as JSON Lines: a recording, a shard's work, or an unfinished run's."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from gate.errors import InputError
from gate.messages import Reply

FORMAT = 1

Key = tuple[str, str]
"""A scope and a request's fingerprint. Two scopes never share a sample; recordings use none."""


@dataclass
class Replies:
    """Replies by key and sample index, under a header that says what they are for."""

    header: dict[str, Any] = field(default_factory=dict)
    by_key: dict[Key, dict[int, Reply]] = field(default_factory=dict)

    def of(self, key: Key) -> dict[int, Reply]:
        return self.by_key.setdefault(key, {})

    def absorb(self, other: "Replies") -> None:
        for key, replies in other.by_key.items():
            self.of(key).update(replies)

    def dumps(self) -> str:
        committed = self.header.get("kind") == "recording"  # Timings would change every line.
        return header_line(self.header) + "".join(
            reply_line(key, index, replace(reply, usage=None) if committed else reply)
            for key, replies in sorted(self.by_key.items())
            for index, reply in sorted(replies.items())
        )


def header_line(header: Mapping[str, Any]) -> str:
    return json.dumps({**header, "format": FORMAT}, sort_keys=True) + "\n"


def reply_line(key: Key, index: int, reply: Reply) -> str:
    fields = _fields(reply)
    scope = {"scope": key[0]} if key[0] else {}
    return json.dumps({**scope, "request": key[1], "sample": index, "reply": fields}) + "\n"


def _fields(reply: Reply) -> dict[str, Any]:
    fields = asdict(reply) | {"earlier": [_fields(replace(r, usage=None)) for r in reply.earlier]}
    return {name: value for name, value in fields.items() if value or name == "text"}


@cache
def _adapter() -> TypeAdapter[Reply]:
    return TypeAdapter(Reply)


def parse_replies(data: bytes, path: str, kind: str, *, lenient: bool = False) -> Replies:
    """With `lenient`, a damaged line is skipped: a crash can cut a journal's last one short."""
    remedy = "Record it again with `prompt-gate run --record`." if kind == "recording" else ""
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    try:
        header = json.loads(lines[0])
        newer = header["format"] > FORMAT
        if header["kind"] != kind:
            raise ValueError
    except (IndexError, KeyError, TypeError, ValueError, RecursionError):
        problem = f"is not a Prompt Gate {kind} file. {remedy}".strip()
        raise InputError(problem, file=path, line=1) from None
    if newer:
        raise InputError("was written by a newer Prompt Gate. Upgrade it.", file=path)
    replies, adapter = Replies(header), _adapter()
    for number, line in enumerate(lines[1:], 2):
        try:
            if line.strip():
                entry = json.loads(line)
                key = str(entry.get("scope", "")), str(entry["request"])
                replies.of(key)[int(entry["sample"])] = adapter.validate_python(entry["reply"])
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError, RecursionError):
            if not lenient:
                problem = f"is not a recorded reply. {remedy}".strip()
                raise InputError(problem, file=path, line=number) from None
    return replies
