"""The settings of the call that sends a prompt, such as its temperature and its tools."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.suites.prompts.code.constants import NotConstant
from gate.suites.prompts.code.expressions import Reader, Unreadable
from gate.suites.prompts.code.javascript_literals import as_json
from gate.suites.prompts.code.origins import option_name, options
from gate.suites.prompts.code.scopes import Code, Node, ancestors, key_of, written
from gate.suites.prompts.code.sent_messages import (
    SYSTEM_KEY,
    USER_CALL,
    USER_KEYS,
    Message,
    calls_of,
    definition,
    flows,
    lists_of,
    owner_of,
    uses_as_config,
)

_NUMBER = (int, float)
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty"), _NUMBER),
    **dict.fromkeys(("max_tokens", "max_completion_tokens"), (int,)),
    "parallel_tool_calls": (bool,),
    "reasoning_effort": (str,),
    "response_format": (dict,),
    "stop": (str, list),
    "tool_choice": (str, dict),
    "tools": (list,),
}
"""What is read, since it means the same to every SDK."""
_SAME = {
    "effort": "reasoning_effort",
    "max_output_tokens": "max_completion_tokens",
    "max_new_tokens": "max_tokens",
    "num_predict": "max_tokens",
    "stop_sequences": "stop",
}
_ONLY_NAMED = {
    "tools": r"functions|plugins|toolsets|handoffs|mcp_servers|bind_tools",
    "response_format": r"(response|text|output)_(format|(json_)?schema|model|(mime_)?type|config)"
    r"|(experimental_)?output|schema|format|text|with_structured_output",
    "": r"top_k|seed|logit_bias|(repeat|repetition)_penalty|thinking(_config)?"
    r"|safety_settings",
}
"""By the suite's word for each, where it has another."""
_GROUP = re.compile(
    r"(generation_|inference_|output_)?config|options|llm|reasoning|model(_settings|_kwargs)?"
)
_ADDS_A_TOOL = re.compile(r"((add|register)_)?tool(_plain|set)?|(add|register)_(tools|function)")
_CHAT_MODEL = re.compile(
    r"(Azure)?Chat(?!Prompt|Message|Completion)[A-Z]\w+|init_?[cC]hat_?[mM]odel"
)
_NO_SETTING = re.compile(
    r"(\w+_)?(key|url|base|version|endpoint|host|headers|timeout|retries|signal|client|id|name)"
    r"|(model|stream|on|azure)_\w+|input_(variables|types)|\w+_guardrails|deps_type|message"
    r"|stream(ing)?|description|history|verbose|callbacks"
    r"|metadata|service|role|content|max_(steps|turns)|stop_when|experimental_telemetry|store"
)
"""At the call, anything else may change the reply."""
_VAGUE = ("text", "format", "output", "schema", "effort", "top_k")
"""Away from the call, these are likely to mean something else."""


@dataclass(frozen=True)
class Setting:
    node: Node
    is_read: bool = False
    value: Any = None
    others: tuple[Node, ...] = ()
    """Where further calls set it."""

    @property
    def is_sent(self) -> bool:
        return self.value not in (None, [])


def read_settings(sent: list[Message], code: Code) -> dict[str, Setting]:
    """By their names in a suite. Those that cannot be read are there too, as is any on which the
    calls that get these messages differ."""
    each = [_of_call(m, _tables(m, one), code) for m in sent for one in _holders(m) or [None]]
    each = [found for found in each if found.keys() & _TYPES] or each[:1]
    merged = {}
    for name in dict.fromkeys(name for found in each for name in found):
        own, *others = every = [found[name] for found in each if name in found]
        agree = len(every) == len(each) and all(o.is_read and o.value == own.value for o in others)
        merged[name] = own if agree else Setting(own.node, others=tuple(o.node for o in others))
    return merged


def is_all_seen(first: Message) -> bool:
    """Whether a setting that the call does not name is not sent."""
    tables = tables_of(first)
    return names_model(tables) and not any(map(_spread, tables))


def _of_call(first: Message, tables: list[Node], code: Code) -> dict[str, Setting]:
    found: dict[str, Setting] = {}
    for table in tables:
        for key, node in options(table).items():
            if (name := _snake(key or "")) in (*_TYPES, *_SAME):
                name = _SAME.get(name, name)
                found[name] = _read(name, node, first, code)
            elif not name or _is_message(key) or _GROUP.fullmatch(name):
                continue
            elif (own := _suite_name(name)) or not _NO_SETTING.fullmatch(name):
                found[own or name] = Setting(node)
        found |= {written(one): Setting(one) for one in _spread(table)}
        found |= _set_later(table)
    is_whole = any("model" in options(one) and {*options(one)} & {*USER_KEYS} for one in tables)
    others = dict(_elsewhere(first, tables, in_file=not is_whole))
    found = others | found if is_whole else found | others
    if "tools" in found and not found["tools"].is_read:
        for name in {"tool_choice", "parallel_tool_calls"} & {*found}:
            found[name] = Setting(found[name].node)
    return found


