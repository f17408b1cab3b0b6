"""A first suite from a log: its prompt, settings, cases and judge."""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any

from gate.authoring.from_logs import traffic
from gate.authoring.from_logs.choose import choose, conversations
from gate.authoring.from_logs.plan import Plan
from gate.authoring.from_logs.prompt import PromptFinder
from gate.authoring.from_logs.proof import prove, usable
from gate.authoring.from_logs.rebuild import OLDER, SPACING, Rebuilt, own_texts
from gate.authoring.from_logs.redact import StandIns, describe
from gate.authoring.from_logs.remarks import list_groups, where
from gate.authoring.from_logs.replies import answer_lines
from gate.authoring.from_logs.settings import (
    FLAGS,
    choose_judge,
    commonest_settings,
    model_lines,
    request_lines,
    set_by_file,
    with_flags,
)
from gate.authoring.from_logs.shared_text import Group, group_calls
from gate.authoring.new_suite import InitOptions, judge_lines, suite_path
from gate.authoring.yaml_text import flow
from gate.errors import InputError
from gate.file_tree import Tree
from gate.logs.log import Log
from gate.logs.types import mapping
from gate.suites.types import Suite
from gate.text import list_ids


@dataclass(frozen=True)
class LogDraft:
    path: str
    files: dict[str, bytes]
    provider: str
    """Production's. An application's suite does not name it."""
    read: list[str]
    notes: list[str]
    steps: list[str]
    others: list[Group]
    found: list[Rebuilt]
    overridden: list[str]

    def report(self, suite: Suite) -> list[str]:
        request = suite.cases[0].request
        proof = [traffic.APP_NOTE] if suite.app else prove(self.found, request, self.overridden)
        return [*self.read, *proof, *self.notes]


def draft_from_log(tree: Tree, options: InitOptions, source: traffic.Source) -> LogDraft:
    """`options.prompt` is empty if the user named none."""
    log = source.read(bool)
    groups = group_calls(log.calls)
    group, plan, found, is_sample = _calls(tree, options, source, log, groups)
    kept = usable(found)
    if not (calls := [one.call for one in kept]):
        raise InputError(f"No call of {group.name} has a user's message, or anything that varies.")
    if plan:
        options = replace(
            options, prompt=options.prompt or [*plan.found, f"prompts/{group.name}"][0]
        )
    current = [one.call for one in found if not one.differs or one.differs == SPACING]
    logged = commonest_settings(current or calls)
    settings = with_flags(logged, options)
    overridden = [name for name in FLAGS if settings.get(name) != logged.get(name)]
    judge, notes = choose_judge(options, settings), list[str]()
    if source.redact and plan:
        plan, settings, notes = _redacted(plan, settings, found)
    text = plan.open(tree).prompt.text if plan else ""
    chosen = choose(kept, source.limit, text, (), redact=source.redact)
    path = suite_path(options)
    cases = path.removesuffix(".gate.yaml") + "-cases.jsonl"
    lines = options.app.block(cases) if options.app else []
    # What a Prompty or dotprompt file sets is left to it, so that edits to it are gated.
    in_file = set_by_file(plan, tree).difference(overridden) if plan else set()
    written = {name: value for name, value in settings.items() if name not in in_file}
    if plan:
        schema = mapping(mapping(settings.get("response_format")).get("json_schema")).get("schema")
        lines += [*model_lines(written), *plan.lines(posixpath.dirname(path) or ".")]
        lines += answer_lines([call.reply for call in calls], text, schema, options.field)
        notes = [*where(plan, written), *notes]
    own = judge.provider if options.app or judge.provider != written.get("provider") else None
    lines += [*judge_lines(judge, own), f"cases: {flow(posixpath.basename(cases))}"]
    lines += request_lines(written) if plan else []
    new_files = plan.new_files if plan else {}
    # With no prompt in the repository, what looks older may be the one that is wanted.
    taken = {one.call.key for one in found if one.differs != OLDER or not new_files}
    return LogDraft(
        path,
        new_files | {path: "\n".join([*lines, ""]).encode(), cases: chosen.lines},
        settings["provider"],
        log.summary() + [traffic.sample_note(found)] * is_sample,
        notes
        + chosen.notes
        + ["With no --judge, production's model is the judge."] * (not options.judge),
        [f"Make your application read {new}, or its edits are not gated." for new in new_files],
        [g for g in groups if sum(c.key in taken for c in g.calls) < len(g.calls) / 2],
        found,
        overridden,
    )


def _calls(
    tree: Tree, options: InitOptions, source: traffic.Source, log: Log, groups: list[Group]
) -> tuple[Group, Plan | None, list[Rebuilt], bool]:
    """The group that is meant, its prompt, its calls as cases, and whether they are a sample."""
    finder = PromptFinder(tree, source.paths, log.templates, options.template)
    group = next((group for group in groups if group.name == options.name), None)
    if app := options.app:
        words = [(app.function or "").partition("::")[0], *app.command]
        paths = set(tree.paths()).difference(source.paths)
        entry = paths & {posixpath.normpath(f"{app.folder}/{word}") for word in words}
        group = group or traffic.app_group(groups, tree, entry, paths)
        return group, None, traffic.app_cases(group, finder, ()), log.is_sample
    if options.prompt:
        group = _named(options.prompt, finder, log, source, groups)
    # Calls with no prompt are taken only if they are all that there is.
    group = group or next((group for group in groups if group.parts), groups[0])
    plan = finder.plan(group, options.prompt or None)
    found, is_sample = traffic.rebuilt(source, log, plan.open(tree))
    if any(one.differs != OLDER for one in found):
        found = finder.without_other_prompts(found, plan.found)
    return group, plan, found, is_sample


def _redacted(
    plan: Plan, settings: dict[str, Any], found: list[Rebuilt]
) -> tuple[Plan, dict[str, Any], list[str]]:
    """A detail that every call sends is the prompt's own, if there are calls enough to tell."""
    sent = ["\n".join([*own_texts(one.call)[:-1], repr(one.call.settings)]) for one in found[:500]]
    is_enough, kept = len(conversations(found)) >= 3, set[str]()

    def is_own(detail: str) -> bool:
        if is_enough and re.search(r"[@\d]", detail) and all(detail in text for text in sent):
            kept.add(detail)
        return detail in kept

    stand_ins = StandIns(is_own)
    files = {path: stand_ins.text(data.decode()).encode() for path, data in plan.new_files.items()}
    parts = [replace(part, text=stand_ins.text(part.text)) for part in plan.parts]
    nested = {name: one for name, one in settings.items() if isinstance(one, list | dict)}
    settings = settings | stand_ins.within(nested)
    notes = [f"Kept {list_ids(sorted(kept), 3)}, which every call sends."] * bool(kept)
    if stand_ins.replaced:
        notes.append(f"Replaced {describe(stand_ins.replaced)} in the prompt or its settings.")
    return replace(plan, parts=parts, new_files=files), settings, notes


def _named(
    reference: str, finder: PromptFinder, log: Log, source: traffic.Source, groups: list[Group]
) -> Group:
    group = finder.calls_of(reference, log.calls)
    if not group and log.is_sample:
        resembles = finder.readings(reference)[0][1].resembles
        group = finder.calls_of(reference, source.read(resembles).calls)
    if not group:
        listed = "\n".join(list_groups(groups, "--name"))
        problem = f"made none of the log's calls. Leave it out, and choose one of these:\n{listed}"
        raise InputError(problem, file=reference)
    return group
