"""Noticing an edit that no suite reads: a prompt beside a gated one, or the model at the call."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator

from gate.file_tree import Tree, is_edited
from gate.suites.prompts.references import CODE, DOCUMENTS
from gate.suites.types import Suite
from gate.text import list_ids

_ENDINGS = (".md", ".txt", ".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".tmpl")
_NOT_PROMPTS = re.compile(
    r"readme|change(log|s)|licen[cs]e|notice|contributing|security|code_of_conduct|authors|todo"
    r"|history|requirements|constraints|cmakelists|robots",
    re.IGNORECASE,
)
_MODEL = re.compile(
    r"""(?i)model\w*["']?\s*(?::\s*\w+\s*)?[=:(][^\n,"'`]{0,60}["'`]([\w./:@-]+)["'`]"""
)


def changed_models(base: Tree, head: Tree, old: Suite, new: Suite) -> Iterator[str]:
    """A notice for each of the prompt's files that moves on from the model that the suite names."""
    for path in new.prompt_files if old.model == new.model and not new.app else ():
        if path.lower().endswith((*CODE, *DOCUMENTS)) and is_edited(base, head, path):
            before, after = (
                (tree.read(path) or b"").decode(errors="replace") for tree in (base, head)
            )
            own = re.compile(rf"""(?<![\w.-]){re.escape(new.model)}(?![\w.-])""")
            gone, added = (Counter(_MODEL.findall(text)) for text in (before, after))
            gone, added = gone - added, added - gone
            kept = len(own.findall(after))
            if len(own.findall(before)) > kept or (gone and added and not kept):
                now = f" to {list_ids(sorted(added))}" if added else ""
                yield (
                    f"{path} changes the model{now}, but the suite {new.name} still names "
                    f"{new.model}, so that change was not measured. Set `model` in {new.path}."
                )


def edited_neighbours(base: Tree, head: Tree, prompts: Collection[str]) -> Iterator[str]:
    """Edited or added files that look like prompts and share a folder with one of `prompts`."""
    folders = {posixpath.dirname(path) for path in prompts}
    for path in head.paths():
        folder, name = posixpath.split(path)
        likely = folder in folders and name.lower().endswith(_ENDINGS) and path not in prompts
        if likely and not _NOT_PROMPTS.match(name) and is_edited(base, head, path):
            yield path
