"""Filling a message's placeholders from a case. Placeholders inside a value are left as text."""

import json
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from gate.errors import InputError
from gate.suites.limits import (
    MAX_MESSAGE_CHARS,
)
from gate.suites.prompts.code.texts import Text, Variable, fill, variables
from gate.suites.prompts.engines.template import JINJA, EngineTemplate, too_long
from gate.suites.readers.files import Files
from gate.text import shorten

JINJA_ENDINGS = (".j2", ".jinja", ".jinja2")
_PLACEHOLDER = re.compile(r"\{\{[ \t]*([^\W\d]\w*(?:\.\w+)*)[ \t]*\}\}")
_MISSING = object()


class Template(Protocol):
    names: set[str]
    """The variables that it uses."""

    @property
    def sources(self) -> Mapping[str, str]:
        """Its text and that of its includes, by path."""

    def render(self, values: Mapping[str, Any]) -> str: ...


def make_template(source: str | Text, path: str, syntax: str | None, files: Files) -> Template:
    if isinstance(source, Text):
        return _CodeTemplate(source, path)
    if len(source) > MAX_MESSAGE_CHARS:
        raise too_long(path)
    if syntax == "jinja" or (syntax is None and path.lower().endswith(JINJA_ENDINGS)):
        return EngineTemplate(source, path, files, JINJA)
    if syntax == "format":
        return _PlainTemplate(source, path, _format_pieces(source, path), format)
    return _PlainTemplate(source, path, _PLACEHOLDER.split(source), _as_json)


def missing_variables(
    path: str, names: Sequence[str], *, could_be_input: bool = False
) -> InputError:
    other = " If the case's input fills one, name it in `input_var`." if could_be_input else ""
    return InputError(
        f"{path} uses {', '.join(names[:20])}, which this case does not give. "
        f"Add each under the case's `vars`, or as a column.{other}"
    )


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _format_pieces(source: str, path: str) -> list[str]:
    remedy = "With `template: format`, write {name} for a variable and double any other brace."
    pieces, literals = [], []
    try:
        for literal, name, style, conversion in string.Formatter().parse(source):
            literals.append(literal)
            if name is not None:
                if style or conversion or not name.isidentifier():
                    raise ValueError(f"{{{name[:40]}}} is not a plain name")
                pieces += ["".join(literals), name]
                literals = []
    except ValueError as error:
        raise InputError(f"{error}. {remedy}", file=path) from None
    return [*pieces, "".join(literals)]


class _PlainTemplate:
    def __init__(
        self, source: str, path: str, pieces: list[str], write: Callable[[Any], str]
    ) -> None:
        """`pieces` alternates literal text with the names of variables."""
        self.sources = {path: source}
        self.names = {name.partition(".")[0] for name in pieces[1::2]}
        self._path = path
        self._pieces = pieces
        self._write = write

    def render(self, values: Mapping[str, Any]) -> str:
        found = {name: _look_up(values, name) for name in self._pieces[1::2]}
        if missing := [name for name, value in found.items() if value is _MISSING]:
            raise missing_variables(self._path, missing)
        texts = {
            name: value if isinstance(value, str) else self._write(value)
            for name, value in found.items()
        }
        pieces = self._pieces.copy()
        pieces[1::2] = [texts[name] for name in pieces[1::2]]
        if sum(map(len, pieces)) > MAX_MESSAGE_CHARS:
            raise too_long(self._path)
        return "".join(pieces)


class _CodeTemplate:
    def __init__(self, text: Text, path: str) -> None:
        self.sources = {path: str(text)}
        self.names = {variable.name for variable in variables(text)}
        self._text, self._path = text, path

    def render(self, values: Mapping[str, Any]) -> str:
        def write(variable: Variable) -> str:
            value = values[variable.name]
            is_ready = isinstance(value, str) and not variable.writes_text_too
            return str(value) if is_ready else variable.write(value)

        if missing := sorted(self.names - {*values}):
            code = {one.name: shorten(one.expression, 60) for one in variables(self._text)}
            meanings = [f"{n} is for {code[n]}." for n in missing[:20] if code[n] != n]
            raise InputError(" ".join([str(missing_variables(self._path, missing)), *meanings]))
        try:
            return fill(self._text, write)
        except (ValueError, KeyError, TypeError) as error:
            problem = f"{self._path} cannot be built from this case ({error}). Correct its `vars`."
            raise InputError(problem) from None


def _look_up(values: Any, name: str) -> Any:
    for step in name.split("."):
        if not isinstance(values, Mapping) or step not in values:
            return _MISSING
        values = values[step]
    return values
