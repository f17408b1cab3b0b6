"""`javascript` and `python` assertions, as checks that run them through our adapters."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from gate.errors import InputError
from gate.messages import SHIPPED
from gate.suites.promptfoo.config import FILE, Config, NotCarried

ADAPTERS = {
    "javascript": ["node", f"{SHIPPED}promptfoo.mjs"],
    "python": [f"{SHIPPED}promptfoo_adapter.py"],
}
NEEDS_PERMISSION = "it runs code, which needs --run-apps, or `run-apps: true` in the action"
_SCRIPT = re.compile(r"(.+?\.(py|[cm]?[jt]s))(?::([\w.]+))?")
_UNKNOWN = re.compile(
    r"""\bcontext(?:\??\.|\[|\.get\()["']?(prompt|provider(Response)?|logProbs|trace|metadata)\b"""
)
_HANDS_ON = re.compile(r"[(,]\s*context\s*[,)]")
_READS_A_FIELD = re.compile(r"""\boutput(\.get\(|\[["']|\??\.(?!length\b)\w+\b(?!\())""")
_MOST_CHARS = 100_000  # Linux allows one word of a command 128 KiB.


def script(reference: str, config: Config) -> tuple[str, str, str] | None:
    """The language, the path and the function's name, if this names a file that we can run."""
    if not (found := _SCRIPT.fullmatch(reference.removeprefix(FILE))):
        return None
    path = posixpath.normpath(posixpath.join(config.folder, found[1]))
    return "python" if found[2] == "py" else "javascript", path, found[3] or ""


def command(language: str, job: Mapping[str, Any], path: str, config: Config) -> list[str]:
    """The file is a word of its own, so that it is watched."""
    word = json.dumps({key: value for key, value in job.items() if value not in (None, "", {})})
    if len(word) > _MOST_CHARS:
        raise NotCarried(f"its code, settings and shared variables pass {_MOST_CHARS:,} characters")
    return [*ADAPTERS[language], word, *([config.from_suite(path)] if path else [])]


def code_check(
    assertion: Mapping[str, Any], value: str, context: Mapping[str, Any], form: str, config: Config
) -> dict[str, Any]:
    """`form` says when promptfoo would give the reply as an object, and not as text."""
    if not value.strip():
        raise InputError(f"the assertion {assertion['type']} has no code as its `value`. Add it.")
    named = script(value, config) if value.startswith(FILE) else None
    language, path, name = named or (assertion["type"].removeprefix("not-"), "", "")
    if path and path not in config.tree.paths():  # The base commit's version could not run.
        raise NotCarried(f"{path} is missing, or git ignores it. Commit it")
    source = config.files.text(path) if path else value
    if unknown := _UNKNOWN.search(source):
        raise NotCarried(f"it reads `context.{unknown[1]}`, which a check is not given")
    if form == "guess":
        form = "json" if _READS_A_FIELD.search(source) else ""
    job: dict[str, Any] = {"code": "" if path else value, "name": name, "form": form}
    job |= {key: assertion.get(key) for key in ("type", "threshold", "config")}
    # Only what the code may read, so that an edit to the rest is no edit to the check.
    helpers = config.sources.reached_from([path])[1:] if path else ()
    source = "\n".join([source, *map(config.sources.source, helpers)])
    hands_on = not path and _HANDS_ON.search(source)
    used = {k: v for k, v in context.items() if hands_on or re.search(rf"\b{k}\b(?!\()", source)}
    lacks_vars = bool(context["vars"]) and "vars" not in used
    return {"command": command(language, job | used | {"no_vars": lacks_vars}, path, config)}
