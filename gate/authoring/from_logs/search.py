"""Looking for a prompt's text in the repository."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from gate.authoring.from_logs.pattern import Pattern
from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.limits import MAX_CODE_CHARS
from gate.suites.prompts.code.constants import Computed, Namespace
from gate.suites.prompts.plain_text import why_not_plain
from gate.suites.prompts.references import CODE, DOCUMENTS, open_source, read_built, read_part
from gate.suites.readers.files import Files

CHAT_FILES = (".prompty", ".prompt")
MUCH = 0.4
"""A file with this share of a prompt's text may be where the prompt comes from."""

_NEVER = re.compile(
    r"(?i)baselines/.*|.*\.(gate\.ya?ml|jsonl|ndjson|log|gz|csv|tsv|xlsx|png|jpe?g|gif|pdf|lock)"
)
_TESTS = re.compile(r"(?i)(^|[/_.-])(tests?|specs?|fixtures?)[/_.-]")
_COPIES = re.compile(
    r"(?i)(^|[/_.-])(docs?|examples?|readme|old|dist|scripts|notebooks|evals?|analysis)[/_.-]"
)
"""Places that may hold a copy of a prompt, which production does not read."""
_MOST_FILES = 20


def files_with(parts: Sequence[Pattern], tree: Tree, paths: Collection[str]) -> dict[str, float]:
    """The likeliest files, and the largest share of a part that each holds."""
    # JSON may escape letters outside ASCII.
    wanted = [[{p.encode(), json.dumps(p)[1:-1].encode()} for p in part.phrases] for part in parts]
    shares = {}
    for path in paths:
        with contextlib.suppress(InputError):
            data = b"" if _NEVER.fullmatch(path) else tree.read(path) or b""
            if 0 < len(data) <= MAX_CODE_CHARS:
                found = [[any(form in data for form in p) for p in part] for part in wanted if part]
                shares[path] = max((sum(hits) / len(hits) for hits in found), default=0)
    ranked = sorted(filter(shares.get, shares), key=lambda p: (-shares[p], is_copy(p)))
    return {path: shares[path] for path in ranked[:_MOST_FILES]}


def is_copy(path: str) -> bool:
    return is_test(path) or bool(_COPIES.search(path.partition("::")[0]))


def is_test(path: str) -> bool:
    return bool(_TESTS.search(path.partition("::")[0]))


def references(path: str, files: Files) -> Iterator[tuple[str, str | None]]:
    """Each prompt that the file could hold, with its text. A list of messages has none."""
    with contextlib.suppress(InputError):
        if path.lower().endswith((*CODE, *DOCUMENTS)):
            for key, value in _values(read_part(path, "", files)[0], ""):
                if isinstance(value, Computed):  # Imports are followed only for a given name.
                    with contextlib.suppress(InputError):
                        value = read_part(path, key, files)[0] if path.endswith(".py") else None
                if isinstance(value, str | list):
                    yield (
                        f"{path}::{key}".removesuffix("::"),
                        None if isinstance(value, list) else value,
                    )
        elif path.lower().endswith(CHAT_FILES) or not why_not_plain(files.text(path), path):
            yield path, files.text(path)
        for name in open_source(path, files).prompts() if path.lower().endswith(CODE) else ():
            with contextlib.suppress(InputError):
                if built := read_built(path, name, files):
                    yield f"{path}::{name}", None if built.messages else str(built.text)


def _values(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    value = value.names if isinstance(value, Namespace) else value
    if isinstance(value, dict) and key.count(".") < 4:
        for name, inner in value.items():
            yield from _values(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        if value and all(isinstance(item, dict) and "role" in item for item in value):
            yield key, value
    elif isinstance(value, str) or re.search("(?i)prompt|system|template|instruction", key):
        yield key, value
