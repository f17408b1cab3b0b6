"""Filling the `{{ name }}` placeholders of a check from a case."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gate.errors import InputError
from gate.suites.check_kinds import KINDS
from gate.suites.format.case import CaseSpec
from gate.suites.format.checks import (
    CheckSpec,
    EditDistanceSpec,
    ExactSpec,
    GroupSpec,
    JudgeSpec,
    OverlapSpec,
    SimilarSpec,
)
from gate.suites.format.errors import Location, suggest
from gate.suites.prompts.templates import make_template
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import UnquotedScalar, each_text


def placeholder_names(specs: Sequence[CheckSpec], files: Files) -> set[str]:
    names: set[str] = set()

    def collect(text: str, kind: str) -> str:
        names.update(make_template(text, "", "plain", files).names)
        return text

    for spec in specs:
        _with_texts(spec, collect)
    return names


def fill_checks(
    specs: Sequence[CheckSpec], case: CaseSpec, input_var: str, location: Location, files: Files
) -> list[CheckSpec]:
    own = {"input": case.input, input_var: case.input, "expect": case.expect}
    values = {name: value for name, value in own.items() if isinstance(value, str)} | case.vars
    filled = []
    for index, spec in enumerate(specs):
        with location.at("checks", index):
            filled.append(_fill(spec, values, files))
    return filled


def _fill(spec: CheckSpec, values: Mapping[str, Any], files: Files) -> CheckSpec:
    """In a `regex`, a value matches as plain text."""

    def fill(text: str, kind: str) -> str:
        template = make_template(text, "the check", "plain", files)
        if missing := sorted(template.names - values.keys()):
            raise InputError(
                f"uses {missing[0]}, which this case does not give. Add it under the case's "
                f"`vars`, or as the column vars.{missing[0]}. {suggest(missing[0], values)} "
                r"To look for the braces themselves, write \{\{ in a `regex`."
            )
        if not template.names:
            return text
        filled = template.render(each_text(values, re.escape) if kind == "regex" else values)
        if not filled.strip():
            raise InputError(f"is empty once {text[:80]} is filled in. Give the case a value.")
        return UnquotedScalar(filled)

    return _with_texts(spec, fill)


def _with_texts(spec: CheckSpec, change: Callable[[str, str], str]) -> CheckSpec:
    kinds = [kind for kind in spec.kinds if KINDS[kind.replace("negated", "not")].filled]
    return spec.model_copy(update={k: _in_settings(getattr(spec, k), change, k) for k in kinds})


def _in_settings(value: Any, change: Callable[[str, str], str], kind: str = "") -> Any:
    match value:
        case CheckSpec():
            return _with_texts(value, change)
        case SimilarSpec() | EditDistanceSpec() | OverlapSpec():
            return value.model_copy(update={"to": _in_settings(value.to, change)})
        case ExactSpec() | GroupSpec():
            return value.model_copy(update=_in_settings(vars(value), change))
        case JudgeSpec():
            return value.model_copy(update={"rubric": change(value.rubric, kind)})
        case dict():
            return {key: _in_settings(item, change) for key, item in value.items()}
        case list():
            return [_in_settings(item, change) for item in value]
    return change(value, kind) if isinstance(value, str) else value
