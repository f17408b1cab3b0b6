"""Jinja rendering. It runs through `gate.sandbox`, since a template can loop without end."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import SandboxedEnvironment

from gate.suites.limits import MAX_MESSAGE_CHARS
from gate.suites.prompts.engines.loops import has_words, not_a_list, written_items
from gate.suites.prompts.engines.types import Outcome, Sources
from gate.suites.readers.located_values import each_text

_WANTS_LETTERS = re.compile(
    r"\bfor (c in (input|word|text)|(ch|char|character|letter|digit) in (?!ch))\b|\| *list\b"
)


class _NotLoaded(Exception):
    """The template includes a file that is not among the sources yet."""


class _Looped(Exception):
    """The template takes a case's text for a list."""


class _Text(str):
    """A case's text, or a slice of one, which does not quietly fall apart into letters."""

    whole: "_Text | None" = None
    may_be_spelled = False

    def __iter__(self) -> Iterator[str]:
        whole = self if self.whole is None else self.whole
        is_list = written_items(whole) is not None
        stays_whole = has_words(str(whole)) and not whole.may_be_spelled
        for at, letter in enumerate(str(self)):
            if is_list or (at and stays_whole):  # `first` takes only an initial.
                raise _Looped(whole)
            yield letter

    def __getitem__(self, key: Any) -> str:
        if isinstance(key, int) and self.whole is None and isinstance(written_items(self), list):
            raise _Looped(self)
        part = _Text(super().__getitem__(key))
        part.whole = self if self.whole is None else self.whole
        return part


def find_names(source: str) -> tuple[list[str], list[str]]:
    """The variables that a template uses, and the templates that it includes by a fixed name."""
    environment = _environment(())
    try:
        parsed = environment.parse(source)
        names = meta.find_undeclared_variables(parsed)
    except (MemoryError, RecursionError):
        raise
    except Exception:
        return [], []  # The error is reported when the template is rendered.
    return sorted(names), [name for name in meta.find_referenced_templates(parsed) if name]


def render_prompty(sources: Sources, values: dict[str, Any]) -> Outcome:
    return render(sources, values, prompty=True)


def render(sources: Sources, values: dict[str, Any], *, prompty: bool = False) -> Outcome:
    def guarded(text: str) -> _Text:
        own = _Text(text)
        own.may_be_spelled = spells
        return own

    spells = any(_WANTS_LETTERS.search(source or "") for _, source in sources)
    values = each_text(values, guarded)
    try:
        text = _environment(sources, prompty).get_template(sources[0][0]).render(values)
    except _Looped as looped:
        whole = looped.args[0]
        if (items := written_items(whole)) is None:
            return "error", not_a_list(whole), "", None
        listed = each_text(values, lambda text: items if text is whole else text)
        return render(sources, listed, prompty=prompty)
    except _NotLoaded as missing:
        return "include", str(missing), "", None
    except TemplateSyntaxError as error:
        return "error", str(error.message), error.name or "", error.lineno
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        return "error", f"{type(error).__name__}: {error}"[:300], "", None
    return "text", text[: MAX_MESSAGE_CHARS + 1], "", None


@lru_cache(maxsize=16)
def _environment(sources: Sources, prompty: bool = False) -> SandboxedEnvironment:
    by_name = dict(sources)

    def load(name: object) -> str | None:
        if not isinstance(name, str):
            return None
        if name not in by_name:
            raise _NotLoaded(name)
        return by_name[name]

    environment = SandboxedEnvironment(
        loader=FunctionLoader(load),
        undefined=Undefined if prompty else StrictUndefined,
        keep_trailing_newline=prompty,
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
    )
    # A request must render the same every time, or every check would see it as changed.
    del environment.filters["random"], environment.globals["lipsum"]
    return environment
