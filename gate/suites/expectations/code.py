"""Reading a check in code: what to run, what it asks for, and at which commit it runs."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from gate.errors import InputError
from gate.file_tree import Tree
from gate.messages import SHIPPED, App, digest
from gate.suites.expectations.code_files import QUOTED, SCRIPT, CodeFiles
from gate.suites.grading_rules import Check
from gate.suites.readers.files import Files
from gate.suites.requests.app import content_hash
from gate.text import shorten

_OFFERED = ("expect", "vars", "tool_calls")
"""Asking for one of these changes how a case is read."""
_AS_A_KEY = r"""["']{0}["']|\.{0}\b(?!\()|[{{,]\s*{0}\s*[,}}:=]"""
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
            used = self._sources.with_what_they_use([path])
            code = "\n".join(map(self._sources.source, sorted(used, key=path.__ne__)))
            found = re.search(rf"(?ms)^\s*(?:async )?def {last}\((.*?)\)(?: *->[^:]*)?:", code)
            given = re.findall(r",\s*(\*\*)?(\w+)", found[1] if found else "")
            reads = {parameter for _, parameter in given}
            if not found or any(takes_any for takes_any, _ in given):
                reads |= {key for key in _OFFERED if re.search(f"""["']{key}["']""", source)}
            self._known[path, name] = self._check(name, (path, name), (), used, reads)
        return self._known[path, name]

    def command(self, words: Sequence[str]) -> Check:
        if (command := tuple(words)) not in self._known:
            paths, name = self._sources.named_by(words), shorten(" ".join(words), 60)
            for word in words:  # Any other word may be an argument that is no file.
                if SCRIPT.fullmatch(word) and not word.startswith("/") and not paths:
                    self._files.read(self._files.locate(word))
            is_ours = any(word.startswith(SHIPPED) for word in words)
            if not (paths or is_ours or _INLINE & {*words}):
                doubt = (
                    f"The check `{name}` names no file of the repository, so an edit to its code "
                    "is not noticed. Name its script in the command."
                )
                self.doubts[doubt] = None
            source = "\n".join([*words, *map(self._sources.source, paths)])
            reads = {key for key in _OFFERED if re.search(_AS_A_KEY.format(key), source)}
            used = self._sources.with_what_they_use(paths)
            self._known[command] = self._check(name, None, command, used, reads)
        return self._known[command]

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
        quoted = (text for path in used for text in QUOTED.findall(self._sources.source(path)))
        names = frozenset(part for text in (*command, *quoted) for part in text.split("/"))
        folder, kind = self._files.locate("."), "function" if function else "command"
        own = App(name, folder, command, function, (), (), hashes, self._tree, borrows=names)
        return Check(
            kind, value, f"{kind} {name}", code=self._of_base().get(str(value["code"]), own)
        )
