"""A suite with another model, other settings or another prompt, for `compare` and `audit`."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gate.errors import InputError
from gate.file_tree import Overlay, Tree
from gate.suites.format.checks import JudgeModelSpec
from gate.suites.format.errors import Location, suggest
from gate.suites.load import load_suite
from gate.suites.readers.yaml import read_yaml
from gate.suites.types import Prices, Suite

MODEL_NAME = re.compile(r"[^,=\s]+")
_KEYS = ("provider", "api", "temperature", "prices", "currency", "prompt", "params.NAME")
_NEXT_SETTING = re.compile(r"(?:^|(?<![,\s])[,\s]+)(?=[\w.]+=)")
_PRICES = re.compile(r"(\d{1,9}|\d{0,9}\.\d+)/(\d{1,9}|\d{0,9}\.\d+)")


@dataclass(frozen=True)
class Candidate:
    """What it does not give is as the suite has it."""

    written: str
    """The flag and its value, for messages."""
    model: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    prompt: str = ""
    """A file, or FILE::NAME, from the repository's root."""
    outside: Mapping[str, bytes] = field(default_factory=dict)
    """The content of a prompt file that is not in the repository."""


def parse_candidate(text: str) -> Candidate:
    """`NAME,KEY=VALUE,...`. No model's name holds a comma or an equals sign."""
    written = f"--model {text[:200]}"
    model, *pairs = _NEXT_SETTING.split(text.strip())
    if not MODEL_NAME.fullmatch(model):
        raise InputError(
            f"{written}: give one model's name, and then any settings, such as "
            "`--model NAME,provider=groq,prices=0.10/0.40`. Repeat the flag for each model."
        )
    settings: dict[str, str] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        if key not in _KEYS and not re.fullmatch(r"params\.\w+", key):
            raise InputError(f'{written}: "{key}" is not a setting. {suggest(key, _KEYS)}')
        if key in settings or not value:
            raise InputError(f"{written}: give `{key}` exactly one value.")
        settings[key] = value
    if "prices" in settings and not _PRICES.fullmatch(settings["prices"]):
        raise InputError(
            f"{written}: `prices` should be the input and the output price of a million tokens, "
            "such as prices=0.10/0.40."
        )
    return Candidate(written, model, settings)


def load_candidate(tree: Tree, suite: Suite, candidate: Candidate) -> Suite:
    """Only its requests, provider, model and prices count. The suite's own cases do the grading."""
    try:
        edit = partial(_edited, suite, candidate)
        loaded = load_suite(Overlay(tree, candidate.outside), suite.path, edit=edit)
    except InputError as error:
        problem = error.problem if error.file == suite.path else error
        raise InputError(f"{candidate.written} cannot run {suite.name}: {problem}") from None
    model = candidate.model or suite.model
    prices = suite.prices if (loaded.provider, model) == (suite.provider, suite.model) else None
    return replace(loaded, model=model, prices=stated_prices(candidate, suite.prices) or prices)


def stated_prices(candidate: Candidate, usual: Prices | None) -> Prices | None:
    if "prices" not in (given := candidate.settings):
        return None
    read, written = map(float, given["prices"].split("/"))
    return Prices(read, written, currency=given.get("currency", (usual or Prices).currency).upper())


def as_judge(like: Mapping[str, Any], candidate: Candidate) -> dict[str, Any]:
    """The settings of a judge that is the candidate, and otherwise `like` that one."""
    if "prompt" in candidate.settings:
        raise InputError(
            f"{candidate.written}: a judge takes no `prompt`. Edit the suite's rubric."
        )
    keys = {key: like[key] for key in ("temperature", "params") if key in like}
    keys |= _model_keys(candidate, like["provider"], like.get("api", "chat"), keys)
    try:
        spec = Location("", keys | {"model": candidate.model}).parse(JudgeModelSpec)
    except InputError as error:
        raise InputError(f"{candidate.written}: {error.problem}") from None
    return {**like, "api": spec.api, **spec.settings(like["provider"])}


def _model_keys(
    candidate: Candidate, provider: str, api: str, usual: Mapping[str, Any]
) -> dict[str, Any]:
    given = candidate.settings
    chosen = given.get("provider", provider).lower()
    usual_api = api if chosen == provider else "messages" if chosen == "anthropic" else "chat"
    keys: dict[str, Any] = {"provider": chosen, "api": given.get("api", usual_api)}
    for key, text in given.items():
        if key == "temperature":
            keys[key] = None if text.lower() == "none" else read_yaml(text, candidate.written)
        elif key.startswith("params."):
            value = {key.removeprefix("params."): read_yaml(text, candidate.written)}
            keys["params"] = {**(keys.get("params") or usual.get("params") or {}), **value}
    return keys


def _edited(suite: Suite, candidate: Candidate, location: Location) -> Location:
    document = copy.copy(location.document)
    # The model is replaced later, because a class's rule on floating names is not about a trial.
    document.update(_model_keys(candidate, suite.provider, suite.api, document), model=suite.model)
    if candidate.prompt:
        document.update(_with_prompt(document, "../" * suite.path.count("/") + candidate.prompt))
    return replace(location, document=document)


def _with_prompt(document: Mapping[str, Any], reference: str) -> dict[str, Any]:
    messages = document.get("messages")
    if "promptfoo" in document:
        raise InputError("its prompt comes from a promptfoo config. Edit that, and run `check`.")
    if not isinstance(messages, list):
        return {"messages" if messages else "prompt": reference}
    system = [message for message in messages if message["role"] in ("system", "developer")]
    replaced = system or [message for message in messages if "file" in message] or messages
    if len(replaced) != 1:
        raise InputError(
            "several of its `messages` could be the prompt. Edit the one you mean, and run `check`."
        )
    new = {"role": replaced[0]["role"], "file": reference}
    return {"messages": [new if message is replaced[0] else message for message in messages]}
