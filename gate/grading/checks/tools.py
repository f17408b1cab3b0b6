"""The checks on a reply's tool calls. Each returns why the reply fails, or None."""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.grading.fields import wrong_fields
from gate.grading.parse_reply import ABSENT, parse_json, read_record
from gate.grading.sandboxed import schema_mismatch
from gate.messages import Reply, Request, ToolCall
from gate.text import shorten


def wrong_calls(wanted: Mapping[str, Any], calls: Sequence[ToolCall]) -> str | None:
    """`calls_tool`. A call counts if its name and the arguments that are asked for match."""
    name = wanted["name"]
    if name is None:
        return _called(calls) if calls else None
    named = [call for call in calls if call.name == name]
    problems = [p for call in named if (p := _wrong_arguments(wanted["arguments"], call))]
    matching = len(named) - len(problems)
    # With no arguments to compare, a call whose arguments are broken still counts as one too many.
    made = matching if wanted["arguments"] else len(named)
    if made <= wanted.get("at_most", made) and matching >= wanted.get("at_least", 1):
        return None
    if problems and matching < wanted.get("at_least", 1):
        return problems[-1]
    times = "once" if made == 1 else f"{made} times"
    return f"it called {name} {times}" if named else _called(calls)


def wrong_order(names: Sequence[str], calls: Sequence[ToolCall]) -> str | None:
    """Other calls may come in between, but no listed tool may be called before its turn."""
    done = 0
    for call in calls:
        if done < len(names) and call.name == names[done]:
            done += 1
        elif call.name in names and call.name not in names[:done]:
            return f"it called {call.name} before {names[done]}"
    return None if done == len(names) else _called(calls)


def invalid_call(request: Request, reply: Reply) -> str | None:
    """Each call must name a tool that was offered, with arguments that meet its schema.

    The provider's own tools have no schema in the request.
    """
    offered = [t.get("function", t.get("custom", t)) for t in request.params.get("tools") or ()]
    schemas = {tool.get("name"): tool.get("parameters") or {} for tool in offered}
    for call in reply.tool_calls:
        if call.name not in schemas:
            return f"it called {call.name}, which is not offered"
        if (arguments := parse_json(call.arguments or "{}")) is ABSENT:
            return f"the arguments of {call.name} are not JSON"
        if mismatch := schema_mismatch(schemas[call.name], arguments):
            return f"the arguments of {call.name} break its schema: {mismatch}"
    return None if reply.all_calls else "it called no tool"


def _wrong_arguments(expected: Mapping[str, Any], call: ToolCall) -> str:
    arguments = read_record(call.arguments or "{}").value
    if arguments is ABSENT:
        return "its arguments are not JSON"
    return "; ".join(wrong_fields(expected, arguments).values())


def _called(calls: Sequence[ToolCall]) -> str:
    return shorten(f"it called {', '.join(call.name for call in calls) or 'no tool'}", 300)
