"""The log's calls as cases of one prompt or application."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from gate.authoring.from_logs.prompt import PromptFinder, input_name
from gate.authoring.from_logs.rebuild import Rebuilder, Rebuilt
from gate.authoring.from_logs.search import MUCH, files_with
from gate.authoring.from_logs.shared_text import INSTRUCTING, Group
from gate.file_tree import Tree
from gate.logs.log import Log
from gate.logs.types import Call

APP_NOTE = (
    "An application builds its own requests, so these cases cannot be proved. Each input is the "
    "user's message as the model got it: check that it is what your application is given."
)


@dataclass(frozen=True)
class Source:
    """The log, and what the user asked of it."""

    read: Callable[[Callable[[Call], object]], Log]
    """Each use reads the files again, and keeps the calls that pass the test."""
    paths: Collection[str]
    """Those of its files that are in the repository."""
    limit: int
    redact: bool


def rebuilt(source: Source, log: Log, rebuilder: Rebuilder) -> tuple[list[Rebuilt], bool]:
    """This prompt's calls, and whether they are only a sample of them."""
    found = list(filter(None, map(rebuilder.rebuild, log.calls)))
    if log.is_sample and len(found) < min(2 * source.limit, len(log.calls) / 2):
        log = source.read(rebuilder.resembles)
        found = list(filter(None, map(rebuilder.rebuild, log.calls)))
    return found, log.is_sample


def sample_note(found: Sequence[Rebuilt]) -> str:
    return f"The log is large, so this is for an even sample of {len(found):,} different calls."


def app_group(groups: list[Group], tree: Tree, *tiers: Collection[str]) -> Group:
    """A log may hold other prompts too, so prefer one whose text is in the application's files."""
    for paths in tiers:
        for group in groups:
            shares = files_with([part for _, part in group.parts], tree, paths).values()
            if max(shares, default=0) >= MUCH:
                return group
    return groups[0]


def app_cases(group: Group, finder: PromptFinder, variables: Collection[str]) -> list[Rebuilt]:
    """An application gets what the user said. It adds its own prompt, and calls its own tools."""
    calls = [_as_the_user_saw_it(call) for call in group.calls]
    calls = [call for call in calls if call.messages]
    if not calls:
        return []
    wrapper = finder.user_template(calls)
    name = input_name(wrapper.names) if wrapper else ""

    def unwrapped(text: str) -> tuple[str, dict[str, str]]:
        values = (wrapper.match(text) if wrapper else None) or {}
        return values.get(name, text), {k: v for k, v in values.items() if k in variables}

    return [
        Rebuilt(
            call,
            *unwrapped(call.messages[-1]["content"]),
            [m | {"content": unwrapped(m["content"])[0]} for m in call.messages[:-1]],
        )
        for call in calls
    ]


def _as_the_user_saw_it(call: Call) -> Call:
    turns = [
        {"role": message["role"], "content": message["content"]}
        for message in call.messages
        if message["role"] not in (*INSTRUCTING, "tool") and "tool_calls" not in message
    ]
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    return replace(call, messages=turns)
