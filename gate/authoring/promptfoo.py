"""The suites for a promptfoo config: one for each of its prompts and providers."""

import contextlib
import itertools
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.authoring.names import require_valid_name, slug
from gate.authoring.new_app import NewApp, new_app
from gate.authoring.workflow import secret_names
from gate.authoring.yaml_text import block
from gate.errors import InputError
from gate.file_tree import Overlay, Tree
from gate.messages import APP
from gate.providers.endpoints import variable
from gate.suites.classes import FIRST_TOTAL, NET_LOSS_FROM
from gate.suites.discover import find_suites
from gate.suites.format.errors import Location
from gate.suites.load import load_suite
from gate.suites.permission import MAY_RUN_CODE
from gate.suites.promptfoo.apps import app_block
from gate.suites.promptfoo.cases import NOT_EMPTY
from gate.suites.promptfoo.code import ADAPTERS
from gate.suites.promptfoo.config import CODE, Config, NotCarried
from gate.suites.promptfoo.prompts import read_prompts
from gate.suites.promptfoo.providers import model_settings, read_providers
from gate.suites.promptfoo.tests import is_allowed
from gate.suites.readers.files import Files
from gate.suites.readers.yaml import read_yaml
from gate.suites.types import Suite

_HEADER = """\
# The prompt, the model's settings and the tests are read from the config at every check.
# A key that you add here, such as `temperature`, replaces the config's.
"""
_APP_HINT = """\
# app:
#   watch: [src/**]   # What the replies depend on. Default: the config's and the script's folders.
#   setup: [npm, ci]  # Prepares the base commit's checkout, when a loss must be confirmed.
"""


@dataclass
class Drafts:
    files: dict[str, bytes] = field(default_factory=dict)
    suites: list[Suite] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The suite files that an earlier `init` wrote."""
    left_out: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    """The variables that must take the place of the addresses in the config."""
    app: NewApp | None = None
    """What the workflow installs, where a provider or an assertion runs code."""

    @property
    def secrets(self) -> list[str]:
        cases = [case for suite in self.suites for case in suite.cases]
        used = {
            p for case in cases for p in (case.request.provider, *case.grading.grader_providers)
        }
        used = {"openai" if provider == APP else provider for provider in used}
        return sorted({*(name for p in used for name in secret_names(p)), *self.addresses})


def is_config(tree: Tree, path: str) -> bool:
    if re.match(r"promptfooconfig\b[^:]*$", posixpath.basename(path)):
        return True
    with contextlib.suppress(InputError):
        keys = (
            Config(path, Files(tree, ""), tree).keys
            if path.endswith((".yaml", ".yml", ".json"))
            else {}
        )
        return bool(keys.keys() & {"providers", "targets"})
    return False


def draft_suites(
    tree: Tree, path: str, name: str | None, own: Mapping[str, Any], action: str | None = None
) -> Drafts:
    """`own` holds the keys that flags give. With a `model`, the config's providers are not used."""
    require_valid_name(name)
    if CODE.search(path):
        raise InputError("is code, which is never run. Save the config as YAML or JSON.", file=path)
    MAY_RUN_CODE.set(not (action or "").startswith("docker://"))  # The workflow will allow it.
    config, drafts = Config(path, Files(tree, ""), tree), Drafts()
    with Location(path).at():
        pairs = _pairs(config, drafts, has_model="model" in own)
    existing = _existing(tree, config)
    taken = {other.lower() for other in find_suites(tree)}
    for choice in pairs:
        if earlier := [file for file, keys in existing.items() if _is_same(keys, choice, pairs)]:
            drafts.kept += earlier
            continue
        file = posixpath.join(config.folder, f"{_name(name, config, choice, taken)}.gate.yaml")
        keys = {"promptfoo": {"config": posixpath.basename(path), **choice}, **own}
        keys["tolerance"] = {"total": FIRST_TOTAL}
        try:
            suite = _load(tree, file, keys)
        except NotCarried as reason:
            which = f"There is no suite for {' with '.join(choice.values())}. " if choice else ""
            drafts.left_out.append(f"{which}{reason}")
            continue
        graded = [c for c in suite.cases if c.grading.checks[0].name != NOT_EMPTY["name"]]
        if len(graded) >= NET_LOSS_FROM:
            suite = _load(tree, file, keys := keys | {"block_on": "net_loss"})
        drafts.files[file] = _text(keys) + _APP_HINT.encode() * bool(suite.app)
        drafts.suites.append(suite)
    if not drafts.suites:
        covered = [f"Its suites exist already: {', '.join(drafts.kept)}."] if drafts.kept else []
        raise InputError("\n".join(["Nothing was written.", *covered, *drafts.left_out]), file=path)
    checks = [check for s in drafts.suites for case in s.cases for check in case.grading.checks]
    found = [*(s.app for s in drafts.suites), *(g.code for check in checks for g in check.graders)]
    if apps := list(filter(None, found)):
        runtime = "python" if all(ADAPTERS["python"][0] in app.command for app in apps) else "node"
        drafts.app = new_app(tree, config.folder or ".", runtime, None, ())
    return drafts


