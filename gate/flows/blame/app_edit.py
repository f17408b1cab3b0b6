"""An edit to an application: the parts of its watched files, and the code with some undone."""

import posixpath
import re
from dataclasses import replace

from gate.file_tree import Variant, is_edited
from gate.flows.blame.branch import real_path
from gate.flows.blame.diff import Differences, is_alike
from gate.flows.blame.edit import SuiteEdit, check_files, in_style_of, request_files, text_of
from gate.flows.blame.patch import Repair, saved_text
from gate.flows.prepare.suite_pairs import Trees
from gate.messages import App, digest
from gate.suites.load import load_suite
from gate.suites.types import Suite
from gate.verdict.blame.trials import Edits
from gate.verdict.results.blame import Blame

_ONLY_INSTALLS = re.compile(
    r"(\S*/)?((npm|pnpm|yarn|bun) (ci|i|install)|(python[\d.]* -m |uv )?pip[\d.]* install"
    r"|uv sync|(poetry|pdm|pipenv|bundle) (install|sync)|go mod download)( .*)?|yarn( -.*)?"
)
_INSTALLED_FROM = re.compile(
    r"(.*/)?(package\.json|[^/]*[.-](lock|shrinkwrap)(\.json|\.yaml)?|pyproject\.toml|go\.(mod|sum)"
    r"|setup\.(py|cfg)|(Pip|Gem)file|[^/]*(requirements|constraints)([^/]*|/[^/]*)\.(txt|in))"
)
_PROSE = (".md", ".txt", ".prompt", ".prompty", ".j2", ".jinja")
_MOST_CHARACTERS = 1_000_000
"""A longer file is data, and comparing its lines could take minutes."""


def needs_setup(app: App) -> bool:
    """Head's packages serve every variant, since no variant edits what they are installed from."""
    return bool(app.setup) and not _ONLY_INSTALLS.fullmatch(" ".join(app.setup))


class AppEdit(SuiteEdit):
    def __init__(self, trees: Trees, base: Suite, head: Suite) -> None:
        assert base.app and head.app
        self._trees, self._path, self._app, self._texts = trees, head.path, head.app, {}
        self.untried: list[str] = []
        """Changed files that every variant has as head does."""
        paths = {
            real_path(tree, path)
            for tree, suite, app in ((trees.base, base, base.app), (trees.head, head, head.app))
            for path in request_files(suite)
            if path in app.files or path in suite.prompt_files
        }
        held = check_files(base) | check_files(head)
        held |= {posixpath.normpath(f"{head.app.folder}/{word}") for word in head.app.setup}
        olds: dict[str, str] = {}
        for path in sorted(p for p in paths if is_edited(trees.base, trees.head, p)):
            old = "" if trees.base.read(path) is None else text_of(trees.base, path)
            new = "" if trees.head.read(path) is None else saved_text(trees.head, path)
            is_held = path in held or _INSTALLED_FROM.fullmatch(path)
            if old is None or new is None or is_held or len(old + new) > 2 * _MOST_CHARACTERS:
                self.untried.append(path)
            elif old != new:
                olds[path], self._texts[path] = old, new
        self._gone = [path for path in olds if trees.head.read(path) is None]
        self._added = [path for path in olds if trees.base.read(path) is None]
        self._renamed = renamed = {
            p: old for p in self._added for old in self._gone if is_alike(olds[old], self._texts[p])
        }
        self._added = [path for path in self._added if path not in renamed]
        # Parts are undone from the first on, so a file comes back before the line that imports it
        # and goes after it. A renamed file keeps its new name, and its own lines are preferred.
        differences, edited = Differences(), (path for path in olds if path not in self._added)
        for path in dict.fromkeys([*renamed, *self._gone, *edited, *self._added]):
            old, new = olds[renamed.get(path, path)], self._texts[path]
            unit = "file" if path in self._gone else "sentence" if path.endswith(_PROSE) else "line"
            differences.add(
                path, in_style_of(new or saved_text(trees.base, path) or "", old), new, unit
            )
        self.hunks, self.edits = differences.hunks, differences.edits

    def load(self, undone: Edits) -> Suite:
        return load_suite(self.app(undone).tree, self._path)

    def app(self, undone: Edits) -> App:
        """It never has head's fingerprint, so even with nothing undone it runs in a copy."""
        texts = self._files(undone)
        files = {path: None if text is None else text.encode() for path, text in texts.items()}
        hashes = {**self._app.files, **{path: digest(text) for path, text in texts.items()}}
        return replace(self._app, setup=(), files=hashes, tree=Variant(self._app.tree, files))

    def _fingerprint(self, undone: Edits) -> str:
        return self.app(undone).fingerprint

    def repair(self, blame: Blame) -> Repair:
        texts = self._files(blame.undone).items()
        whole = {path: text for path, text in texts if (path in self._gone) != (text is None)}
        edits = (self.edits[key] for key in blame.undone)
        return Repair(frozenset(edit for edit in edits if edit.file not in whole), whole)

    def _files(self, undone: Edits) -> dict[str, str | None]:
        texts, optional = self._texts_without(undone), {*self._gone, *self._added}
        texts |= {old: texts[new] for new, old in self._renamed.items() if texts[old]}
        return {p: None if p in optional and not text else text for p, text in texts.items()}
