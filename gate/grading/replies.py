"""Getting at what a reply says: past its reasoning, and inside its JSON."""

import json
import re
from dataclasses import dataclass
from typing import Any

_TAGS = "think|thinking|reasoning|thought"
_OPENING = re.compile(rf"\s*<(?:{_TAGS})>", re.IGNORECASE)
_CLOSING = re.compile(rf"</(?:{_TAGS})>|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_BLOCK_START = re.compile(rf"<(?:{_TAGS})>", re.IGNORECASE)
_LANGUAGE = re.compile(r"^[A-Za-z0-9]*(?=[\s{\[])")

ABSENT: Any = object()


@dataclass(frozen=True)
class Record:
    value: Any
    """ABSENT where the reply is not JSON."""
    fenced: bool = False


def visible_text(text: str) -> str:
    """The reply without its reasoning. Servers sometimes send only the closing tag."""
    if text.lstrip().startswith("{") and _parse(text) is not ABSENT:
        return text.strip()  # Tags inside a JSON string are content.
    *thoughts, rest = _CLOSING.split(text)
    kept = [text[: start.start()] for text in thoughts if (start := _BLOCK_START.search(text))]
    return "".join([*kept, "" if _OPENING.match(rest) else rest]).strip()


def read_record(text: str) -> Record:
    value = _parse(text)
    if value is not ABSENT or text.count("```") < 2:
        return Record(value)
    inside = text[text.index("```") : text.rindex("```")].strip("`")
    return Record(_parse(_LANGUAGE.sub("", inside)), fenced=True)


def look_up(value: Any, path: str) -> Any:
    """The value at a dotted path, where a number steps into a list; ABSENT if there is none."""
    while path:
        if isinstance(value, dict) and path in value:
            return value[path]
        step, _, path = path.partition(".")
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value


def show(value: Any) -> str:
    return "missing" if value is ABSENT else json.dumps(value, ensure_ascii=False)[:200]


def _parse(text: str) -> Any:
    try:
        return json.loads(text.lstrip("\ufeff"), parse_constant=_refuse)
    except (ValueError, RecursionError):
        return ABSENT


def _refuse(name: str) -> None:
    raise ValueError(name)