def _pairs(config: Config, drafts: Drafts, *, has_model: bool) -> list[dict[str, str]]:
    """What each suite chooses. Where the config has only one, it goes unnamed and can change."""
    sources, left_out = read_prompts(config), drafts.left_out
    offered = [] if has_model else read_providers(config)
    left_out += [
        f"There is no suite for {s.name}, because {s.problem}." for s in sources if s.problem
    ]
    usable = []
    for provider in offered:
        try:
            if not app_block(provider, config, set(), config.tree):
                settings, unused = model_settings(provider, {}, config)
                if {"apiBaseUrl", "apiHost"} & {*unused}:
                    drafts.addresses.append(variable(settings["provider"], "BASE_URL"))
            usable.append(provider)
        except NotCarried as reason:
            left_out.append(f"There is no suite for {provider.name}, because {reason.problem}.")
    if not (usable or has_model):
        left_out.append("To gate your own code, use `prompt-gate init --command`.")
        if config.keys.get("prompts"):
            left_out.append("To gate its prompts on a model of your choice, add --model NAME.")
    return [
        ({"prompt": source.name} if len(sources) > 1 else {})
        | ({"provider": provider.name} if provider and len(offered) > 1 else {})
        for source, provider in itertools.product(sources, [None] if has_model else usable)
        if not source.problem and is_allowed(provider and provider.prompts, source.labels)
    ]


def _existing(tree: Tree, config: Config) -> dict[str, Any]:
    """The `promptfoo` key of each suite that reads this config."""
    found = {}
    for path in find_suites(tree).values():
        with contextlib.suppress(InputError, KeyError, TypeError):
            files = Files(tree, path)
            keys = read_yaml(files.text(path), path)["promptfoo"]
            if files.locate(keys["config"]) == config.path:
                found[path] = keys
    return found


def _is_same(keys: Mapping[str, Any], choice: dict[str, str], pairs: list[dict[str, str]]) -> bool:
    """A suite that names no prompt or provider has the first."""
    return all(keys.get(key, pairs[0][key]) == value for key, value in choice.items())


def _name(stem: str | None, config: Config, choice: dict[str, str], taken: set[str]) -> str:
    parts = [re.sub(r"\.\w+(?=#|$)", "", choice.get("prompt", "")), choice.get("provider", "")]
    if stem or not parts[0] or parts[0][0] == "#":
        parts.insert(0, stem or posixpath.basename(config.folder) or "promptfoo")
    name = slug(" ".join(parts).lower().replace("prompts/", ""))[:80] or "promptfoo"
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    name = next(one for one in itertools.chain([name], numbered) if one not in taken)
    taken.add(name)
    return name


def _text(keys: Mapping[str, Any]) -> bytes:
    return (
        _HEADER + block(keys) + "cases: []  # Cases of your own, beside the config's.\n"
    ).encode()


def _load(tree: Tree, file: str, keys: Mapping[str, Any]) -> Suite:
    try:
        return load_suite(Overlay(tree, {file: _text(keys)}), file)
    except InputError as error:
        if error.file == file:  # The draft was never written, so its lines mean nothing.
            raise InputError(f"Nothing was written: {error.problem}") from None
        raise
