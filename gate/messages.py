"""What passes between the packages: a request, its reply, and the reply once graded."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from gate.file_tree import Tree

APP = "(app)"
"""The provider of a request to the user's application. No suite can name it as its provider."""

CHECK = "(check)"
"""The provider of a request to one of the user's checks in code."""

UNKNOWN = "(unknown)"
"""The provider of an `UnknownRequest`."""

SHIPPED = "prompt-gate:"
"""Starts a word of a command that names one of our own scripts, wherever that is installed."""

MOST_CALLS_A_TURN = 10
"""A model that is still calling tools after so many replies has failed the turn."""

Api = Literal["chat", "responses", "messages"]
"""Chat Completions, OpenAI's Responses, or Anthropic's Messages."""


@dataclass(frozen=True)
class Target:
    """What a suite runs, and all that differs by that outside the making of calls."""

    name: str
    edited: str
    """What a change to it edits."""
    flags: tuple[str, ...] = ()
    """What a command needs in order to run it."""
    chooses_model: bool = False
    """Its provider, model and temperature are its own, and not the suite's."""


class HasTarget:
    provider: str

    @property
    def target(self) -> Target:
        """Baselines and saved verdicts hold it as the provider's name."""
        app = Target("application", "code", ("--run-apps",), chooses_model=True)
        return app if self.provider == APP else Target("prompt", "prompt")


def digest(*parts: object) -> str:
    """A short hash of JSON values that ignores the order of keys. Baselines store these."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Image:
    """An image or a PDF, sent with a case's input."""

    path: str
    """From the repository's root."""
    media_type: str
    data: bytes = field(repr=False)
    detail: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        return digest(hashlib.sha256(self.data).hexdigest(), self.detail)

    @property
    def is_pdf(self) -> bool:
        return self.media_type == "application/pdf"

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.encoded}"


@dataclass(frozen=True)
class App:
    """One version of an application, or of a check in code. Paths are from the root."""

    name: str
    folder: str
    """The suite's folder, where commands run."""
    command: tuple[str, ...]
    function: tuple[str, str] | None
    """A file, and a name in it."""
    setup: tuple[str, ...]
    watch: tuple[str, ...]
    files: Mapping[str, str] = field(repr=False)
    """A hash of each watched file, and of the function's."""
    tree: Tree = field(compare=False, repr=False)
    http: Mapping[str, Any] | None = None
    """How a service is called: all but its address."""
    serve: tuple[str, ...] = ()
    borrows_data: bool = False
    """For a check: a temporary checkout gets the user's ignored files that are not code."""

    @cached_property
    def fingerprint(self) -> str:
        block = self.folder, self.command, self.function, self.setup, self.watch
        return digest(*block, self.files, *([self.http, self.serve] if self.http else []))


@dataclass(frozen=True)
class Turn:
    """One step of a conversation. For a prompt, what has been said goes between its messages."""

    input: str
    before: tuple[Mapping[str, Any], ...] = ()
    after: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class Request:
    """One thing to ask a model. An embedding request has one message: the text to embed.

    Messages, tools and schemas have the form of Chat Completions, whichever API they are sent to.
    """

    provider: str
    model: str
    messages: tuple[Mapping[str, Any], ...]
    temperature: float | None = None
    """With None, no temperature is sent."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the body, `response_format`, `tools` and `seed` among them."""
    kind: Literal["chat", "embedding"] = "chat"
    api: Api = "chat"
    images: tuple[Image, ...] = ()
    """They are sent in the last user message."""
    our_choices: frozenset[str] = frozenset()
    """Which of `temperature` and `seed` the user did not ask for. A model may go without these."""
    corrections: Mapping[str, Any] = field(default_factory=dict)
    """Sent in place of the same `params`. Format 1 hashed a tool or a schema with a `strict` that
    could be wrong, and its baselines and recordings must still match."""
    app: App | None = None
    """The application that answers, in place of a model."""
    checks_tools: bool = False
    """The case checks the application's tool calls, so the application should report them."""
    fresh: bool = False
    """The application must answer in a process that has not seen this request."""
    turns: tuple[Turn, ...] = ()
    """A conversation's steps. The other fields are those of its first call."""
    tool_results: Mapping[str, str] = field(default_factory=dict)
    """A call to one of these tools gets this result, and the model is asked again."""
    users_after_images: int = 0
    """In a later turn, the images stay with the first: so many user messages from the end."""

    @property
    def tool_names(self) -> list[str]:
        """The functions and custom tools that it offers."""
        tools = self.params.get("tools")
        listed = tools if isinstance(tools, list) else ()
        offered = [t.get("function", t.get("custom", t)) for t in listed if isinstance(t, dict)]
        return [str(tool["name"]) for tool in offered if isinstance(tool, dict) and "name" in tool]

    @property
    def takes_several_calls(self) -> bool:
        return bool(self.turns or self.tool_results)

    @cached_property
    def fingerprint(self) -> str:
        temperature = None if self.temperature is None else float(self.temperature)
        # Models write a record's fields in the schema's order, so that order is part of the hash.
        shape = json.dumps(self.params.get("response_format"))
        parts = self.kind, self.provider, self.model, self.messages, temperature, self.params, shape
        # Defaults are left out, so that a new setting does not make earlier baselines stale.
        api = [] if self.api == "chat" else [self.api]
        app = [self.app.fingerprint] if self.app else []
        later = [[*map(vars, self.turns), self.tool_results]] if self.takes_several_calls else []
        return digest(*parts, *api, *app, *(image.fingerprint for image in self.images), *later)


