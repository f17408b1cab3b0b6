"""Reading `checks`: the value of each check, and the name that reports give it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from gate.errors import InputError
from gate.messages import digest
from gate.suites.expectations.code import CodeChecks
from gate.suites.expectations.tools import read_calls_tool, read_tool_name, unknown_tool
from gate.suites.expectations.values import read_pattern, read_schema
from gate.suites.format.checks import CheckSpec, SimilarSpec
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.grading_rules import Check
from gate.suites.javascript import js_regex_problem
from gate.suites.prompts.references import read_data
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import typed
from gate.text import shorten

LOCAL_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"


class CheckReader:
    def __init__(
        self, spec: SuiteSpec, files: Files, functions: Sequence[str], code: CodeChecks
    ) -> None:
        """If the suite offers `tools`, a check may name no other."""
        self._spec, self._files, self._functions = spec, files, functions
        self._code = code
        self._tools = read_data(spec.tools, files) if spec.tools else spec.params.get("tools")

    def read(self, specs: Sequence[CheckSpec], location: Location) -> tuple[Check, ...]:
        checks = []
        for index, spec in enumerate(specs):
            with location.at("checks", index, spec.kinds[0].replace("negated", "not")):
                checks += self._checks(spec)
        for name in (name for check in checks for name in check.tools):
            if problem := unknown_tool(name, self._functions, self._tools):
                raise location.error(problem, "checks")
        return tuple(checks)

    def _checks(self, spec: CheckSpec, *, in_group: bool = False) -> list[Check]:
        if "weight" in spec.model_fields_set and not in_group:
            raise InputError("has a `weight`, which counts only in a `group`. Remove it.")
        kind = spec.kinds[0]
        if spec.group:
            members = [self._member(member, in_group=True) for member in spec.group.of]
            weights = [float(member.weight) for member in spec.group.of]
            found = [_combined("group", members, weights=weights, min=spec.group.min)]
        elif spec.any_of:
            found = [_combined("any_of", [self._member(member) for member in spec.any_of])]
        elif spec.negated:
            found = [_combined("not", [self._member(spec.negated)])]
        elif spec.function:
            found = [self._code.function(spec.function)]
        elif spec.command:
            found = [self._code.command(spec.command)]
        else:
            found = [Check(kind, *parts) for parts in self._settings(kind, getattr(spec, kind))]
        return [replace(one, name=spec.name or one.name, critical=spec.critical) for one in found]

    def _member(self, spec: CheckSpec, *, in_group: bool = False) -> Check:
        if spec.critical:
            raise InputError("has `critical` on a check inside it. Move that to the outer check.")
        first, *others = found = self._checks(spec, in_group=in_group)
        return _combined("group", found, weights=[1.0] * len(found), min=None) if others else first

    def _settings(self, kind: str, value: Any) -> list[tuple[Any, str]]:
        """The value and the name of each check that one list item defines."""
        match kind:
            case "contains" | "not_contains":
                return [(text, f"{kind} {_quoted(text)}") for text in value]
            case "regex":
                return [(read_pattern(value).pattern, f"regex {_quoted(value)}")]
            case "equals":
                return [([value], f"equals {_quoted(value)}")]
            case "calls_tool":
                return [read_calls_tool(value)]
            case "not_calls_tool":
                return [(read_tool_name(name), f"does not call {name.strip()}") for name in value]
            case "calls_in_order":
                return [([*map(read_tool_name, value)], f"calls {', then '.join(value)}")]
            case "similar":
                return [(self._similar(value), f"similar to {_quoted(value.to)}")]
            case "judge":
                return [(value.settings(self._spec.provider), f"judge {_quoted(value.rubric)}")]
            case "is_json" | "contains_json" | "json_schema":
                any_json = kind != "json_schema" and typed(value) is True
                return [({} if any_json else read_schema(value, self._files), kind)]
        return [_plain_settings(kind, value)]

    def _similar(self, spec: SimilarSpec) -> dict[str, Any]:
        shared = self._spec.embeddings
        provider = spec.provider or (shared.provider if shared else None)
        model = spec.model or (shared.model if shared else LOCAL_EMBEDDINGS)
        if provider is None:
            provider = "local" if model == LOCAL_EMBEDDINGS else self._spec.provider
        elif provider != "local" and not (spec.model or shared):
            raise InputError(f"needs the `model` that {provider} uses for embeddings. Add it.")
        return {"to": spec.to, "min": spec.min, "provider": provider, "model": model}


def equals_any(texts: Sequence[str]) -> Check:
    """What `expect` means for a free-text reply: it equals one of the texts."""
    return Check("equals", list(texts), "equals " + " or ".join(map(_quoted, texts)))


def _plain_settings(kind: str, value: Any) -> tuple[Any, str]:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_none=True)
    elif kind in ("is_xml", "contains_xml"):
        if typed(value) is not True and not isinstance(value, list):
            raise InputError("should be true, or a list of elements such as [order.id].")
        return [str(path) for path in value] if isinstance(value, list) else [], kind
    elif kind == "equals_json":
        value = typed(value)
    elif kind == "js_regex" and (problem := js_regex_problem(value)):
        raise InputError(f"is not a JavaScript regular expression ({problem}). Correct it.")
    elif value is True:
        return None, kind
    shown = {k: v for k, v in value.items() if v is not False} if kind == "exact" else value
    return value, f"{kind} {shorten(json.dumps(shown, ensure_ascii=False), 60)}"


def _combined(kind: str, members: Sequence[Check], **settings: Any) -> Check:
    value = {"of": [digest(member.kind, member.value) for member in members], **settings}
    names = shorten(", ".join(member.name for member in members), 90)
    return Check(kind, value, f"{kind} ({names})", members=tuple(members))


def _quoted(text: str) -> str:
    # Not gate.text.shorten: it cuts differently, and baselines store the names of checks.
    line = " ".join(text.split())
    return f'"{line if len(line) <= 50 else line[:49] + "…"}"'
