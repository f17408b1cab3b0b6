"""A call as a log holds it, the same call once it is understood, and the reasons to skip one."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pydantic_core import from_json

Message = dict[str, Any]
"""In the form of Chat Completions, with text as its content."""


class Reason(StrEnum):
    """Each follows a number, as in `Skipped: 3 failed`."""

    NOT_JSON = "not JSON, or cut short"
    TOO_LARGE = "too large to read as one JSON value"
    FAILED = "failed"
    CUT = "cut or redacted by the logger"
    NO_CONTENT = "logged without their messages"
    STORED = "built on turns or a prompt that only the provider holds"
    MEDIA = "with an image, audio or a file"
    GRADER = "made by a grader"
    DAMAGED = "with messages that are damaged, or cannot be understood"


class Skip(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


@dataclass(slots=True)
class Entry:
    """What one record says of a call. A logger may spread a call over several, with one `id`."""

    tool: str
    """The kind of log."""
    body: dict[str, Any]
    """The request, in the form of any API."""
    reply: Any = None
    id: Any = None
    parent: Any = None
    provider: Any = None
    address: Any = None
    """Where it was sent. It only tells the API."""
    conversation: Any = None
    tags: Any = None
    prompt_name: Any = None
    template: Any = None
    variables: Any = None
    skip: Reason | None = None
    is_whole: bool = False
    """`body` is the request as it was sent, and nothing else."""
    is_call: bool = True
    """False for a record that only adds to another."""


@dataclass(slots=True)
class Call:
    messages: list[Message]
    key: bytes
    """Equal for copies, and in no useful order, so the lowest keys are an even sample."""
    altered: set[str]
    """How `messages` differ from what was sent."""
    settings: dict[str, Any] = field(default_factory=dict)
    """`provider`, `model`, `api`, `temperature`, `tools`, and other fields of the request."""
    reply: str = ""
    conversation: str = ""
    tags: tuple[str, ...] = ()
    prompt_name: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    copies: int = 1


def decoded(value: Any) -> Any:
    """Loggers write JSON as a string, some of them twice over. Any other text is left as it is."""
    found = value
    while isinstance(found, str) and found.startswith(("{", "[", '"')):
        try:
            found = from_json(found)
        except (TypeError, ValueError):
            break
    return value if isinstance(found, str) else found


def mapping(value: Any) -> dict[str, Any]:
    if not value or type(value) is dict:
        return value or {}
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def first(record: dict[str, Any], *names: str) -> Any:
    """The first of these fields that is filled in."""
    for name in names:
        if value := record.get(name):
            return value
    return None
