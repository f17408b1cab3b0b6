"""Handlebars with dotprompt's helpers, and Mustache. Both run through `gate.sandbox`."""

import json
import re
from collections.abc import Callable
from typing import Any

import chevron  # type: ignore[import-untyped]
from dotpromptz_handlebars import Handlebars, HelperOptions

from gate.suites.limits import MAX_MESSAGE_CHARS
from gate.suites.prompts.engines.loops import has_words, not_a_list, written_items
from gate.suites.prompts.engines.types import HISTORY, IMAGE, Outcome, Sources
from gate.suites.readers.located_values import each_text

_TAG = re.compile(r"\{\{!--.*?--~?\}\}|(?<!\\)\{\{~?\s*([#^/>!]?)(>?)([^}]*)\}\}", re.S)
_PATH = re.compile(r"""(?<![^\s(={&])((?:\.\./)*|@root\.|this\.)([^\W\d][\w-]*)(?![\w-]*=)""")
_LOOP = re.compile(r"\{\{~?\s*#\s*(each\s+)?(?:@root\.|this\.|\.\./)*([\w.-]+)")
_SAME_SCOPE = ("if", "unless", "ifEquals", "unlessEquals")
_WORDS = {*_SAME_SCOPE, "each", "with", "else", "this", "true", "false", "null", "undefined"}


def find_names(source: str) -> tuple[list[str], list[str]]:
    """The inputs that a template uses, and its partials. Inside `each`, a name is the item's."""
    names, partials = set(), []
    scopes: list[bool] = []
    for sign, _, tag in _TAG.findall(source):
        code = re.sub(r""""[^"]*"|'[^']*'|\bas \|.*""", '""', tag).strip("~ \n")
        first, *arguments = code.split() or [""]
        if sign == "/":
            scopes = scopes[:-1]
        elif sign != "!":
            if sign == ">":
                partials.append(tag.split()[0].strip("\"'~") if code else "")
            used = " ".join(arguments) if arguments or sign == ">" else code
            used = "" if first == "media" or code == "history" else re.sub(r"\(\w+", "(", used)
            names |= {
                name
                for start, name in _PATH.findall(used)
                if start == "@root." or start.count("../") >= sum(scopes)
            }
            scopes += [sign == "#" and first not in _SAME_SCOPE] if sign in ("#", "^") else []
    return sorted(names - _WORDS), [name for name in partials if re.fullmatch(r"[\w./-]+", name)]


def render(sources: Sources, values: dict[str, Any]) -> Outcome:
    engine = Handlebars(escape_html=False)
    for name, helper in _HELPERS.items():
        engine.register_helper(name, helper)
    for name, source in sources[1:]:
        if source is not None:
            engine.register_partial(name, source)
    return _outcome(lambda: engine.compile(sources[0][1] or "")(_with_lists(sources, values)))


def _with_lists(sources: Sources, values: dict[str, Any]) -> dict[str, Any]:
    """Text in a loop is the list that it spells out. A bare section may only be a condition."""
    template = "\n".join(source or "" for _, source in sources)
    for each, path in _LOOP.findall(template):
        *parents, name = path.split(".")
        holder: Any = values
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and isinstance(text := holder.get(name), str):
            items = written_items(text)
            if each and items is None and has_words(text):
                raise ValueError(not_a_list(text))
            is_printed = re.search(rf"\{{\{{[{{&~\s]*{re.escape(path)}[~\s]*\}}", template)
            if items is not None and (each or (isinstance(items, list) and not is_printed)):
                holder[name] = items
    return values


def _json(args: list[Any], options: HelperOptions) -> str:
    indent = options.hash.get("indent") or None
    separators = (",", ": " if indent else ":")
    return json.dumps(args[0], ensure_ascii=False, indent=indent, separators=separators)


def _same(args: list[Any]) -> bool:
    return bool(args[0] == args[1]) and isinstance(args[0], bool) == isinstance(args[1], bool)


_HELPERS: dict[str, Callable[[list[Any], HelperOptions], Any]] = {
    "history": lambda args, options: HISTORY,
    "ifEquals": lambda args, options: options.fn() if _same(args) else options.inverse(),
    "json": _json,
    "log": lambda args, options: "",  # The library's own would print into the sandbox's pipe.
    "media": lambda args, options: IMAGE,
    "role": lambda args, options: f"<<<dotprompt:role:{args[0]}>>>",
    "section": lambda args, options: "",
    "unlessEquals": lambda args, options: options.inverse() if _same(args) else options.fn(),
}


def render_mustache(sources: Sources, values: dict[str, Any]) -> Outcome:
    def run() -> str:
        tokens = list(chevron.tokenizer.tokenize(sources[0][1]))
        for kind, name in tokens:
            if kind == "partial" or (kind != "literal" and "__" in name):
                raise ValueError(f"{name} is a partial or has two underscores")
        given = each_text(_with_lists(sources, values), _Text)
        return str(chevron.render(tokens, given, partials_path=None))

    return _outcome(run)


class _Text(str):
    """Chevron would otherwise look a name up among the methods of a string, and call it."""

    def __getitem__(self, key: Any) -> str:
        if isinstance(key, str):
            raise KeyError(key)
        return super().__getitem__(key)


def _outcome(run: Callable[[], str]) -> Outcome:
    try:
        return "text", str(run())[: MAX_MESSAGE_CHARS + 1], "", None
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        return "error", " ".join(str(error).split())[:300], "", None
