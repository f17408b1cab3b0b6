"""The prompts of a promptfoo config, inline and in files."""

import csv
import io
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.errors import InputError
from gate.file_tree import MAX_FILE_BYTES
from gate.suites.javascript import dump
from gate.suites.promptfoo.config import CODE, DOCUMENTS, FILE, Config, NotCarried, listed, mapping
from gate.suites.promptfoo.nunjucks import written

_TEXT_ENDINGS = (".txt", ".md", ".j2", ".jsonl", ".csv", *DOCUMENTS)


@dataclass(frozen=True)
class Source:
    name: str
    """Its label or its place, which stays the same when its text is edited."""
    text: str = ""
    shown: str = ""
    """The text as people wrote it, where that differs."""
    path: str | None = None
    labels: tuple[str, ...] = ()
    """What a test's or a provider's `prompts` can call it."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    problem: str = ""
    """Why it cannot be carried."""


def read_prompts(config: Config) -> list[Source]:
    entries = config.keys.get("prompts") or "{{prompt}}"
    if isinstance(entries, dict):
        entries = [{"raw": raw, "label": label} for raw, label in entries.items()]
    found: list[Source] = []
    for entry in listed(entries):
        entry = mapping({"raw": entry} if isinstance(entry, str) else entry, "a prompt")
        text = written(entry.get("raw") or entry.get("id"))
        names = tuple(written(entry[key]) for key in ("label", "id") if entry.get(key))
        label, settings = written(entry.get("label")), mapping(entry.get("config"), "`config`")
        if not _names_a_file(text):
            name = label or (names[0] if names and "raw" in entry else "")
            name = name or f"#{sum(other.name[0] == '#' for other in found) + 1}"
            found.append(Source(name, text, labels=names or (text,), settings=settings))
            continue
        try:
            paths = config.matching(text)
            for path in paths:
                name = posixpath.relpath(path, config.folder or ".")
                own = name if len(paths) > 1 or not label else label
                for number, part in enumerate(_texts(path, config), 1):
                    shown = config.files.text(path) if path.endswith(DOCUMENTS) else ""
                    place = f"{own}#{number}" if number > 1 else own
                    found.append(Source(place, part, shown, path, (*names, name), settings))
        except NotCarried as reason:
            problem = reason.problem + (_for_code(text, config) if CODE.search(text) else "")
            found.append(Source(label or text.removeprefix(FILE), problem=problem))
    return found


def _for_code(reference: str, config: Config) -> str:
    file, _, name = reference.removeprefix(FILE).removeprefix("exec:").partition(":")
    path = posixpath.normpath(posixpath.join(config.folder, file)) + (f"::{name}" if name else "")
    read = f"If it only fills in a template, run `prompt-gate init {path} --model NAME`. Otherwise,"
    return (
        f". {read if re.search(r'[.](py|[cm]?[jt]s)$', file) else 'To gate it,'} call it and the "
        "model in a script, and make that the config's provider, as file://SCRIPT"
    )


def _names_a_file(text: str) -> bool:
    if "\n" in text or text.startswith((FILE, "exec:")):
        return "\n" not in text
    is_path = text.endswith(_TEXT_ENDINGS) or CODE.search(text) or re.match(r"\w+://|.*/\*$", text)
    return bool(is_path) and "{{" not in text


def _texts(path: str, config: Config) -> Iterator[str]:
    if not config.locate(path, "").endswith(_TEXT_ENDINGS):
        raise NotCarried(f"promptfoo does not read {path} as text")
    text = config.files.text(path)
    if path.endswith(".txt"):
        yield from filter(None, map(str.strip, re.split(r"(?m)^[ \t]*---[ \t]*$", text)))
    elif path.endswith(".csv") and "," in text:
        csv.field_size_limit(MAX_FILE_BYTES)
        rows = csv.DictReader(io.StringIO(text), skipinitialspace=True)
        yield from (row["prompt"].strip() for row in rows if row.get("prompt"))
    elif path.endswith((".jsonl", ".csv")):
        yield from (line for line in text.split("\n") if line not in ("", "prompt"))
    elif path.endswith(DOCUMENTS):
        try:
            document = config.document(path)
        except InputError:  # It is a template, and becomes JSON or YAML once it is rendered.
            yield text
        else:
            yield dump(config.load(document))
    else:
        yield text
