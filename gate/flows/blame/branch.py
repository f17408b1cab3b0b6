"""Finding head's edits in the files that the user has: behind links, and without the merge."""

import os
from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from gate.file_tree import Tree
from gate.flows.blame.diff import Edit, lines_of
from gate.flows.prepare.suite_pairs import Trees
from gate.folder import Folder
from gate.repo.commit_tree import CommitTree


def branch_of(trees: Trees) -> Tree:
    return trees.branch() if trees.branch else trees.head


def real_path(tree: Tree, path: str) -> str:
    """The file that a path leads to. Git patches and annotates that one, and not a link."""
    if isinstance(tree, Folder):
        real = Path(os.path.realpath(tree.root / path))
        return real.relative_to(tree.root).as_posix() if real.is_relative_to(tree.root) else path
    return tree.resolve(path) or path if isinstance(tree, CommitTree) else path


def on_branch(edits: Iterable[Edit], text: str, own: str | None) -> tuple[str, list[Edit]]:
    """The branch's `own` text, with the edits moved into it. Head's, if it lacks one of them."""
    edits = sorted(edits)
    if own is None or own == text:
        return text, edits
    a, b = lines_of(text), lines_of(own)
    at_a, at_b = (list(accumulate(map(len, lines), initial=0)) for lines in (a, b))
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    moved = []
    for edit in edits:
        for i, j, size in blocks:
            if at_a[i] <= edit.start and edit.start + len(edit.new) <= at_a[i + size]:
                moved.append(replace(edit, start=edit.start - at_a[i] + at_b[j]))
                break
    return (own, moved) if len(moved) == len(edits) else (text, edits)
