"""Offering blame's patch as a suggestion on its lines, which GitHub commits with one click.

A suggestion replaces neighbouring lines inside one hunk of the pull request's diff. Only the whole
patch was measured, so one that does not fit is not offered in part. Nor is one with a caveat.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gate.github.client import GitHub
from gate.messages import digest
from gate.report.blame import blame_markdown
from gate.report.escape import fenced
from gate.verdict.results.check import CheckResult

_PREFIX = "<!-- prompt-gate-suggestion:"
_FILE = re.compile(r"^--- (.*)\n\+\+\+ (.*)\n@@ ", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@.*\n((?:[ +-].*\n)+)", re.MULTILINE)
_NO_LINE_END = "\0"


class _Hunk(NamedTuple):
    old_start: int
    new_start: int
    lines: list[str]


def suggest_repairs(
    github: GitHub, number: int, head: str, result: CheckResult, hide: Callable[[str], str]
) -> None:
    if github.is_gitea:  # It has no suggestions.
        return
    for suite in result.suites:
        blame = suite.blame
        if suite.accepted or not blame or blame.problem or not (path := _only_file(blame.patch)):
            continue
        patch = list(_hunks(blame.patch))
        # Without line numbers or context, so that a push that moves the lines repeats nothing.
        changes = [line for hunk in patch for line in hunk.lines if line[0] != " "]
        marker = f"{_PREFIX}{digest((path, changes))[:12]} -->"
        if github.own_line_comments(number, marker):
            continue
        for hunk in _hunks(github.file_diff(number, path)):
            lines, new = _replacement(patch, hunk)
            if lines and (block := _block(new)) and hide(block) == block:
                body = f"{marker}\n\n{hide(blame_markdown(blame))}\n\n{block}"
                github.write_line_comment(number, head, path, lines, body)


def _only_file(patch: str) -> str | None:
    """The patch's file, if it edits one and adds or deletes none."""
    names = _FILE.findall(patch)
    if len(names) != 1 or "/dev/null" in names[0]:
        return None
    name: str = names[0][0]
    return (str(json.loads(name)) if name.startswith('"') else name).removeprefix("a/")


def _hunks(diff: str) -> Iterator[_Hunk]:
    for old, new, body in _HUNK.findall(re.sub(r"\n\\ .*", _NO_LINE_END, diff) + "\n"):
        yield _Hunk(int(old), int(new), body.split("\n")[:-1])


def _replacement(patch: list[_Hunk], hunk: _Hunk) -> tuple[range, list[str]]:
    """The lines that the patch replaces, and their new text. No lines if `hunk` lacks any."""
    shown = dict(enumerate((line[1:] for line in hunk.lines if line[0] != "-"), hunk.new_start))
    nothing: tuple[range, list[str]] = range(0), []
    removed, added_before = set(), defaultdict(list)
    for at, _, lines in patch:
        for line in lines:
            if line[0] == "+":
                added_before[at].append(line[1:])
                continue
            if shown.get(at, line[1:]) != line[1:]:  # The job's file is not the branch's.
                return nothing
            removed |= {at} if line[0] == "-" else set()
            at += 1
    first = min([*removed, *added_before])
    last = max([*removed, *(at - 1 for at in added_before)])
    # It must replace something, and GitHub could take a lone blank line for a deletion.
    if first > last or list(added_before.values()) == [[""]]:
        first, last = (first - 1, last) if first - 1 in shown else (first, last + 1)
    if first not in shown or last not in shown:
        return nothing
    new = []
    for at in range(first, last + 1):
        new += added_before[at] + ([] if at in removed else [shown[at]])
    new += added_before[last + 1]
    if new and new[-1].endswith(_NO_LINE_END) != shown[last].endswith(_NO_LINE_END):
        return nothing  # A suggestion cannot say how the file ends.
    return range(first, last + 1), [line.removesuffix(_NO_LINE_END) for line in new]


def _block(lines: list[str]) -> str | None:
    """None if showing the text safely would change it, because what is shown gets committed."""
    if not lines:
        return "```suggestion\n```"
    block = fenced("\n".join(lines), "suggestion")
    return block if block.split("\n")[1:-1] == lines else None
