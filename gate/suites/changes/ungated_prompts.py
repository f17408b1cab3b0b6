"""Noticing an edit that no suite reads: a prompt beside a gated one, or code at the call."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator

from gate.file_tree import Tree, is_edited
from gate.suites.prompts.references import CODE, DOCUMENTS, wording
from gate.suites.readers.files import Files
from gate.suites.types import Suite
from gate.text import list_ids, shorten

_ENDINGS = (".md", ".txt", ".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".tmpl")
_NOT_PROMPTS = re.compile(
    r"readme|change(log|s)|licen[cs]e|notice|contributing|security|code_of_conduct|authors|todo"
    r"|history|requirements|constraints|cmakelists|robots",
    re.IGNORECASE,
)
_MODEL = re.compile(
    r"""(?i)model\w*["']?\s*(?::\s*\w+\s*)?[=:(][^\n,"'`]{0,60}["'`]([\w./:@-]+)["'`]"""
)


def unmeasured_edits(base: Tree, head: Tree, old: Suite, new: Suite) -> Iterator[str]:
    """Notices for code that moves on from the suite's model, its temperature or its wording."""
    yield from _unsent_edits(base, head, old, new)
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


def _unsent_edits(base: Tree, head: Tree, old: Suite, new: Suite) -> Iterator[str]:
    """A notice if a prompt's code gains or loses wording that is in no case's request."""
    for reference in dict.fromkeys(one for one in new.prompt_sources if one in old.prompt_sources):
        before, after = (wording(reference, Files(tree, "")) for tree in (base, head))
        if texts := _unsent(after - before, new) or _unsent(before - after, old):
            yield (
                f'The code of {reference} changes "{shorten(texts[0], 60)}", which no case of '
                f"{new.name} sends, so that change was not measured. Add a case that sends it, or "
                "gate the code as an application."
            )


def _unsent(texts: set[str], suite: Suite) -> list[str]:
    sent = {str(m["content"]) for case in suite.cases if texts for m in case.request.messages}
    sent.add("" if suite.temperature is None else f"temperature {suite.temperature:g}\n")
    parts = (part.strip() for text in texts for part in re.split(r"\{\w*\}|[{}\n]", text))
    return sorted(part for part in parts if not any(part in one for one in sent))


def edited_neighbours(base: Tree, head: Tree, prompts: Collection[str]) -> Iterator[str]:
    """Edited or added files that look like prompts and share a folder with one of `prompts`."""
    folders = {posixpath.dirname(path) for path in prompts}
    for path in head.paths():
        folder, name = posixpath.split(path)
        likely = folder in folders and name.lower().endswith(_ENDINGS) and path not in prompts
        if likely and not _NOT_PROMPTS.match(name) and is_edited(base, head, path):
            yield path
