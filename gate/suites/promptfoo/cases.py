"""Turning the tests of a promptfoo config into cases."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gate.messages import digest
from gate.suites.format.errors import Location
from gate.suites.promptfoo import tests
from gate.suites.promptfoo.assertions import Assertions
from gate.suites.promptfoo.code import NEEDS_PERMISSION, code_check, script
from gate.suites.promptfoo.config import DOCUMENTS, FILE, IMAGE, Config, NotCarried
from gate.suites.promptfoo.graders import grader_settings
from gate.suites.promptfoo.messages import ImportedPrompt
from gate.suites.promptfoo.notices import Notices
from gate.suites.promptfoo.nunjucks import render, written

NOT_EMPTY = {"words": {"min": 1}, "name": "says something"}
_NOT_ABOUT_THE_REPLY = ("latency", "cost")


def shared_variables(
    default: dict[str, Any], places: Sequence[Location], config: Config
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What all tests have in common is part of the prompt, so that an edit to it is gated.

    Returns each such variable as it is written, and then with its one choice made.
    """
    first, *others = [place.document for place in places] or [{}]
    common = {
        name: value
        for name, value in first.get("vars", {}).items()
        if others and written(value).startswith(FILE)
        if all(test["vars"].get(name) == value for test in others)
    }
    given = default["vars"] | common | tests.affixes(default)
    single = {}
    for name, value in given.items():
        try:
            options = [value] if tests.is_unexpanded(default) else tests.choices(value, config)
            if len(options) == 1:
                tests.variable(options[0], config)
                single[name] = options[0]
        except NotCarried:
            continue  # It is reported with each test that uses it.
    return {name: given[name] for name in single}, single


@dataclass(frozen=True)
class CaseMaker:
    config: Config
    prompt: ImportedPrompt
    default: dict[str, Any]
    """The config's `defaultTest`."""
    shared: dict[str, Any]
    """The variables that are part of the prompt, as they are written."""
    notices: Notices
    provider: str
    transforms: bool
    """Whether the provider runs code on each reply."""
    suite_has_checks: bool
    needs_assertions: bool
    """False where a judge compares the replies side by side."""
    may_run_code: bool
    is_app: bool
    form: str
    """As `code_check` takes it."""
    _ids: Counter[str] = field(default_factory=Counter)

    def cases(self, test: dict[str, Any], as_written: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """`test` includes what it inherits from the default test, and `as_written` does not."""
        ids = self._ids
        own = test["vars"] | tests.affixes(test)
        own = {k: v for k, v in own.items() if k not in self.shared or self.shared[k] != v}
        try:
            self._require_plain(test, as_written)
            for chosen in (
                [own] if tests.is_unexpanded(test) else tests.combinations(own, self.config)
            ):
                name = _case_id(test, chosen, several=chosen != own)
                ids[name] += 1
                name = f"{name}-{ids[name]}" if ids[name] > 1 else name
                yield from filter(None, [self._case(test, name, chosen)])
        except NotCarried as reason:
            self.notices.leave_out("test", reason.problem, _case_id(test, own, several=False))

    def _require_plain(self, test: dict[str, Any], own: dict[str, Any]) -> None:
        for key in ("provider", "providerOutput"):
            if test.get(key):
                raise NotCarried(f"it has its own `{key}`")
        if test["options"].get("transformVars"):
            raise NotCarried("`transformVars` runs code")
        if tests.request_options(test) != tests.request_options(self.default):
            raise NotCarried(f"it changes the request with {', '.join(tests.request_options(own))}")

    def _case(self, test: dict[str, Any], name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        config, options = self.config, test["options"]
        variables = {key: tests.variable(value, config) for key, value in chosen.items()}
        values, lost = self.prompt.values(variables), []
        if self.is_app and IMAGE.search(written(list(values.values()))):
            raise NotCarried("an image is not passed to a script or a service")
        images = [] if self.is_app else self.prompt.images(variables)
        runs_code = options.get("transform") or options.get("postprocess")
        runs_code = runs_code or self.transforms or test.get("assertScoringFunction")

        def code(assertion: Mapping[str, Any]) -> dict[str, Any]:
            if not self.may_run_code:
                raise NotCarried(NEEDS_PERMISSION)
            value = written(assertion.get("value"))
            is_file = value.startswith(FILE) and script(value, config)
            value = value if is_file and not runs_code else written(fill(value))
            given = self.prompt.given(variables)
            context = {
                "vars": {key: v for key, v in given.items() if (key, v) not in variables.items()},
                "test": {key: test[key] for key in ("description", "metadata") if key in test},
            }
            return code_check(assertion, value, context, self.form, config)

        def fill(value: Any) -> Any:
            if runs_code:
                raise NotCarried("a `transform` or a scoring function runs code on the reply")
            if isinstance(value, list):
                return [fill(item) if isinstance(item, str) else item for item in value]
            if isinstance(value, str) and value.startswith((FILE, "package:")):
                path = config.locate(value)
                is_data = path.endswith(DOCUMENTS)
                return config.document(path) if is_data else config.files.text(path).strip()
            return render(value, values, config.files) if isinstance(value, str) else value

        def leave_out(kind: str, reason: str) -> None:
            self.notices.leave_out(f"{kind} assertion", reason, name)
            lost.append(kind)

        def grader(kind: str, assertion: Mapping[str, Any]) -> dict[str, Any]:
            settings, notes = grader_settings(kind, options | assertion, self.provider, config)
            self.notices.note(*notes)
            return settings

        reader = Assertions(fill, grader, leave_out, code)
        checks = reader.checks(test["assert"], test.get("threshold"))
        if not checks and not self.suite_has_checks:
            if self.needs_assertions and set(lost).difference(_NOT_ABOUT_THE_REPLY):
                self.notices.leave_out("test", "no assertion is left to run", name)
                return {}
            checks = [NOT_EMPTY]
            self.notices.unchecked(name)
        images = [one | {"file": config.from_suite(config.locate(one["file"]))} for one in images]
        return {"id": name, "vars": variables, "checks": checks, "images": images}


def _case_id(test: Mapping[str, Any], variables: Mapping[str, Any], *, several: bool) -> str:
    """The description, or the first words of the variables. It survives reordering."""
    description = " ".join(written(test.get("description")).split())[:80]
    if description and not several:
        return description
    words = re.findall(r"[^\W_]+", " ".join(map(written, variables.values()))[:200].lower())
    return f"{description or '-'.join(words[:3])[:24] or 'case'}-{digest(variables)[:6]}"
