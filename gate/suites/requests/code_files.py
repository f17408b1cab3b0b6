"""Finding the repository's files that a check or an application uses, by reading its source."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.readers.files import Files
from gate.suites.requests.app import watched_paths

SCRIPT = re.compile(r"[^\s:]+\.(py|[cm]?[jt]sx?|sh|rb)")
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})(?=["'`])""")
_MOST_FILES = 200
_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^()]*|[\w., ]+)")
_ENDINGS = ("", ".js", ".ts", ".mjs", "/index.js", "/index.ts")


class CodeFiles:
    def __init__(self, files: Files, tree: Tree, prompts: Collection[str]) -> None:
        """A check may read one of the `prompts`, but an edit to that is the change under test."""
        self._files, self._tree, self._prompts = files, tree, prompts

    def named_by(self, command: Sequence[str]) -> list[str]:
        """Also those in a line for a shell, and the module of `python -m`."""
        words = [*command, *" ".join(command).split()]
        found = [self._files.locate(word) for word in words]
        for module in re.findall(r"(?<!\S)-m ?([\w.]+)", " ".join(command)):
            found += self._modules([self._files.locate(".")], [module, f"{module}.__main__"])
        return [path for path in dict.fromkeys(found) if path in self._tracked]

    def require_in_git(self, path: str) -> None:
        self._files.read(path)
        if path not in self._tracked:
            raise InputError(
                f"git ignores {path}, so the base commit's version of the check could not run. "
                "Commit it, or run its source, as with `[npx, tsx, check.ts]`."
            )

    def with_what_they_use(self, paths: Sequence[str]) -> tuple[list[str], list[str]]:
        """The check's own files, and the prompt's that it uses."""
        found, prompts = list(paths), set[str]()
        for path in found:
            self._files.find(path)
            named = {posixpath.normpath(one) for one in self._named_in(path)}
            found += sorted((named & self._tracked).difference(found, self._prompts))
            prompts |= named.intersection(self._prompts)
            if len(found) > _MOST_FILES:
                raise InputError(
                    f"uses over {_MOST_FILES} of the repository's files. Import less into it."
                )
        return sorted(found), sorted(prompts.difference(found))

    def reached_from(self, paths: Iterable[str]) -> list[str]:
        """These and all that they use, for an application: any number, and readable or not."""
        found = list(paths)
        left = self._tracked.difference(found, self._prompts)
        for path in found:
            with contextlib.suppress(InputError):
                found += sorted(new := left & {*map(posixpath.normpath, self._named_in(path))})
                left -= new
        return found

    def source(self, path: str) -> str:
        is_script = SCRIPT.fullmatch(path) or not posixpath.splitext(path)[1]
        return self._files.read(path).decode(errors="replace") if is_script else ""

    def _named_in(self, path: str) -> Iterator[str]:
        """The paths that a script may mean by its imports, and by the names that it quotes."""
        source, folders = self.source(path), [str(one) for one in PurePosixPath(path).parents]
        names = source.split() if path.endswith(".sh") or "." not in path else []
        yield from self.named_by(names)
        for start, name in product(
            (folders[0], self._files.locate(".")), _QUOTED.findall(source) + names
        ):
            endings = _ENDINGS if name.startswith(".") else ("",)
            yield from (f"{start}/{name}{ending}" for ending in endings)
            yield f"{start}/{re.sub(r'[.]js$', '.ts', name)}"
        for parent, listed in _PYTHON_IMPORT.findall(source) if path.endswith(".py") else ():
            modules = [f"{parent}.{name}" for name in ("", *re.findall(r"[\w.]+", listed))]
            yield from self._modules(folders, modules)

    def _modules(self, folders: Sequence[str], modules: Sequence[str]) -> Iterator[str]:
        for folder, module in product({*folders, *self._python_roots}, modules):
            path = posixpath.normpath(f"{folder}/{module.strip('.').replace('.', '/')}")
            yield from (f"{path}.py", f"{path}/__init__.py")

    @cached_property
    def _tracked(self) -> set[str]:
        return set(watched_paths(self._tree, ["."]))

    @cached_property
    def _python_roots(self) -> set[str]:
        """The folders that an installation or `sys.path` is likely to import from."""
        scripts = [PurePosixPath(path) for path in self._tracked if path.endswith(".py")]
        packages = {path.parent for path in scripts if path.name == "__init__.py"}
        usual = {one for path in scripts for one in path.parents if one.name in ("src", "lib")}
        return {str(one) for one in usual | ({one.parent for one in packages} - packages)}
