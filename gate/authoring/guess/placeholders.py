"""Tell how a prompt writes its placeholders. If that is not clear, refuse and ask."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from gate.errors import InputError
from gate.suites.prompts.templates import JINJA_ENDINGS, make_template
from gate.suites.readers.files import Files
from gate.text import shorten

_JINJA_TAG = re.compile(r"\{%[-+]?\s*(if|for|include|extends|set|raw|macro|import|from)\b")
_ALWAYS_A_PLACEHOLDER = re.compile(
    r"\{\{[-~\s]*[$#.>^&]?\s*[^\W\d][^{}:\n]{0,80}\}\}|\$\{[^\W\d][^{}\n]{0,80}\}"
    r"|%\(\w+\)[sdr]|(?<![\w%])%s\b|(?<![\w\]){\\])\{0\}|(?<=\w: )\{\}$",
    re.MULTILINE,
)
_MAYBE_A_PLACEHOLDER = re.compile(r"(?:\{|\$|<<|\[\[) ?([^\W\d]\w*) ?(?:\}|>>|\]\])?")
_CHOOSE_SYNTAX = (
    " Otherwise say how placeholders are written: `--template format` fills {name} and sends "
    "{{name}} as {name}, and `--template plain` fills {{name}}."
)
_AS_WRITTEN = "If production sends it exactly as written, add `--template plain`."


@dataclass(frozen=True)
class NameRoles:
    """What the cases say about the names that a prompt mentions."""

    values: set[str]
    """Names that a case can fill."""
    answers: set[str]
    """Names that seem to mean the expected answer."""
    answer_columns: set[str]
    """Those of them that a column would fill."""


def guess_placeholders(
    source: str, path: str, files: Files, roles_of: Callable[[set[str]], NameRoles]
) -> tuple[str | None, set[str]]:
    """The prompt's template syntax (None for the file's default) and its placeholder names."""
    by_ending = path.lower().endswith(JINJA_ENDINGS)
    if by_ending or _JINJA_TAG.search(source):
        names = make_template(source, path, "jinja", files).names
        refuse_answers(names & roles_of(names).answers, path)
        return None if by_ending else "jinja", names
    readings: dict[str | None, set[str]] = {None: make_template(source, path, None, files).names}
    with contextlib.suppress(InputError):  # The braces are JSON, not placeholders.
        readings["format"] = make_template(source, path, "format", files).names
    roles = roles_of(set(_MAYBE_A_PLACEHOLDER.findall(source)).union(*readings.values()))
    # "Reply with {label}" shows the reply's form. Filling it in would give the answer away.
    possible = [syntax for syntax, names in readings.items() if names - roles.answers]
    if len(possible) > 1:
        possible = [syntax for syntax in possible if readings[syntax] & roles.values]
        if len(possible) != 1:
            raise InputError(
                f"has both {{{min(readings['format'])}}} and {{{{{min(readings[None])}}}}}. Add "
                "`--template format` if single braces are filled, or `--template plain` if double "
                "braces are.",
                file=path,
            )
    syntax = possible[0] if possible else None
    refuse_answers(readings[syntax] & roles.answers, path)
    _refuse_unfilled(source, path, syntax, roles.values)
    return syntax, readings[syntax]


def refuse_answers(names: set[str], path: str, otherwise: str = _CHOOSE_SYNTAX) -> None:
    if names:
        raise InputError(
            f"the placeholder {min(names)} seems to be the expected answer, which must not be sent "
            "to the model. If another column holds the answer, name it with --expect-column."
            + otherwise,
            file=path,
        )


def _refuse_unfilled(source: str, path: str, syntax: str | None, values: set[str]) -> None:
    """Refuse a placeholder that this syntax would send as text."""
    if syntax == "format":
        # Doubled braces are deliberate here, but ${name} belongs to another syntax.
        found = re.findall(r"\$\{\w+\}", source)
    else:
        rest = re.sub(r"(?<!\{)\{\{[ \t]*[^\W\d][\w.]*[ \t]*\}\}", " ", source)
        found = [match[0] for match in _ALWAYS_A_PLACEHOLDER.finditer(rest)]
        found += [match[0] for match in _MAYBE_A_PLACEHOLDER.finditer(rest) if match[1] in values]
    if found:
        raise InputError(
            f"{shorten(found[0], 60)} looks like a placeholder that would not be filled. Write "
            "placeholders as {{ name }}, or add `--template format` for Python's {name} or "
            f"`--template jinja`. {_AS_WRITTEN}",
            file=path,
        )
