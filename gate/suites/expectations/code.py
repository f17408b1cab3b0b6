"""Reading a check in code: what to run, what it asks for, and at which commit it runs."""

import ast
import contextlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from gate.errors import InputError
from gate.file_tree import Tree
from gate.messages import SHIPPED, App, digest
from gate.suites.grading_rules import Check
from gate.suites.readers.files import Files
from gate.suites.requests.app import content_hash
from gate.suites.requests.code_files import SCRIPT, CodeFiles
from gate.text import shorten

_OFFERED = ("expect", "vars", "tool_calls")
"""Asking for one of these changes how a case is read."""
_AS_A_KEY = r"""["']{0}["']|\.{0}\b(?!\()|[{{,]\s*{0}\s*[,}}:=]"""
_COMMENT = re.compile(r'''(?<!\S)(#|//).*|/\*(?s:.*?)\*/|"""(?s:.*?)"""''')
_IMPORT = re.compile(
    r"\bimport\s*\{[^{}]*\}|\{[^{}]*\}\s*=\s*(await\s+import|require)\([^()]*\)(?!\S*\()"
)
"""Libraries for tests have a function that is named `expect`."""
_INLINE = {"-c", "-e", "--eval", "-p"}


class CodeChecks:
    """Nothing is run here. A check that the base commit has too will run in that commit's files,
    so that a change cannot reach it through a file that we did not see it use."""

    def __init__(
        self,
        files: Files,
        tree: Tree,
        prompts: Collection[str],
        of_base: Callable[[], Mapping[str, App]],
    ) -> None:
        """`of_base` gives the code of the base's checks, by its hash."""
        self._files, self._tree, self._of_base = files, tree, cache(of_base)
        self._sources = CodeFiles(files, tree, prompts)
        self._known: dict[object, Check] = {}
        self.doubts: dict[str, None] = {}

    def function(self, reference: str) -> Check:
        if not (named := re.fullmatch(r"(.+\.py)::(\w+(?:\.\w+)*)", reference.strip())):
            raise InputError(
                "should be FILE.py::NAME, such as rules.py::is_polite. For another language, "
                "use `command`."
            )
        path, name = self._files.locate(named[1]), named[2]
        if (path, name) not in self._known:
            source, last = self._files.text(path), name.rpartition(".")[2]
            if not re.search(rf"\b{last}\b|import \*", source):
                raise InputError(f'{path} has no "{last}". Correct the name.')
            self._sources.require_in_git(path)
            used = self._used_by(name, [path])
            scripts = sorted((one for one in used if one.endswith(".py")), key=path.__ne__)
            found = (_parameters(self._sources.source(one), one, last) for one in scripts)
            if not (parameters := next(filter(None, found), [])):
                self._doubt(
                    name,
                    "has no `def` that shows its parameters, so it is taken to ask for `vars`, and "
                    "not for `expect` or `tool_calls`. Call it from a function that names them.",
                )
            reads = parameters[1:] if parameters else ["vars"]
            self._known[path, name] = self._check(name, (path, name), (), used, reads)
        return self._known[path, name]

    def command(self, words: Sequence[str]) -> Check:
        if (command := tuple(words)) not in self._known:
            paths, name = self._sources.named_by(words), shorten(" ".join(words), 60)
            for word in words:  # Any other word may be an argument that is no file.
                if SCRIPT.fullmatch(word) and not word.startswith("/") and not paths:
                    self._sources.require_in_git(self._files.locate(word))
            is_ours = any(word.startswith(SHIPPED) for word in words)
            if not (paths or is_ours or _INLINE & {*words}):
                self._doubt(
                    name,
                    "names no file of the repository, so an edit to its code is not noticed. Name "
                    "its script in the command.",
                )
            used = self._used_by(name, paths)
            source = _COMMENT.sub("", "\n".join([*words, *map(self._sources.source, used)]))
            source = _IMPORT.sub("", source)
            reads = {key for key in _OFFERED if re.search(_AS_A_KEY.format(key), source)}
            self._known[command] = self._check(name, None, command, used, reads)
        return self._known[command]

    def _used_by(self, name: str, paths: Sequence[str]) -> list[str]:
        used, prompts = self._sources.with_what_they_use(paths)
        for path in prompts:
            self._doubt(
                name,
                f"seems to read {path}, which holds the prompt. In a pull request it reads the "
                "base commit's, for the new replies too. Put what it needs in the case's `vars`.",
            )
        return used

    def _doubt(self, name: str, problem: str) -> None:
        self.doubts[f"The check `{name}` {problem}"] = None

    def _check(
        self,
        name: str,
        function: tuple[str, str] | None,
        command: tuple[str, ...],
        used: Sequence[str],
        reads: Collection[str],
    ) -> Check:
        hashes = {path: content_hash(self._tree, path) for path in used}
        value = {"code": digest(command, function, hashes), "reads": sorted({*reads} & {*_OFFERED})}
        folder, kind = self._files.locate("."), "function" if function else "command"
        own = App(name, folder, command, function, (), (), hashes, self._tree, borrows_data=True)
        return Check(
            kind, value, f"{kind} {name}", code=self._of_base().get(str(value["code"]), own)
        )


def _parameters(source: str, path: str, name: str) -> list[str]:
    """Those of the function with this name. Through `**`, it gets all but asks for no `expect`."""
    from gate.suites.prompts.code.python_source import parse_module

    with contextlib.suppress(InputError):  # The user's Python may be newer than ours.
        for node in ast.walk(ast.Module(parse_module(source, path), [])):
            match node:
                case (
                    ast.FunctionDef(name=found, args=own)
                    | ast.AsyncFunctionDef(name=found, args=own)
                    | ast.Assign(targets=[ast.Name(id=found)], value=ast.Lambda(args=own))
                ) if found == name:
                    named = [one.arg for one in (*own.posonlyargs, *own.args, *own.kwonlyargs)]
                    others = [key for key in _OFFERED[1:] if own.kwarg and key in source]
                    return named + others
    return []
