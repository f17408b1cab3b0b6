"""Reading the checks that name a tool."""

import re
from collections.abc import Sequence
from typing import Any

from gate.errors import InputError
from gate.suites.expectations.values import flatten
from gate.suites.format.checks import ToolSpec
from gate.suites.format.errors import Location, suggest
from gate.suites.readers.located_values import typed
from gate.text import count


def read_calls_tool(value: Any) -> tuple[dict[str, Any], str]:
    """The check's value and its name."""
    if typed(value) is False:
        return {"name": None, "arguments": {}}, "calls no tool"
    if typed(value) is True:
        raise InputError("should be the tool's name, or false for no tool. Name the tool.")
    tool = Location("", {"name": value} if isinstance(value, str) else value).parse(ToolSpec)
    counts, how_often = _call_counts(tool)
    settings = {"name": tool.name, "arguments": flatten(tool.arguments), **counts}
    return settings, f"calls {tool.name}{how_often}"


def read_tool_name(text: str) -> str:
    """A name that no tool can have would make a check that cannot fail."""
    if text.lower() in ("true", "false") or re.search(r"[,*|]", text):
        raise InputError(
            "should be a tool's name, or a list such as [a, b]. "
            "To forbid every tool, write `calls_tool: false`."
        )
    return text.strip()


def unknown_tool(name: str, functions: Sequence[str], tools: Any) -> str | None:
    """Why no call can have this name, where the suite's `tools` show that."""
    listed = [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
    if any(tool.get("type") in ("mcp", "mcp_toolset", "namespace") for tool in listed):
        return None  # These bring tools of their own.
    unnamed = [str(tool.get("type")) for tool in listed if not tool.keys() & {"name", "function"}]
    built_in = [re.sub(r"(_use)?_preview.*|_\d.*", "", kind) for kind in unnamed]
    offered = [*functions, *built_in]
    if name in offered or not (functions or name.startswith(tuple(built_in))):
        return None
    return f'"{name}" is not one of the suite\'s `tools`. {suggest(name, offered)}'


def _call_counts(tool: ToolSpec) -> tuple[dict[str, int], str]:
    """The fewest and the most calls that `calls_tool` allows, and the same in words.

    Both are empty by default, because baselines store a check's settings and its name.
    """
    least, most = tool.at_least, tool.at_most
    if tool.times is not None:
        if (least, most) != (None, None):
            raise InputError("has `times`, and `at_least` or `at_most` too. Keep one of them.")
        return {"at_least": tool.times, "at_most": tool.times}, f" {count(tool.times, 'time')}"
    if most is None:
        if least == 0:
            raise InputError("has `at_least: 0`, which every reply passes. Add `at_most`.")
        return ({"at_least": least}, f" at least {count(least, 'time')}") if least else ({}, "")
    if (least or 0) > most:
        raise InputError("has an `at_least` that is above its `at_most`. Correct one of them.")
    words = f"{least} to {most} times" if least else f"at most {count(most, 'time')}"
    return {"at_least": least or 0, "at_most": most}, f" {words}"
