"""One suite's edit: its parts, where they are, and the suite with some of them undone."""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.file_tree import Overlay, Tree
from gate.flows.blame.branch import branch_of, on_branch, real_path
from gate.flows.blame.diff import Differences, renumbered, undo
from gate.flows.blame.patch import Repair, saved_text
from gate.flows.prepare.suite_pairs import Trees
from gate.messages import digest
from gate.suites.changes.app_code import scripts
from gate.suites.load import load_suite
from gate.suites.readers.files import decode
from gate.suites.types import Suite
from gate.verdict.blame.trials import Edits
from gate.verdict.results.blame import Blame, Place


class SuiteEdit:
    def __init__(self, trees: Trees, base: Suite, head: Suite) -> None:
        self._trees, self._path = trees, head.path
        self._texts: dict[str, str] = {}
        self._deleted: dict[str, str] = {}
        """Files that only base has. Undoing the line that named one brings it back."""
        differences = Differences()
        old_files, new_files = request_files(base), request_files(head)
        dropped = [path for path in old_files if path not in new_files]
        for path in dropped:
            if trees.head.read(path) is None and (text := text_of(trees.base, path)) is not None:
                self._deleted[path] = text
        for path in new_files:
            earlier = path if path in old_files else _take_predecessor(path, dropped)
            old, new = text_of(trees.base, earlier) or "", text_of(trees.head, path)
            if new is not None and old != new:
                self._texts[path] = new = saved_text(trees.head, path) or new
                differences.add(path, in_style_of(new, old), new)
        self.hunks, self.edits = differences.hunks, differences.edits

    def load(self, undone: Edits) -> Suite:
        """Raises InputError."""
        texts = self._deleted | self._texts_without(undone)
        files = {path: text.encode() for path, text in texts.items()}
        return load_suite(Overlay(self._trees.head, files), self._path)

    def _texts_without(self, undone: Edits) -> dict[str, str]:
        edits = [self.edits[key] for key in undone]
        return {
            path: undo(text, (edit for edit in edits if edit.file == path))
            for path, text in self._texts.items()
        }

    def located(self, blame: Blame) -> Blame | None:
        """With the keys that its edits have now. None if no undoing gives what was measured."""
        if not blame.culprits:
            return blame
        for keys in renumbered({key for one in blame.culprits for key in one}, self.edits):
            culprits = tuple(tuple(map(keys.__getitem__, one)) for one in blame.culprits)
            found = replace(blame, culprits=culprits)
            with contextlib.suppress(InputError):
                if blame.repaired in ("", sent := self._fingerprint(found.undone)):
                    return replace(found, repaired=sent)
        return None

    def _fingerprint(self, undone: Edits) -> str:
        return digest(sorted({case.request.fingerprint for case in self.load(undone).cases}))

    def repair(self, blame: Blame) -> Repair:
        undone = blame.undone
        needed = self.load(undone).files if undone and self._deleted else ()
        restored = {path: text for path, text in self._deleted.items() if path in needed}
        return Repair(frozenset(self.edits[key] for key in undone), restored)

    def places(self, blame: Blame) -> tuple[Place, ...]:
        undone = blame.undone
        places = (
            p for keys in blame.culprits for p in self.places_of(keys, in_patch=keys[0] in undone)
        )
        return tuple(sorted(places, key=lambda place: (place.file, place.line)))

    def places_of(self, keys: Collection[str], *, in_patch: bool) -> list[Place]:
        edits, branch = sorted(self.edits[key] for key in keys), branch_of(self._trees)
        places: list[Place] = []
        for found in [edit for edit in edits if not edit.is_blank] or edits:
            file = real_path(branch, found.file)
            text, (edit,) = on_branch([found], self._texts[found.file], saved_text(branch, file))
            line = text.count("\n", 0, min(edit.start, max(len(text) - 1, 0))) + 1
            new, old = (side.lstrip("\ufeff").strip() for side in (edit.new, edit.old))
            place = Place(file, line, line, new, old, in_patch)
            if places and places[-1].file == file and line - places[-1].end_line <= 1:
                last = places.pop()
                new, old = f"{last.text} {new}".strip(), f"{last.old_text} {old}".strip()
                place = replace(last, end_line=line, text=new, old_text=old)
            places.append(place)
        return places


def request_files(suite: Suite) -> list[str]:
    """The suite's own file is last, so a line of a prompt is preferred to the line naming it."""
    others = [path for path in suite.files if path != suite.path]
    paths = dict.fromkeys([*suite.prompt_files, *others, suite.path])
    unused = {*suite.case_files, suite.recording} - {suite.path, *suite.prompt_files}
    return sorted((p for p in paths if p not in unused), key=check_files(suite).__contains__)


def check_files(suite: Suite) -> set[str]:
    """The scripts of its checks in code, unless the prompt or the application is in one too."""
    codes = (g.code for case in suite.cases for check in case.grading.checks for g in check.graders)
    found = {path for code in codes if code for path in scripts(code)}
    return found - {*(scripts(suite.app) if suite.app else ()), *suite.prompt_files}


def _take_predecessor(path: str, dropped: list[str]) -> str | None:
    """The file that a newly named one replaces: the first of its type that is no longer used."""
    found = next(
        (p for p in dropped if PurePosixPath(p).suffix == PurePosixPath(path).suffix), None
    )
    if found:
        dropped.remove(found)
    return found


def text_of(tree: Tree, path: str | None) -> str | None:
    """None for a file that is missing or is not text, such as an image."""
    try:
        data = tree.read(path) if path else None
        return None if data is None else decode(data, path or "")
    except InputError:
        return None


def in_style_of(saved: str, text: str) -> str:
    mark = "\ufeff" if saved.startswith("\ufeff") else ""
    return mark + (text.replace("\n", "\r\n") if "\r\n" in saved else text)
