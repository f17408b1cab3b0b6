"""Noticing an edit that no suite reads: a prompt beside a gated one, or code at the call."""

import contextlib
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from gate.errors import InputError
from gate.file_tree import Tree, is_edited
from gate.suites.prompts.references import CODE, DOCUMENTS, open_source
from gate.suites.readers.files import Files
from gate.suites.types import Suite
from gate.text import list_ids, shorten

if TYPE_CHECKING:
    from gate.suites.prompts.code.functions import Source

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
    """Notices for code that moves on from the suite's model, its settings or its wording."""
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
    """A notice if a prompt's code changes a setting or wording that is in no case's request."""
    for reference in dict.fromkeys(one for one in new.prompt_sources if one in old.prompt_sources):
        path, _, key = reference.partition("::")
        sources = []
        with contextlib.suppress(InputError):
            is_code = key and path.lower().endswith(CODE)
            sources = [open_source(path, Files(tree, "")) for tree in (base, head) if is_code]
        if not sources:
            continue
        if names := _unsent_settings(sources, key, old, new):
            yield (
                f"The code of {reference} changes {list_ids(names)}, but the suite {new.name} does "
                f"not follow it, so that change was not measured. Set it in {new.path}."
            )
        before, after = (_lines(source.wording(key)) for source in sources)
        if texts := _unsent(after - before, new) or _unsent(before - after, old):
            yield (
                f'The code of {reference} changes "{shorten(texts[0], 60)}", which no case of '
                f"{new.name} sends, so that change was not measured. Add a case that sends it, or "
                "gate the code as an application."
            )
        elif (
            not names
            and _sends_the_same(old, new)
            and sources[0].outline(key) != sources[1].outline(key)
        ):
            yield (
                f"The code that builds the request of {reference} is edited, but no case of "
                f"{new.name} sends anything new, so that change was not measured. To measure it, "
                "gate the code as an application."
            )


def _sends_the_same(old: Suite, new: Suite) -> bool:
    return [case.request for case in old.cases] == [case.request for case in new.cases]


def _unsent_settings(sources: "list[Source]", key: str, old: Suite, new: Suite) -> list[str]:
    if not (old.cases and new.cases):
        return []
    was, now = ({"temperature": s.temperature, **s.cases[0].request.params} for s in (old, new))
    for name, setting in sources[0].settings(key).items():
        is_lost = setting.is_read and was.get(name) is not None and now.get(name) is None
        if is_lost and (node := sources[1].may_hide(key, name)):
            # Head would be run without it, and the edit blamed for the difference.
            raise InputError(
                f"may set {name} in a way that cannot be read without running the code. Give its "
                f"value in {new.path}.",
                file=node.file.path,
                line=node.lineno,
            )
    before, after = (source.setting_versions(key) for source in sources)
    edited = (name for name in before | after if before.get(name) != after.get(name))
    return sorted(name for name in edited if was.get(name) == now.get(name))


def _lines(texts: set[str]) -> set[str]:
    return {part.strip() for text in texts for part in re.split(r"\{\w*\}|[{}\n]", text)}


def _unsent(texts: set[str], suite: Suite) -> list[str]:
    sent = {str(m["content"]) for case in suite.cases if texts for m in case.request.messages}
    return sorted(text for text in texts if not any(text in one for one in sent))


def edited_neighbours(base: Tree, head: Tree, prompts: Collection[str]) -> Iterator[str]:
    """Edited or added files that look like prompts and share a folder with one of `prompts`."""
    folders = {posixpath.dirname(path) for path in prompts}
    for path in head.paths():
        folder, name = posixpath.split(path)
        likely = folder in folders and name.lower().endswith(_ENDINGS) and path not in prompts
        if likely and not _NOT_PROMPTS.match(name) and is_edited(base, head, path):
            yield path