def _set_later(table: Node) -> dict[str, Setting]:
    """As in `config.temperature = 1`, or by the decorator `@agent.tool`."""
    found: dict[str, list[Node]] = {}
    for member in (use.parent for use in flows(table)):
        name, is_set = _snake(key_of(member)), type(getattr(member, "ctx", None)) is ast.Store
        if own := "tools" if _ADDS_A_TOOL.fullmatch(name) else is_set and _suite_name(name):
            step = next(one for one in ancestors(member) if isinstance(one, ast.stmt))
            found.setdefault(own, []).append(step)
    return {name: Setting(node, others=(*others,)) for name, (node, *others) in found.items()}


def _read(name: str, node: Node, first: Message, code: Code) -> Setting:
    with contextlib.suppress(NotConstant, Unreadable, InputError, TypeError):
        value = json.loads(as_json(Reader(code, is_plain=True).value(node, first.given)))
        is_right = value is None or type(value) in _TYPES[name]
        if is_right and (name != "tools" or all(map(_is_function_tool, value or ()))):
            return Setting(node, is_read=True, value=value)
    return Setting(node)


def _is_function_tool(tool: Any) -> bool:
    own = tool.get("function", tool) if isinstance(tool, dict) else None
    return isinstance(own, dict) and "name" in own and tool.get("type", "function") == "function"


def tables_of(first: Message) -> list[Node]:
    return [table for one in _holders(first) or [None] for table in _tables(first, one)]


def _holders(first: Message) -> list[Node]:
    """The calls or mappings that are given its messages. One that names no model may only log."""
    if first.is_option:
        return [owner_of(first.whole)]
    uses = [use for one in lists_of(first.whole) for use in flows(one)]
    if any(isinstance(use.parent, ast.Return) for use in uses):
        uses += [use for call in calls_of(first.whole.scope) for use in flows(call)]
    found = [owner_of(use) for use in uses if _is_message(option_name(use))]
    return [one for one in found if names_model([one])] or found


def _tables(first: Message, holder: Node) -> list[Node]:
    """The holder of the request, if it has one, and all that group its settings."""
    found = [holder] if holder else []
    found += map(owner_of, uses_as_config(holder)[:1] if holder else ())
    calls: list[Node] = [one for one in first.whole.file.nodes if isinstance(one, ast.Call)]
    # Gemini's older SDK takes the system prompt in one call, and the input in another.
    own = (one for one in calls if one.scope is first.whole.scope)
    sends = [one for one in own if USER_CALL.fullmatch(key_of(one.func))]
    found += sends if len(sends) == 1 and sends[0] not in found else []
    if not names_model(found):
        models = [one for one in calls if _CHAT_MODEL.fullmatch(key_of(one.func))]
        found[:0] = models if len(models) == 1 else []
    for table in found:
        groups = (
            one for name, one in options(table).items() if _GROUP.fullmatch(_snake(name or ""))
        )
        found += [one for one in map(definition, groups) if one not in found]
    return found


def names_model(tables: list[Node]) -> bool:
    names = {_snake(name or "") for table in tables for name in options(table)}
    return not names.isdisjoint({"model", "model_name", "model_id"})


def _is_message(key: str | None) -> bool:
    return key in USER_KEYS or bool(SYSTEM_KEY.fullmatch(key or ""))


def _spread(table: Node) -> list[Node]:
    """What may add settings to it that have no name here."""
    if isinstance(table, ast.Dict):
        return [item for key, item in zip(table.keys, table.values, strict=True) if not key]
    if isinstance(table, ast.Call):
        return [one for one in table.keywords if not one.arg]
    return (
        [table]
        if re.search("(?i)(gen|output).*config|settings|reasoning", option_name(table))
        else []
    )


def _elsewhere(
    first: Message, tables: list[Node], *, in_file: bool
) -> Iterator[tuple[str, Setting]]:
    """Settings outside any request: in its function or, if a model is made apart, in its file."""
    homes = {first.whole.scope, *(call.scope for call, _ in first.given.values())}
    inside = {n for table in tables for one in options(table).values() for n in ast.walk(one)}
    routes = (one for home in homes for one in getattr(home, "decorator_list", ()))
    inside |= {node for one in routes for node in ast.walk(one)}
    for node in (one for home in homes for one in home.file.nodes[1:] if one not in inside):
        if not (in_file or node.scope in homes):
            continue
        called = _snake(key_of(getattr(node, "func", None)))
        name = called if called.startswith(("bind_", "with_")) else _snake(option_name(node))
        if name not in _VAGUE and (own := _suite_name(name)) and not _in_a_request(node):
            yield own, Setting(node)


def _in_a_request(node: Node) -> bool:
    return any(_is_message(key) for one in ancestors(node.parent) for key in options(one))


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _suite_name(name: str) -> str | None:
    if (name := _SAME.get(name, name)) in _TYPES:
        return name
    return next(
        (own or name for own, some in _ONLY_NAMED.items() if re.fullmatch(some, name)), None
    )
