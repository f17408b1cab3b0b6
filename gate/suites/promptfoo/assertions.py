"""promptfoo's assertions, as checks with the same meaning."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.suites.javascript import dump, js_regex_problem
from gate.suites.promptfoo.cells import split_list
from gate.suites.promptfoo.config import NotCarried, listed, mapping
from gate.suites.promptfoo.nunjucks import written
from gate.suites.readers.located_values import typed
from gate.suites.readers.yaml import read_yaml
from gate.text import shorten

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_RUBRICS = {
    "llm-rubric": "{}",
    "g-eval": "{}",
    "model-graded-closedqa": "Score 1 if the reply meets this criterion, and 0 if not: {}",
    "factuality": "Score 0 if the reply disagrees with the reference on a fact, and otherwise 1. "
    "It may say less or more than the reference. The reference: {}",
}
_REASONS = {
    "ruby": "it runs Ruby",
    "webhook": "it calls an address",
    "latency|cost": "it is not about what the reply says",
    "select-best|max-score": "it compares prompts with each other",
}
_ALWAYS_PASSES = {"words": {"min": 0}, "name": "an assertion that is not carried"}


@dataclass(frozen=True)
class Assertions:
    """Translates the assertions of one test."""

    fill: Callable[[Any], Any]
    """Renders a value's variables, or loads the file that it names."""
    grader: Callable[[str, Any], dict[str, Any]]
    """The settings of a `text` or an `embedding` model, for an assertion."""
    leave_out: Callable[[str, str], None]
    """Is told each assertion that is not carried, and why."""
    code: Callable[[Mapping[str, Any]], dict[str, Any]]
    """The check for a `javascript` or a `python` assertion, or their `not-` forms."""

    def checks(self, assertions: Any, threshold: Any = None) -> list[dict[str, Any]]:
        if threshold is not None and listed(assertions):
            found = [self._group(assertions, threshold)]
        else:
            found = [self._check(assertion) for assertion in listed(assertions)]
        return [check for check in found if check]

    def _group(self, assertions: Any, threshold: Any) -> dict[str, Any] | None:
        """What is not carried counts as passed, so a group fails only if promptfoo's must."""
        checks = [(self._check(one), one.get("weight", 1)) for one in listed(assertions)]
        if not any(check for check, _ in checks):
            return None
        members = [(check or _ALWAYS_PASSES) | {"weight": weight} for check, weight in checks]
        return {"group": {"of": members, "min": threshold}}

    def _check(self, assertion: Any) -> dict[str, Any] | None:
        kind = mapping(assertion, "an assertion").get("type")
        if not (isinstance(kind, str) and kind):
            raise InputError("an assertion has no `type`. Add one.")
        if kind == "assert-set":
            return self._group(assertion.get("assert"), assertion.get("threshold"))
        base = kind.removeprefix("not-").removesuffix(":cosine")
        try:
            for pattern, reason in _REASONS.items():
                if re.fullmatch(pattern, base):
                    raise NotCarried(reason)
            if assertion.get("transform"):
                raise NotCarried("a `transform` runs code on the reply first")
            if assertion.get("weight") == 0:
                raise NotCarried("with weight 0 it cannot fail a test")
            if base in ("javascript", "python"):
                name = f"{kind} {shorten(written(assertion.get('value')), 52)}"
                return self.code(assertion) | {"name": name}
            value = self.fill(assertion.get("value"))
            check = self._translate(base.replace("model-graded-fact", "fact"), value, assertion)
        except NotCarried as reason:
            self.leave_out(kind, reason.problem)
            return None
        shown = "" if value in (None, "") else f" {shorten(dump(value), 52)}"
        return ({"not": check} if kind.startswith("not-") else check) | {"name": kind + shown}

    def _translate(self, kind: str, value: Any, assertion: Mapping[str, Any]) -> dict[str, Any]:
        threshold = assertion.get("threshold")
        if check := _format_check(kind, value):
            return check
        if kind not in _RUBRICS and kind != "similar":
            return _text_check(kind, value, assertion) or _scored_check(kind, value, threshold)
        if not value:
            raise NotCarried("it has no `value` to grade by")
        if kind == "similar":
            settings = {"min": _or(threshold, 0.75)}
            settings |= self.grader("embedding", assertion)
            checks = [{"similar": {"to": written(text), **settings}} for text in listed(value)]
            return checks[0] if len(checks) == 1 else {"any_of": checks}
        least = {"g-eval": _or(threshold, 0.7), "llm-rubric": _or(threshold, 0.5)}.get(kind, 0.5)
        settings = {"min": least, **self.grader("text", assertion)}
        texts = [v if isinstance(v, str) else dump(v) for v in listed(value)]
        texts = texts if kind == "g-eval" else ["\n".join(texts)]
        checks = [{"judge": {"rubric": _RUBRICS[kind].format(t), **settings}} for t in texts]
        return checks[0] if len(checks) == 1 else {"group": {"of": checks, "min": least}}