@dataclass(frozen=True)
class UnknownRequest(Request):
    """A request whose prompt cannot be read. Only its fingerprint is known, so it is never sent."""

    recorded: str = ""

    @cached_property
    def fingerprint(self) -> str:
        return self.recorded or UNKNOWN


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    """JSON as the model wrote it, which may be broken."""


@dataclass(frozen=True, slots=True)
class CallUsage:
    input_tokens: int
    output_tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Reply:
    """One model reply. A refusal or a broken answer is a reply; a failed call is not."""

    text: str = ""
    """The content as sent, inline reasoning blocks included."""
    finish: str = "stop"
    """The provider's finish reason, or one of ours: `invalid` if the provider discarded the output,
    `capped` if it answered with an error that says the output limit was reached,
    `endless` if it never stopped calling tools,
    and `rejected` if it refuses the request of the head commit but not that of the base."""
    refusal: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    """The model that the provider says it used."""
    cached: bool = False
    """The response showed signs of being a repeat from a cache."""
    embedding: tuple[float, ...] = ()
    usage: CallUsage | None = field(default=None, compare=False)
    """Only where the reply had a call of its own, as it has in production."""
    with_built_in: tuple[ToolCall, ...] = ()
    """`tool_calls` and the calls to the provider's own tools, in order, if it made any of those."""
    earlier: tuple["Reply", ...] = ()
    """In a conversation, the replies to the turns before this one."""
    on_the_way: tuple[str, ...] = ()
    """In a tool loop, the text that came with the calls."""
    omits_tools: bool = False
    """A service's that did not say which tools were called, not even that none was."""

    @property
    def all_calls(self) -> tuple[ToolCall, ...]:
        """What the tool checks read."""
        return self.with_built_in or self.tool_calls


@dataclass(frozen=True, slots=True)
class Sample:
    """A graded reply."""

    answer: str
    """A label, `pass` or `fail`, or a parenthesised non-answer such as `(no label)`."""
    right: bool | None
    """None where only stability is judged."""
    reply: Reply = Reply()
    failures: tuple[str, ...] = ()
    """The checks and fields that it broke, with the same names in every sample of the case."""
    detail: str = ""
    """Why it is wrong, such as the value that was found or the judge's reason."""
    critical: bool = False
    """It broke a check marked `critical`."""
    shapes: tuple[str, ...] = ()
    """Any of: fenced, malformed, truncated, refused, over-long, unexpected tool."""
    disputed: bool = False
    """A laxer reading, as in earlier releases, may give it a better answer."""
    scores: tuple[tuple[str, float], ...] = ()
    """The name and score of each `judge` and `similar` check that ran, nested ones included."""
    needs_no_text: bool = False
    """A check asks for a reply like this, so its being empty is no sign of an outage."""

    text: str = field(default="", compare=False)
    """All that it said, without reasoning, or else its refusal. For a conversation, every turn."""
    transcript: tuple[str, ...] = field(default=(), compare=False)
    """A conversation's messages, up to the first turn that failed."""
    silent: bool = field(default=False, compare=False)
    """It, or one of its turns, ended with no text, no refusal and no call that awaits a result."""

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """The tool calls that go with `text`. A conversation's are in it."""
        return () if self.transcript else self.reply.all_calls


def two_replies(first: Sample, second: Sample) -> dict[str, Any]:
    """As a judge is shown them, and as a person's pick saves them."""
    shown: dict[str, Any] = {}
    for name, sample in (("first", first), ("second", second)):
        shown[name] = sample.text
        if sample.calls:
            shown[f"{name}_tool_calls"] = list(map(asdict, sample.calls))
    return shown


LEADS = {"first": 1, "second": -1, "neither": 0}


@dataclass(frozen=True, slots=True)
class Preference:
    """What a judge says of two replies."""

    lead: int
    """Which is better, as in LEADS."""

    reason: str = ""


@dataclass
class Usage:
    """The totals of the calls to one model."""

    calls: int = 0
    """Requests sent, retries included."""
    replies: int = 0
    input_tokens: int = 0
    """All prompt tokens, the cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    latencies: list[float] = field(default_factory=list)
    """Seconds taken by each successful call."""
    cache_write_tokens: int = 0

    def add(self, other: "Usage") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)
