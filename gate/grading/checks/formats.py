"""Whether a reply is, or holds, JSON, XML or HTML. It runs through `gate.sandbox`."""

import contextlib
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree import ElementTree

from jsonschema import FormatChecker

from gate.errors import InputError
from gate.grading.parse_reply import ABSENT, parse_json
from gate.suites.format.json_schema import make_validator
from gate.suites.readers.located_values import typed
from gate.suites.readers.yaml import read_yaml

_COMMON_TAGS = "a body br button div form h[1-6] head hr html img input li link meta ol p script"
_COMMON_TAGS += " span style table td th tr ul"
_OTHER_TAGS = "article aside audio b blockquote canvas code details em figure footer header i"
_OTHER_TAGS += " iframe label main nav pre section select small strong svg textarea title u video"
_SIGNS_OF_HTML = (
    r"<[a-z][\w-]*(\s[^>]*)?>",
    r"</[a-z][\w-]*\s*>",
    r"<[a-z][^<>]*/>",
    r"&#?\w+;",
    r"<!--.*?-->",
    r"""\s[a-z-]+=\s*["'][^"']*["']""",
)
_EMPTY_TAGS = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source")

# The library checks these formats loosely, or only with further packages.
_PATTERNS = {
    "email": r"[^@\s]+@[\w-]+(\.[\w-]+)+",
    "uri": r"[A-Za-z][\w+.-]*:\S+",
    "date-time": r"(?i)\d{4}-[01]\d-[0-3]\d[t ][0-2]\d(:[0-6]\d){2}(\.\d+)?(z|[+-]\d\d(:?\d\d)?)",
}


def _fits(pattern: str, value: object) -> bool:
    return not isinstance(value, str) or bool(re.fullmatch(pattern, value))


_FORMATS = FormatChecker()
for _name, _pattern in _PATTERNS.items():
    _FORMATS.checks(_name)(partial(_fits, _pattern))


def holds(kind: str, wanted: Any, text: str) -> bool:
    """`wanted` is a schema for JSON, and a list of element paths for XML."""
    match kind:
        case "is_json":
            return _meets(wanted, parse_json(text))
        case "contains_json":
            return any(_meets(wanted, value) for value in _json_objects(text))
        case "is_xml":
            return _is_xml(text, wanted)
        case "contains_xml":
            return any(_is_xml(part, wanted) for part in _outer_elements(text))
        case "is_html":
            return _is_html(text.strip().lower())
    assert kind == "contains_html", kind
    sure = re.search(rf"<(!doctype\s+html|{_COMMON_TAGS.replace(' ', '|')})\b", text, re.I)
    return bool(sure) or sum(bool(re.search(sign, text, re.I)) for sign in _SIGNS_OF_HTML) > 1


def _meets(schema: Any, value: Any) -> bool:
    return value is not ABSENT and bool(make_validator(schema, _FORMATS).is_valid(value))


def _json_objects(text: str) -> Iterator[Any]:
    """The outermost objects. Single quotes, comments and a missing last brace are allowed."""
    at = text.find("{")
    while at >= 0:
        end = at + 1
        try:
            value, end = json.JSONDecoder().raw_decode(text, at)
            yield value
        except (ValueError, RecursionError):
            depth, stop = 0, len(text)
            for brace in re.finditer("[{}]", text[at:]):
                depth += 1 if brace[0] == "{" else -1
                if not depth:
                    stop = at + brace.end()
                    break
            with contextlib.suppress(InputError):
                loose = re.sub(r"(?m)(^|\s)//.*", "", text[at:stop]) + "}" * depth
                value, end = typed(read_yaml(loose, "")), stop
                yield value
        at = text.find("{", end)


def _is_xml(text: str, paths: list[str]) -> bool:
    if re.search(r"<!DOCTYPE[^>]*\[", text):  # Its entities could expand without limit.
        return False
    top = ElementTree.Element("top")
    try:
        top.append(ElementTree.fromstring(text))
    except (ElementTree.ParseError, ValueError):
        return False
    return all(_has_path([top], path.split(".")) for path in paths)


def _has_path(found: list[ElementTree.Element], steps: list[str]) -> bool:
    for step in steps:
        found = [child for one in found for child in one if child.tag.rpartition("}")[2] == step]
    return bool(found)


def _outer_elements(text: str) -> Iterator[str]:
    end = 0
    for start in re.finditer(r"<([^\W\d][\w:.-]*)", text):
        closings = re.compile(rf"</{re.escape(start[1])}\s*>|/>").finditer(text, start.end())
        for closing in closings if start.start() >= end else ():
            if _is_xml(part := text[start.start() : closing.end()], []):
                end = closing.end()
                yield part
                break


def _is_html(text: str) -> bool:
    """It has a known element, and no text outside its elements."""
    known = f"{_COMMON_TAGS} {_OTHER_TAGS}".replace(" ", "|")
    if text.startswith("<?xml") or not re.search(rf"<({known}|\w+-[\w-]+)[\s/>]", text):
        return False
    opened: list[str] = []
    for part in re.finditer(r"<!--.*?-->|<![^>]*>|<(/?)([a-z][\w-]*)[^>]*>|(\S)", text, re.S):
        if part[3] and not opened:
            return "<body" in text
        if part[1] and part[2] in opened:
            del opened[len(opened) - 1 - opened[::-1].index(part[2]) :]
        elif part[2] and not part[1] and part[2] not in _EMPTY_TAGS:
            opened.append(part[2])
    return True