def _or(threshold: Any, default: float) -> Any:
    return default if threshold is None else threshold


def _format_check(kind: str, value: Any) -> dict[str, Any] | None:
    key = kind.replace("-", "_")
    match kind:
        case "is-json" | "contains-json":
            schema = typed(read_yaml(value, "")) if isinstance(value, str) else value
            return {key: {"$schema": _DRAFT_7} | mapping(schema, "the schema") if schema else True}
        case "is-xml" | "contains-xml":
            paths = value.get("requiredElements") if isinstance(value, dict) else value
            return {key: (split_list(paths) if isinstance(paths, str) else paths) or True}
        case "is-html" | "contains-html":
            return {key: True}
        case "is-refusal":
            return {"refuses": True}
        case "is-valid-openai-tools-call":
            return {"valid_tool_calls": True}
    return None


def _text_check(kind: str, value: Any, assertion: Mapping[str, Any]) -> dict[str, Any] | None:
    form = assertion.get("normalizeUnicode") if kind in ("contains", "equals") else None
    options = {
        "ignore_case": kind.startswith("i"),
        "unicode": "NFC" if form is True else form or None,
    }
    key = kind.removeprefix("i").removesuffix("-all").replace("-", "_")
    if key not in ("contains", "contains_any", "equals", "starts_with", "regex", "finish_reason"):
        return None
    if value is None or (value in ("", []) and kind != "equals"):
        raise InputError(f"the assertion {kind} has no `value`. Add one.")
    if kind == "equals" and isinstance(value, dict | list):
        return {"equals_json": value}
    if kind == "regex" and (problem := js_regex_problem(written(value))):
        raise NotCarried(f"it is not a JavaScript pattern ({problem}), and always fails there")
    if kind in ("regex", "finish-reason"):
        return {"js_regex" if kind == "regex" else key: written(value)}
    if kind.endswith(("-all", "-any")):
        items = split_list(value) if isinstance(value, str) else listed(value)
        return {"exact": {key: list(map(written, items)), **options}}
    return {"exact": {key: written(value), **options}}


def _scored_check(kind: str, value: Any, threshold: Any) -> dict[str, Any]:
    match kind:
        case "word-count":
            return {"words": value if isinstance(value, dict) else {"min": value, "max": value}}
        case "levenshtein":
            most = written(_or(threshold, 5)).partition(".")[0]
            return {"edit_distance": {"to": written(value), "max": most}}
        case "bleu" | "gleu" | "rouge-n":
            least = _or(threshold, 0.75 if kind == "rouge-n" else 0.5)
            return {"overlap": {"to": value, "metric": kind, "min": least}}
        case "tool-call-f1":
            names = split_list(value) if isinstance(value, str) else value
            return {"tool_f1": {"names": names, "min": _or(threshold, 1)}}
    raise NotCarried("Prompt Gate has no check with the same meaning")
