"""Writing a repair as a patch that `git apply` takes."""

import difflib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gate.file_tree import Tree
from gate.flows.blame.branch import branch_of, on_branch, real_path
from gate.flows.blame.diff import Edit, lines_of, undo
from gate.flows.prepare.suite_pairs import Trees


@dataclass(frozen=True)
class Repair:
    undone: frozenset[Edit]
    whole_files: Mapping[str, str | None]
    """The text of deleted files that are needed again, and None for added ones that go."""


def write_patch(trees: Trees, repairs: Sequence[Repair]) -> str:
    """Suites may share a file, so their repairs are joined. Empty if a file is not UTF-8."""
    diffs: dict[str, str] = {}
    edits: defaultdict[str, set[Edit]] = defaultdict(set)
    for repair in repairs:
        for name, text in repair.whole_files.items():
            path = real_path(branch_of(trees), name)
            diffs[path] = _diff(path, saved_text(trees.head, path), text)
        for edit in repair.undone:
            path = real_path(branch_of(trees), edit.file)
            edits[path].add(replace(edit, file=path))
    for path, undone in edits.items():
        if (merged := saved_text(trees.head, path)) is None:
            return ""
        # One suite may name a line, and another a sentence of it.
        whole = (edit for edit in undone if not any(map(edit.is_inside, undone)))
        text, moved = on_branch(whole, merged, saved_text(branch_of(trees), path))
        diffs.setdefault(path, _diff(path, text, undo(text, moved)))
    return "".join(diffs[path] for path in sorted(diffs))


def saved_text(tree: Tree, path: str) -> str | None:
    """UTF-8 text with its own line ends and byte-order mark, as a patch must quote it."""
    data = tree.read(path)
    try:
        return None if data is None or b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _diff(path: str, before: str | None, after: str | None) -> str:
    def name(side: str) -> str:
        quoted = json.dumps(f"{side}/{path}", ensure_ascii=False)
        return quoted if "\\" in quoted or " " in quoted else quoted[1:-1]

    names = (
        "/dev/null" if before is None else name("a"),
        "/dev/null" if after is None else name("b"),
    )
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(lines_of(before or ""), lines_of(after or ""), *names)
    )
