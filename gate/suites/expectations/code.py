"""Reading a check in code: what to run, what it asks for, and the files that it is made of."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.file_tree import Tree, is_edited
from gate.messages import App, digest
from gate.suites.grading_rules import Check
from gate.suites.readers.files import Files
from gate.suites.requests.app import content_hash, watched_paths
from gate.text import shorten

_OFFERED = ("expect", "vars", "tool_calls")
"""Asking for one of these changes how a case is read."""
_MOST_FILES = 200
_SCRIPT = re.compile(r"[^\s:]+\.(py|[cm]?[jt]sx?|sh|rb)")
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})(?=["'`])""")
_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^()]*|[\w., ]+)")
_ENDINGS = ("", ".js", ".ts", ".mjs", "/index.js", "/index.ts")


class CodeChecks:
    """Nothing is run here. A check that is the same in `base` will run in that commit's files, so
    that a change cannot reach it through a file that we did not see it use."""

    def __init__(self, files: Files, tree: Tree, base: Tree | None) -> None:
        self._files, self._tree, self._base = files, tree, base
        self._known: dict[object, Check] = {}
        self._paths: set[str] = set()

    def function(self, reference: str) -> Check:
        if not (named := re.fullmatch(r"(.+\.py)::(\w+(?:\.\w+)*)", reference.strip())):
            raise InputError(
                "should be FILE.py::NAME, such as rules.py::is_polite. For another language, "
                "use `command`."
            )
        path, name = self._files.locate(named[1]), named[2]
        source, last = self._files.text(path), name.rpartition(".")[2]
        if not re.search(rf"\b{last}\b|import \*", source):
            raise InputError(f'{path} has no "{last}". Correct the name.')
        found = re.search(rf"(?ms)^\s*(?:async )?def {last}\((.*?)\)(?: *->[^:]*)?:", source)
        asks = found[1].partition(",")[2] if found and "**" not in found[1] else source
        return self._check("function", name, (path, name), (), [path], asks)

    def command(self, words: Sequence[str]) -> Check:
        paths = [p for p in map(self._files.locate, words) if p in self._tracked()]
        for word in words:  # Any other word may be an argument that is no file.
            if _SCRIPT.fullmatch(word) and not word.startswith("/") and not paths:
                self._files.read(self._files.locate(word))
        texts = [self._text(path) for path in paths if _is_script(path)]
        name = shorten(" ".join(words), 60)
        return self._check("command", name, None, tuple(words), paths, " ".join([*words, *texts]))

    def _check(
        self,
        kind: str,
        name: str,
        function: tuple[str, str] | None,
        command: tuple[str, ...],
        paths: Sequence[str],
        asks: str,
    ) -> Check:
        if (function, command) not in self._known:
            used, tree, base = self._with_what_they_use(paths), self._tree, self._base
            hashes = {path: content_hash(tree, path) for path in used}
            folder = self._files.locate(".")
            if base and not any(is_edited(base, tree, path) for path in used):
                tree = base if watched_paths(base, [folder]) else tree
            code = App(name, folder, command, function, (), (), hashes, tree)
            reads = [key for key in _OFFERED if re.search(rf"\b{key}\b", asks)]
            value = {"code": digest(command, function, hashes), "reads": reads}
            self._known[function, command] = Check(kind, value, f"{kind} {name}", code=code)
        return self._known[function, command]

    def _with_what_they_use(self, paths: Sequence[str]) -> list[str]:
        found = list(paths)
        for path in found:
            self._files.find(path)
            named = (posixpath.normpath(one) for one in self._named_in(path))
            found += sorted({one for one in named if one in self._tracked()} - set(found))
            if len(found) > _MOST_FILES:
                raise InputError(
                    f"uses over {_MOST_FILES} of the repository's files. Import less into it."
                )
        return sorted(found)

    def _named_in(self, path: str) -> Iterator[str]:
        """The paths that a script may mean by its imports, and by the names that it quotes."""
        source = self._text(path) if _is_script(path) else ""
        folders = [str(folder) for folder in PurePosixPath(path).parents]
        starts = folders[0], self._files.locate(".")
        for start, name in product(starts, _QUOTED.findall(source)):
            endings = _ENDINGS if name.startswith(".") else ("",)
            yield from (f"{start}/{name}{ending}" for ending in endings)
            yield f"{start}/{re.sub(r'[.]js$', '.ts', name)}"
        for parent, names in _PYTHON_IMPORT.findall(source) if path.endswith(".py") else ():
            for folder, name in product(folders, ["", *re.findall(r"[\w.]+", names)]):
                module = f"{folder}/" + f"{parent}.{name}".strip(".").replace(".", "/")
                yield from (f"{module}.py", f"{module}/__init__.py")

    def _text(self, path: str) -> str:
        return self._files.read(path).decode(errors="replace")

    def _tracked(self) -> set[str]:
        self._paths = self._paths or set(watched_paths(self._tree, ["."]))
        return self._paths


def _is_script(path: str) -> bool:
    return bool(_SCRIPT.fullmatch(path)) or not posixpath.splitext(path)[1]
