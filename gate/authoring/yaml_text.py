"""Add to a YAML file as text, so that its comments and layout stay as they are."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Double quotes are the one style that keeps every character, line ends included.
        plain = re.fullmatch(r"[^\W_]([\w ./@+-]*[\w.])?", data) and data.isprintable()
        plain = plain and not re.fullmatch(r"(?i)[\d.]+e[+-]?\d+", data)  # A number, to our reader.
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def block(value: Any) -> str:
    return _dump(value, flow_style=False)


def flow(value: Any) -> str:
    return _dump([value], flow_style=True).strip()[1:-1]


def append_items(text: str, items: Sequence[Any]) -> str:
    """Add to the list that is the whole document, or is its `cases`. One value becomes a list."""
    events = list(_list_events(iter(yaml.parse(text, Loader=yaml.SafeLoader))))
    newline = "\r\n" if "\r\n" in text else "\n"
    if not events:
        return _add_lines(text, len(text), block(list(items)), newline)
    first = events[0]
    if isinstance(first, yaml.ScalarEvent):
        start, end = _span(first)
        return f"{text[:start]}{flow([first.value, *items])}{text[end:]}"
    # The end of a block collection is marked after the comments that follow it.
    written = [e for e in events[:-1] if _span(e)[0] < _span(e)[1]]
    end = _span(written[-1])[1]
    if first.flow_style:
        comma = ", " if len(events) > 2 else ""
        return f"{text[:end]}{comma}{flow(list(items))[1:-1]}{text[end:]}"
    dashes = re.compile(r"^ *(?=-(\s|$))", re.MULTILINE)
    dash = dashes.search(text, text.rfind("\n", 0, _span(first)[0]) + 1)
    line_end = end if text[end - 1] == "\n" else text.find("\n", end) + 1 or len(text)
    return _add_lines(
        text, line_end, textwrap.indent(block(list(items)), dash[0] if dash else ""), newline
    )


def _add_lines(text: str, at: int, lines: str, newline: str) -> str:
    opening = "" if at == 0 or text[at - 1] == "\n" else newline
    return text[:at] + opening + lines.replace("\n", newline) + text[at:]


def _list_events(events: Iterator[Any]) -> Iterator[Any]:
    """The events of the list's node, from its start to its end."""
    root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    if isinstance(root, yaml.SequenceStartEvent):
        yield from _node(root, events)
    elif isinstance(root, yaml.MappingStartEvent):
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            value = list(_node(next(events), events))
            if getattr(key, "value", None) == "cases":
                yield from value


def _node(first: Any, events: Iterator[Any]) -> Iterator[Any]:
    yield first
    if isinstance(first, yaml.CollectionStartEvent):
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield from _node(event, events)
        yield event


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _dump(value: Any, *, flow_style: bool) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        default_flow_style=flow_style,
        sort_keys=False,
        allow_unicode=True,
        width=2**30,
    )
