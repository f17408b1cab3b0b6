"""How an application differs between the base commit and head."""

import contextlib
import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.file_tree import Tree, is_edited
from gate.messages import App, digest
from gate.suites.readers.files import Files
from gate.suites.requests.app import content_hash, watched_paths
from gate.suites.requests.code_files import CodeFiles
from gate.text import list_ids

_MOST_FILES = 20
_MOST_LINES = 3000
_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|rb|sh|go|rs|java|php)")
_QUOTED_PATH = re.compile(r"""["'`]([\w@$*{}./-]+)(?=["'`])""")
_IMPORT = re.compile(r"(?m)^\s*(?:from ([\w.]+) )?import ([\w., ]*)")


def no_longer_watched(base: App | None, head: App | None) -> list[str]:
    """Head's files that the base's `app` block covers and head's does not."""
    if not (base and head) or (base.watch, base.function) == (head.watch, head.function):
        return []
    covered = {*watched_paths(head.tree, base.watch), *base.files} & set(head.tree.paths())
    return sorted(covered - head.files.keys())


def edited_call(base: App | None, head: App | None) -> str:
    """A sentence, if head's suite starts, calls or reads the application in another way."""
    if base and not (head and head.name == base.name):
        return f"No longer runs {base.name}. Check that it still runs what production does."
    if not (base and base.http and head and head.http):
        return ""
    keys = [f"`http.{key}`" for key, value in base.http.items() if head.http[key] != value]
    if not (keys := keys + ["`serve`"] * (base.serve != head.serve)):
        return ""
    return f"Edits {list_ids(keys)}. Check that it still measures what production replies."


def scripts(app: App) -> list[str]:
    """The watched files that it is started from."""
    words = (posixpath.normpath(f"{app.folder}/{word}") for word in (*app.command, *app.serve))
    return [app.function[0]] if app.function else [word for word in words if word in app.files]


def named_in(tree: Tree, code: Iterable[str], paths: Iterable[str], *, exactly: bool) -> list[str]:
    """The paths that the code seems to read. Unless `exactly`, folders and modules count."""
    names, modules = set[str](), set[str]()
    for source in filter(_CODE.fullmatch, code):
        with contextlib.suppress(InputError):
            text = (tree.read(source) or b"").decode(errors="replace")
            for quoted in _QUOTED_PATH.findall(text):
                names.update([part for part in quoted.split("/") if not {*"*{"} & {*part}][-1:])
                names.update(quoted.split("/")[-2:-1] if quoted.endswith("/") else ())
            modules.update(re.findall(r"\w+", " ".join(map(" ".join, _IMPORT.findall(text)))))
    modules |= {name.partition(".")[0] for name in names}

    def is_named(path: PurePosixPath) -> bool:
        if _CODE.fullmatch(path.name):
            return not exactly and path.stem in modules
        return path.name in names or not (exactly or names.isdisjoint(path.parts))

    return [path for path in paths if is_named(PurePosixPath(path))]


def unwatched_edits(app: App, base: Tree, covered: Collection[str]) -> list[str]:
    """Edited files that the application seems to use, and that `watch` does not mention."""
    patterns = ["**", *(pattern for pattern in app.watch if pattern.startswith("!"))]
    others = {path for tree in (base, app.tree) for path in watched_paths(tree, patterns)}
    sources = CodeFiles(Files(app.tree, f"{app.folder}/"), app.tree, {*app.tree.paths()} - others)
    used = sources.reached_from(app.files)
    named = named_in(app.tree, used, sorted(others - set(covered)), exactly=False)
    return [path for path in named if is_edited(base, app.tree, path)]


def unwatched_hash(base: App | None, head: App | None) -> list[str]:
    """A part of a verdict's key, so that an edit to such a file is measured again."""
    hashes = {}
    for path in no_longer_watched(base, head):
        with contextlib.suppress(InputError):  # It may have been left out for this very reason.
            hashes[path] = content_hash(head.tree, path) if head else ""
    return [digest(hashes)] if hashes else []


def code_diff(base: App, head: App) -> Iterator[str]:
    paths = sorted({*base.files, *head.files})
    edited = [path for path in paths if base.files.get(path) != head.files.get(path)]
    for path in edited[:_MOST_FILES]:
        old, new = _lines(base, path), _lines(head, path)
        if edits := list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]:
            yield from (f"@@ {path}", *edits[1:])


def _lines(app: App, path: str) -> list[str]:
    with contextlib.suppress(InputError, UnicodeDecodeError):
        return (app.tree.read(path) or b"").decode().splitlines()[:_MOST_LINES]
    return []
