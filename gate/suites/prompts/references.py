"""Finding a prompt where the application keeps it: a file, or `FILE::NAME` for a part of one."""

import contextlib
import shlex
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gate.errors import InputError
from gate.suites.format.errors import suggest
from gate.suites.prompts.code.constants import Computed
from gate.suites.prompts.code.texts import Text, fill
from gate.suites.readers.documents import read_document
from gate.suites.readers.files import Files, require_whole_characters
from gate.suites.readers.located_values import typed

if TYPE_CHECKING:
    from gate.suites.prompts.code.functions import CodePrompt, Source

DOCUMENTS = (".yaml", ".yml", ".json", ".toml")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
CODE = (".py", *JAVASCRIPT)


def locate(reference: str, files: Files) -> tuple[str, str]:
    """The file's path from the root, and the name inside it, if any."""
    name, _, key = reference.partition("::")
    return files.locate(name), key.strip()


def from_root(reference: str, files: Files) -> str:
    """The same reference, with its path from the repository's root."""
    return "::".join(filter(None, locate(reference, files)))


def read_prompt(reference: str, files: Files) -> tuple[str | Text, list[str]]:
    """The prompt's text, and the files that it is built from."""
    path, key = locate(reference, files)
    if "\n" in reference or (reference.count(" ") > 3 and files.find(path[:200]) is None):
        raise InputError(
            "should name a file. To write the prompt in the suite, use "
            "`messages: [{role: system, text: ...}]`."
        )
    if not key:
        if path.lower().endswith(".py"):
            constants = read_part(path, "", files)[0]
            texts = {name: len(text) for name, text in constants.items() if isinstance(text, str)}
            longest = max(texts, key=texts.__getitem__, default="SYSTEM_PROMPT")
            raise InputError(f"{path} is code. Name the constant, as in {reference}::{longest}.")
        return files.text(path), [path]
    if built := read_built(path, key, files):
        if isinstance(text := built.text, Computed):
            raise InputError(
                f"{path}::{key} has several system messages. Write `messages: {reference}`."
            )
        require_whole_characters(fill(text), path)
        return text, built.paths
    value, read = read_part(path, key, files)
    if not isinstance(value, str):
        inside = f" {suggest('', (f'{key}.{k}' for k in value))}" if isinstance(value, dict) else ""
        if isinstance(value, list):
            inside = _advice_for_a_list(value, reference)
        raise InputError(f"{path}::{key} is not text. Name a string.{inside}")
    require_whole_characters(value, path)
    return str(value), read


def _advice_for_a_list(items: list[Any], reference: str) -> str:
    first = items[0] if items and isinstance(items[0], dict) else {}
    texts = {name: len(text) for name, text in first.items() if isinstance(text, str)}
    if texts and "role" not in first:
        return f" The first item's is {reference}.0.{max(texts, key=texts.__getitem__)}."
    return f" For a list of messages, write `messages: {reference}`."


@lru_cache(maxsize=4)
def open_source(path: str, files: Files) -> "Source":
    from gate.suites.prompts.code.functions import Source

    return Source(path, files)


def read_built(path: str, key: str, files: Files) -> "CodePrompt | None":
    """The prompt that code builds under this name. None leaves the name to `read_part`."""
    if not (key and path.lower().endswith(CODE)):
        return None
    try:
        value = read_part(path, key, files)[0]
        if isinstance(value, str) or (isinstance(value, list) and {*map(type, value)} == {dict}):
            return None
        problem = None
    except InputError as error:
        problem = error
    source = found = None
    with contextlib.suppress(*[InputError] if problem and problem.line else []):
        source = open_source(path, files)
        found = source.read(key)
    if found and not isinstance(found, Computed):
        return found
    if source and isinstance(found, Computed) and not source.is_constant(key):
        raise _must_run(key, found, f"{path}::{name}" if (name := source.entry(key)) else None)
    if source and not found and problem and not problem.line and (names := source.prompts()):
        raise InputError(f"{problem} Its prompts are: {', '.join(names[:25])}.")
    return None


def settings_at_call(reference: str, files: Files) -> dict[str, Any]:
    """The model's settings that can be read, if the reference names a request that code sends."""
    path, key = locate(reference, files)
    built = read_built(path, key, files)
    found = open_source(path, files).settings(key) if built and built.sent else {}
    return {name: one.value for name, one in found.items() if one.is_sent}


def as_application(path: str, function: str | None = None) -> str:
    """The next step for a prompt that only running the code would give."""
    start = "To run the code, gate it as an application: `prompt-gate init"
    if function:
        return f"{start} --function {shlex.quote(function)}`."
    if path.lower().endswith(".py"):
        return (
            f"{start} --function {shlex.quote(path)}::answer`, where answer is a function that you "
            "add, which takes a case's input and returns the reply."
        )
    command = "npx tsx answer.ts" if "t" in path.rpartition(".")[2] else "node answer.mjs"
    return (
        f'{start} --command "{command}"`, where that is a script that you add, which reads '
        '{"input": ...} from standard input and prints the reply.'
    )


def _must_run(key: str, at: Computed, function: str | None = None) -> InputError:
    return InputError(
        f"{key} is not a constant or a template that can be read without running the code: this "
        f"line computes or may change it, or a part of it. {as_application(at.path, function)}",
        file=at.path,
        line=at.line,
    )


def read_data(value: Any, files: Files) -> Any:
    """A schema or a list of tools, written in the suite or in the file that it names."""
    if isinstance(value, str):
        path, key = locate(value, files)
        if not path.lower().endswith(DOCUMENTS):
            raise InputError(f"{path} should be a YAML, JSON or TOML file.")
        value = read_part(path, key, files)[0]
    return typed(value)


def read_part(path: str, key: str, files: Files) -> tuple[Any, list[str]]:
    """The value under a dotted key, and the files that it is built from."""
    value: Any
    read = [path]
    if path.lower().endswith(CODE):
        value, read = open_source(path, files).constants(key)
    elif path.lower().endswith(DOCUMENTS):
        value = read_document(files.text(path), path)
    else:
        raise InputError(
            f"{path} should be a Python, JavaScript, TypeScript, YAML, JSON or TOML file."
        )
    rest = key
    while rest and not isinstance(value, Computed):
        if isinstance(value, list | tuple):
            value = {str(index): item for index, item in enumerate(value)}
        known = value if isinstance(value, dict) else {}
        step, _, rest = (rest, "", "") if rest in known else rest.partition(".")
        if step not in known:
            raise InputError(f'{path} has no "{step}". {suggest(step, known)}'.strip())
        value = known[step]
    if isinstance(value, list):
        for item in value:
            for part in item.values() if isinstance(item, dict) else [item]:
                _require_constant(part, key)
    _require_constant(value, key)
    return value, read


def _require_constant(value: Any, key: str) -> None:
    if isinstance(value, Computed):
        raise _must_run(key, value)
