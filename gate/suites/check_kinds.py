"""Every kind of check. A new one needs a row here, a key in `CheckSpec` and a grader."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Traits(NamedTuple):
    """What other code asks of a kind, instead of naming it. A function gets the check's value."""

    filled: bool = False
    """Its texts may hold placeholders."""
    asks_model: bool = False
    runs_code: bool = False
    reads_json: bool = False
    forbids: Callable[[Any], bool] = lambda _: False
    """It fails a reply for what that holds, and not for what it lacks."""
    may_ask_for_nothing: Callable[[Any], bool] = lambda _: False
    """If it passes an empty reply, that reply is wanted."""
    passes_any_text: Callable[[Any], bool] = lambda _: False
    """So under `not`, it asks for an empty reply."""
    tools: Callable[[Any], Sequence[str]] = lambda _: ()
    allows_other_tools: Callable[[Any], bool] = lambda _: False


_ANY_TEXT = (r"\S", r"\S+", ".", ".+", ".*")
_PATTERN = Traits(may_ask_for_nothing=lambda _: True, passes_any_text=_ANY_TEXT.__contains__)
FORMATS = ("is_json", "contains_json", "is_xml", "contains_xml", "is_html", "contains_html")
LOOK_FOR_SOMETHING = (
    *("contains", "regex", "js_regex", "exact", "refuses", "judge", "similar"),
    *("function", "command", "contains_json", "contains_xml", "contains_html"),
)
"""They pass for what a text holds, so under `not` they forbid that."""
KINDS = {
    **dict.fromkeys((*FORMATS, "equals_json", "max_words", "finish_reason", "refuses"), Traits()),
    **dict.fromkeys(("contains", "equals", "overlap", "any_of", "group"), Traits(filled=True)),
    **dict.fromkeys(("not_contains", "not"), Traits(filled=True, forbids=lambda _: True)),
    **dict.fromkeys(("judge", "similar"), Traits(filled=True, asks_model=True)),
    **dict.fromkeys(("tool_f1", "valid_tool_calls"), Traits(allows_other_tools=lambda _: True)),
    **dict.fromkeys(
        ("function", "command"),
        Traits(runs_code=True, allows_other_tools=lambda value: "tool_calls" in value["reads"]),
    ),
    "regex": _PATTERN._replace(filled=True),
    "js_regex": _PATTERN,
    "exact": Traits(filled=True, may_ask_for_nothing=lambda value: "equals" in value),
    "edit_distance": Traits(filled=True, may_ask_for_nothing=lambda value: not value["to"]),
    "words": Traits(
        may_ask_for_nothing=lambda value: value.get("max") == 0,
        passes_any_text=lambda value: value == {"min": 1},
    ),
    "json_schema": Traits(reads_json=True),
    "calls_tool": Traits(
        filled=True,
        forbids=lambda value: not value["name"] or value.get("at_least") == 0,
        tools=lambda value: [value["name"]] if value["name"] else [],
        allows_other_tools=lambda value: "at_least" in value,
    ),
    "not_calls_tool": Traits(forbids=bool, tools=lambda name: [name], allows_other_tools=bool),
    "calls_in_order": Traits(tools=list, allows_other_tools=bool),
}
