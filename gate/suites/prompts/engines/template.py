"""Rendering with an engine: finding the files that it includes, and limiting its time."""

import posixpath
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate import sandbox
from gate.errors import InputError
from gate.suites.limits import (
    EVALUATION_SECONDS,
    MAX_INCLUDES,
    MAX_MESSAGE_CHARS,
    MILLISECONDS_PER_RENDERING,
    RENDERING_SECONDS,
)
from gate.suites.readers.files import Files, require_whole_characters

_MAIN = "(prompt)"
_COMMENT_OR_FOREIGN = re.compile(
    r"\{\{~?!--.*?--~?\}\}|\{\{~?![^}]*|\{\{\{\{.*?\{\{\{\{/|\\\{\{"
    r"|(\{\{-?\s*(?:(?:range|if|with|printf) [^{}\n]{0,60}?(?<= ))?[.$][^\W\d][^{}]{0,60}\}\})",
    re.DOTALL,
)


def foreign_tag(source: str) -> re.Match[str] | None:
    """Go's `{{.Name}}` or Semantic Kernel's `{{$name}}`. Handlebars renders these as nothing."""
    return next((tag for tag in _COMMENT_OR_FOREIGN.finditer(source) if tag[1]), None)


@dataclass(frozen=True)
class Engine:
    """A template language. Its module, which runs in the sandbox, also has `find_names`."""

    title: str
    module: str
    render: str = "render"
    included_file: str = "{name}"


JINJA = Engine("Jinja", "gate.suites.prompts.engines.jinja")
PROMPTY_JINJA = Engine("Jinja", JINJA.module, "render_prompty")
HANDLEBARS = Engine(
    "Handlebars", "gate.suites.prompts.engines.handlebars", included_file="_{name}.prompt"
)
MUSTACHE = Engine("Mustache", HANDLEBARS.module, "render_mustache")


def too_long(path: str) -> InputError:
    return InputError(f"{path} renders to over {MAX_MESSAGE_CHARS:,} characters. Shorten it.")


class EngineTemplate:
    def __init__(
        self, source: str, path: str, files: Files, engine: Engine, lines_above: int = 0
    ) -> None:
        self._engine = engine
        self._lines_above = lines_above
        self.names: set[str] = set()
        self._path = path
        self._files = files
        self._texts: dict[str, str | None] = {}
        self._paths: dict[str, str] = {}
        self._add(_MAIN, path, source)

    @property
    def sources(self) -> dict[str, str]:
        return {path: self._texts[name] or "" for name, path in self._paths.items()}

    def render(self, values: Mapping[str, Any]) -> str:
        while True:
            sources = tuple(self._texts.items())
            outcome, text, name, line = self._call(self._engine.render, sources, values)
            if outcome == "include":
                self._include(text)
            elif outcome == "error" and line:
                problem = f"is not valid {self._engine.title}: {text} Correct the template."
                line += self._lines_above if name == _MAIN else 0
                raise InputError(problem, file=self._paths.get(name, self._path), line=line)
            elif outcome == "error":
                raise InputError(
                    f"{self._path} cannot be rendered ({text}). "
                    "Correct the template, or the case's `vars`."
                )
            elif len(text) > MAX_MESSAGE_CHARS:
                raise too_long(self._path)
            else:
                require_whole_characters(text, self._path)
                return str(text)

    def _add(self, name: str, path: str, source: str) -> None:
        self._texts[name], self._paths[name] = source, path
        if self._engine.module == HANDLEBARS.module and (tag := foreign_tag(source)):
            line = source.count("\n", 0, tag.start()) + 1 + self._lines_above * (name == _MAIN)
            problem = (
                f"{tag[0]} is not {self._engine.title}, and would not be filled. Write it as "
                "{{name}}, or test the program that fills it: `prompt-gate init --command COMMAND`."
            )
            raise InputError(problem, file=path, line=line)
        names, includes = self._call("find_names", source)
        self.names.update(names)
        for include in includes:
            if include not in self._texts:
                self._include(include)

    def _include(self, name: str) -> None:
        """Look in the template's folder, then in each parent: the application may use any."""
        if len(self._texts) > MAX_INCLUDES:
            raise InputError(f"includes over {MAX_INCLUDES} files. Use fewer.", file=self._path)
        require_whole_characters(name, self._path)
        self._texts[name] = None
        folders = posixpath.dirname(self._path.partition("::")[0]).split("/")
        inner, slash, last = name.rpartition("/")
        file = inner + slash + self._engine.included_file.format(name=last)
        for depth in range(len(folders), -1, -1):
            path = posixpath.normpath(posixpath.join(*folders[:depth], file))
            if depth < len(folders) and path.startswith("../"):
                return
            if self._files.find(path) is not None:
                self._add(name, path, self._files.text(path))
                return

    def _call(self, function: str, *args: Any) -> Any:
        return call_engine(self._files, self._path, self._engine.module, function, *args)


def call_engine(files: Files, path: str | None, module: str, function: str, *args: Any) -> Any:
    """Run a template's code in the sandbox, within the time that all of a suite's may take."""
    problem = (
        f"takes over {EVALUATION_SECONDS:g} s or too much memory to render. "
        "Remove the runaway loop or include."
    )
    slow = InputError(problem, file=path)
    start = time.monotonic()
    result = sandbox.call(module, function, *args, seconds=EVALUATION_SECONDS, exceeded=slow)
    # A call that took longer than its limit was waiting for the sandbox to start.
    taken = min(time.monotonic() - start, EVALUATION_SECONDS)
    files.rendering_seconds_left += MILLISECONDS_PER_RENDERING / 1000 - taken
    if files.rendering_seconds_left < 0:
        raise InputError(
            f"takes too long to render for all cases: the limit is {RENDERING_SECONDS:g} s, "
            f"and {MILLISECONDS_PER_RENDERING} ms more for each. Simplify its loops.",
            file=path,
        )
    return result
