"""A promptfoo config, and the files that it names."""

import fnmatch
import posixpath
import re
from functools import reduce
from typing import Any

from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.format.errors import Location
from gate.suites.limits import MAX_NESTING, MAX_VALUES
from gate.suites.readers.documents import read_document
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import each_text, line_of, typed
from gate.suites.requests.code_files import CodeFiles

FILE = "file://"
DOCUMENTS = (".yaml", ".yml", ".json")
IMAGE = re.compile(r"file://.+?\.(png|jpe?g|gif|webp)\b", re.IGNORECASE)
CODE = re.compile(
    r"(\.([cm]?[jt]s|py|rb|go|sh|bash|pl|ps1|bat|cmd|exe)(:[\w.]+)?$)|^(exec|package):"
)


class NotCarried(InputError):
    """A part of the config that a suite goes without. Its problem is the reason."""


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def mapping(value: Any, name: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise InputError(f"{name} should be a mapping of keys to values.")
    return value or {}


class Config:
    def __init__(self, path: str, files: Files, tree: Tree) -> None:
        self.path, self.files, self.tree = path, files, tree
        self.has_globs = False
        self.sources = CodeFiles(files, tree, ())
        self.folder = posixpath.dirname(path)
        self._values = 0
        self._documents: dict[str, tuple[Any, Any]] = {}
        keys = self.document(path)
        if not (isinstance(keys, dict) and keys.keys() & {"prompts", "providers", "targets"}):
            raise InputError("has no `prompts` or `providers`. Name a promptfoo config.", file=path)
        self.keys: dict[str, Any] = self.with_refs(self.document(path), path)

    def locate(self, reference: str, folder: str | None = None) -> str:
        name = reference.removeprefix(FILE).replace("\\", "/")
        if CODE.search(name):
            raise NotCarried(f"{name} is code")
        if "://" in name or "{{" in name:
            raise NotCarried("it does not name a file in the repository")
        return posixpath.normpath(posixpath.join(self.folder if folder is None else folder, name))

    def from_suite(self, path: str) -> str:
        return posixpath.relpath(path or ".", self.files.locate("."))

    def matching(self, reference: str, folder: str | None = None) -> list[str]:
        """The files that a path or a glob names, sorted."""
        path = self.locate(reference, folder)
        if not re.search(r"[*?\[{]", path) or self.files.find(path) is not None:
            return [path]
        self.has_globs, patterns = True, [path]
        if choice := re.search(r"\{(.*?)\}", path):
            patterns = [path.replace(choice[0], option, 1) for option in choice[1].split(",")]
        paths = [p for p in self.tree.paths() if any(_fits(p, pattern) for pattern in patterns)]
        if not paths:
            raise InputError(f"no file matches {path[:200]}. Correct the pattern.")
        return paths

    def document(self, path: str) -> Any:
        if path not in self._documents:
            located = read_document(self.files.text(path), path)
            self._documents[path] = typed(located), located
        return self._documents[path][0]

    def place(self, path: str, *route: str | int) -> Location:
        self.document(path)
        return Location(path, line=line_of(self._documents[path][1], route))

    def load(self, value: Any) -> Any:
        """Replace each `file://` text by the content of that file, unless it is code."""

        def content(text: str) -> Any:
            if not text.startswith(FILE) or CODE.search(text):
                return text
            path = self.locate(text)
            return self.document(path) if path.endswith(DOCUMENTS) else self.files.text(path)

        return each_text(value, content)

    def with_refs(self, value: Any, path: str, depth: int = 0) -> Any:
        """Replace each `$ref` by what it points to. Those of a JSON Schema are left to it."""
        self._values += 1
        if depth > MAX_NESTING or self._values > 4 * MAX_VALUES:
            raise InputError("has a `$ref` that loops or expands too far. Remove it.", file=path)
        if isinstance(value, list):
            return [self.with_refs(item, path, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        if not isinstance(reference := value.get("$ref"), str):
            return {key: self.with_refs(item, path, depth + 1) for key, item in value.items()}
        name, _, pointer = reference.partition("#")
        source = self.locate(name, posixpath.dirname(path)) if name else path
        found = reduce(_step, filter(None, pointer.split("/")), self.document(source))
        if reference == "#" or (found is None and re.match(r"#/(\$defs|definitions)/", reference)):
            return value
        if found is None:
            raise InputError(f"`$ref: {reference}` points to nothing. Correct it.", file=path)
        found = self.with_refs(found, source, depth + 1)
        rest = {key: item for key, item in value.items() if key != "$ref"}
        return found | self.with_refs(rest, path, depth + 1) if isinstance(found, dict) else found


def _step(value: Any, key: str) -> Any:
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    return value.get(key.replace("~1", "/")) if isinstance(value, dict) else None


def _fits(path: str, pattern: str) -> bool:
    """Unlike in fnmatch, `*` stays in one folder and `**` is any number of folders."""
    (name, _, rest), (wanted, _, later) = path.partition("/"), pattern.partition("/")
    if wanted == "**":
        return _fits(path, later or "*") or bool(rest and _fits(rest, pattern))
    if not fnmatch.fnmatchcase(name, wanted) or bool(rest) != bool(later):
        return False
    return not rest or _fits(rest, later)
