"""One prompt and one provider of a promptfoo config, as the parts of a suite."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from gate.file_tree import Tree
from gate.messages import App
from gate.suites.format.errors import Location, suggest
from gate.suites.format.suite import PromptfooSpec
from gate.suites.limits import MAX_CASES
from gate.suites.permission import MAY_RUN_CODE
from gate.suites.promptfoo import tests
from gate.suites.promptfoo.apps import ImportedApp, app_block
from gate.suites.promptfoo.cases import CaseMaker, shared_variables
from gate.suites.promptfoo.config import Config, NotCarried
from gate.suites.promptfoo.messages import ImportedPrompt
from gate.suites.promptfoo.notices import Notices
from gate.suites.promptfoo.nunjucks import PLACEHOLDER, written
from gate.suites.promptfoo.prompts import Source, read_prompts
from gate.suites.promptfoo.providers import (
    CONNECTION,
    Provider,
    as_providers,
    model_settings,
    read_providers,
)
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import LocatedDict
from gate.text import count, list_ids

Part = TypeVar("Part", Source, Provider)
_TEST_KEYS = {"description", "vars", "assert", "options", "threshold", "metadata", "prompts"}
_TEST_KEYS |= {"providers", "provider", "providerOutput", "assertScoringFunction"}


class Imported:
    def __init__(self, suite: Location, files: Files, tree: Tree, code: Tree) -> None:
        for key in sorted(suite.document.keys() & {"prompt", "messages", "template"}):
            raise suite.error("cannot be used with `promptfoo`, which gives the prompt.", key)
        keys = suite.document["promptfoo"]
        line = suite.document.lines["promptfoo"]
        spec = Location(suite.file, keys, line, "promptfoo").parse(PromptfooSpec)
        self._suite = suite
        with suite.at("promptfoo", "config"):
            self.config = config = Config(files.locate(spec.config), files, tree)
        self.notices = Notices(config.path)
        self._whole = whole = Location(config.path)
        with whole.at():
            sources = read_prompts(config)
            offered = read_providers(config)
            self._default = tests.default_test(config)
            self._tests = tests.read_tests(config, self.notices.leave_out)
        self._source = self._choose("prompt", spec.prompt, sources)
        self._provider = Provider("", "", {})
        self._only = offered[0] if len(offered) == 1 else self._provider
        self._settings: dict[str, Any] = {}
        if spec.provider or "model" not in suite.document:
            self._provider = self._choose("provider", spec.provider, offered)
            with whole.at(f"the provider {self._provider.name}"):
                self._read_settings(code)
        if "app" in suite.document and "app" not in self._settings:
            raise suite.error("goes only with a script or an HTTP provider. Remove it.", "app")
        if self._source.problem:
            raise whole.error(f"{self._source.name} cannot be gated: {self._source.problem}.")
        for key in sorted({"extensions", "nunjucksFilters", "redteam"} & config.keys.keys()):
            self.notices.leave_out("key", "it runs code", key)
        with whole.at():
            self._shared, chosen = shared_variables(self._default, self._tests, config)
            self.prompt = ImportedPrompt(self._source, chosen, config)
        if self._settings.get("api") == "responses":
            self.prompt.instructions = written(self._provider.config.get("instructions"))
        given = [self._provider.config, self._source.settings, self._default.get("options")]
        given.append(suite.document.get("params"))
        self.prompt.has_cap = bool(re.search("max_tokens|maxOutputTokens", str(given)))
        self.prompt.input_var = suite.document.get("input_var", "input")

    @property
    def location(self) -> Location:
        """The suite's own keys, and the config's settings for those that it does not give."""
        own, document = self._suite.document, LocatedDict()
        document.update({"cases": [], **self._settings, **own})
        document.lines = own.lines
        for key in ("params", "answer", "app"):
            base = {"as_sent": True} if key == "answer" else self._settings.get(key)
            if base and isinstance(own.get(key, {}), dict):
                document[key] = base | own.get(key, {})
        return replace(self._suite, document=document)

    def reader(self, app: App | None) -> ImportedPrompt | ImportedApp:
        return ImportedApp(app, self._provider, self.prompt) if app else self.prompt

    def cases(self) -> list[Location]:
        """Their checks have their variables filled in already."""
        notices = copy.deepcopy(self.notices)
        found = self._cases(may_run_code=MAY_RUN_CODE.get() or "app" in self._settings)
        if not (found or self._suite.document.get("cases")):
            # Where only code can grade it, it needs permission as an application does.
            self.notices = notices
            if not (found := self._cases(may_run_code=True)):
                problem = " ".join(["none of its tests can be run here.", *notices.left_out])
                raise NotCarried(problem, file=self.config.path)
        self._note_likely_mistakes()
        return found

    def _cases(self, *, may_run_code: bool) -> list[Location]:
        own, provider = self._suite.document, self._provider if self._provider.id else self._only
        maker = CaseMaker(
            self.config,
            self.prompt,
            self._default,
            self._shared,
            self.notices,
            provider=self._settings.get("provider") or own.get("provider", "openai"),
            transforms=self._provider.transforms,
            suite_has_checks=bool(own.get("checks")),
            needs_assertions="side_by_side" not in own,
            may_run_code=may_run_code,
            is_app="app" in self._settings,
            form=self._form(),
        )
        found: list[Location] = []
        for place in self._tests:
            test = tests.merged(self._default, place.document)
            if not tests.is_allowed(test.get("prompts"), self._source.labels):
                continue
            if not tests.is_allowed(test.get("providers"), (provider.label, provider.id)):
                self.notices.note(*["some tests name only other providers."] * bool(self._only.id))
                continue
            with place.at():
                if self._is_own(test.get("provider"), provider):
                    del test["provider"]
                for case in maker.cases(test, place.document):
                    found.append(replace(place, document=case, label=f"case {case['id']}"))
            if len(found) > MAX_CASES:
                raise self._whole.error(tests.TOO_MANY)
        return found

    def _is_own(self, entry: Any, provider: Provider) -> bool:
        """Whether a test's `provider` is the one that the suite runs anyway."""
        for named in as_providers(entry, self.config):
            if named.id in (provider.id, provider.label) and not named.transforms:
                if provider.config and not named.config and self._provider.id:
                    self.notices.note(
                        f"a test that names {named.id} gets that provider's `config` here, "
                        "though promptfoo leaves it out."
                    )
                return not named.config or named.config == provider.config
        return False

    def _form(self) -> str:
        """When promptfoo gives an assertion the reply as an object."""
        if app := self._settings.get("app"):
            return "marked" if "command" in app else "guess"
        shape = self._settings.get("params", {}).get("response_format")
        return "json" if isinstance(shape, dict) and shape.get("type") == "json_schema" else ""

    def _choose(self, key: str, name: str | None, parts: Sequence[Part]) -> Part:
        names = [part.name for part in parts]
        if name is None and len(parts) > 1:
            self.notices.note(
                f"it has {count(len(parts), key)}, and this suite gates the first, {names[0]}. "
                "Run `prompt-gate init` on it again to gate the others."
            )
        if not parts or (name and name not in names):
            problem = (
                f'{self.config.path} has no {key} "{name or ""}". {suggest(name or "", names)}'
            )
            raise self._suite.error(problem.strip(), "promptfoo", key)
        return parts[names.index(name) if name else 0]

    def _note_likely_mistakes(self) -> None:
        """promptfoo accepts a misspelled name without a word."""
        written_tests = [self._default, *(place.document for place in self._tests)]
        given = {name for test in written_tests for name in test["vars"]}
        missing = sorted({*PLACEHOLDER.findall(self._source.text)} - given)
        if missing and "{%" not in self._source.text:  # A loop has names of its own.
            self.notices.note(f"no test gives {list_ids(missing)}, which the prompt uses.")
        if unknown := sorted({key for test in written_tests for key in test} - _TEST_KEYS):
            self.notices.note(f"these keys of its tests are not read: {list_ids(unknown)}.")

    def _read_settings(self, code: Tree) -> None:
        files = {self.config.path, *(place.file for place in self._tests)}
        if found := app_block(self._provider, self.config, files, code):
            self._settings = {"app": found[0]}
            self.notices.note(*found[1])
            return
        extra = {**self._source.settings, **tests.request_options(self._default)}
        self._settings, unused = model_settings(self._provider, extra, self.config)
        name = self._settings["provider"].upper()
        if connection := list(filter(CONNECTION.fullmatch, unused)):
            self.notices.note(
                f"a suite cannot set an address or a key, so {', '.join(connection)} is not used. "
                f"Set {name}_BASE_URL and {name}_API_KEY in the environment."
            )
        if others := [key for key in unused if key not in connection]:
            self.notices.note(f"these provider settings are not sent: {', '.join(others)}.")
