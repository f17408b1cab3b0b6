"""A first suite from a log: its prompt, settings, cases and judge."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gate.authoring.from_logs import traffic
from gate.authoring.from_logs.choose import choose
from gate.authoring.from_logs.prompt import Plan, PromptFinder
from gate.authoring.from_logs.proof import prove, usable
from gate.authoring.from_logs.rebuild import Rebuilt
from gate.authoring.from_logs.redact import StandIns, describe
from gate.authoring.from_logs.replies import answer_lines
from gate.authoring.from_logs.shared_text import Group, group_calls
from gate.authoring.new_suite import InitOptions, judge_lines, stated_api, suite_path
from gate.authoring.yaml_text import flow
from gate.errors import InputError
from gate.file_tree import Tree
from gate.logs.log import Log
from gate.logs.settings import maker
from gate.logs.types import Call, mapping
from gate.suites.types import Suite
from gate.text import count, list_ids, shorten

_FLAGS = ("provider", "model", "api", "temperature")
_MOST_LISTED = 8


@dataclass(frozen=True)
class LogDraft:
    path: str
    files: dict[str, bytes]
    providers: list[str]
    notes: list[str]
    steps: list[str]
    others: list[Group]
    found: list[Rebuilt]
    overridden: list[str]

    def proof(self, suite: Suite) -> list[str]:
        if suite.app:
            return [traffic.APP_NOTE]
        return prove(self.found, suite.cases[0].request, self.overridden)


def draft_from_log(tree: Tree, options: InitOptions, source: traffic.Source) -> LogDraft:
    """`options.prompt` is empty if the user named none."""
    log = source.read(bool)
    finder = PromptFinder(tree, source.paths, log.templates, options.template)
    groups, notes = group_calls(log.calls), log.summary()
    named = None if options.app else options.prompt or None
    group = (
        _group(groups, options.name) if not named else _named(named, finder, log, source, groups)
    )
    plan, text, is_sample = Plan([]), "", log.is_sample
    if options.app:
        found = traffic.app_cases(group, finder, ())
    else:
        plan = finder.plan(group, named)
        rebuilder = plan.open(tree)
        (found, is_sample), text = traffic.rebuilt(source, log, rebuilder), rebuilder.prompt.text
        home = f"prompts/{group.name}"
        options = replace(options, prompt=named or next(iter(plan.found), home))
    notes += [traffic.sample_note(found)] * is_sample
    calls = [one.call for one in usable(found)]
    is_shared = len(calls) >= 3  # Otherwise a person's details cannot be told from the prompt's.
    chosen = choose(usable(found), source.limit, text * is_shared, (), redact=source.redact)
    if not chosen.cases:
        raise InputError(f"No call of {group.name} has a user's message, or anything that varies.")
    logged = _commonest_settings(calls)
    settings = _with_flags(logged, options)
    path = suite_path(options)
    folder, cases = posixpath.dirname(path) or ".", path.removesuffix(".gate.yaml") + "-cases.jsonl"
    lines = options.app.block(cases) if options.app else [*_settings(settings), *plan.lines(folder)]
    if not options.app:  # The application's reply may be quite unlike the model's.
        schema = mapping(mapping(settings.get("response_format")).get("json_schema")).get("schema")
        lines += answer_lines([call.reply for call in calls], text, schema, options.field)
    judge = _judge(options, settings)
    own = judge.provider if options.app or judge.provider != settings["provider"] else None
    lines += [*judge_lines(judge, own), f"cases: {flow(posixpath.basename(cases))}"]
    lines += [] if options.app else _long_settings(settings)
    files = {path: "\n".join([*lines, ""]).encode(), cases: chosen.lines}
    new_files, kept_out = _protected(plan.new_files, source.redact, is_shared=is_shared)
    overridden = [name for name in _FLAGS if settings.get(name) != logged.get(name)]
    taken = {one.call.key for one in found}
    return LogDraft(
        path,
        new_files | files,
        list(dict.fromkeys([str(settings["provider"]), str(judge.provider)])),
        [*notes, *_where(plan, finder, settings), *kept_out, *chosen.notes]
        + ["With no --judge, the judge is production's own model."] * (not options.judge),
        [
            f"Make your application read {new}. Until it does, its prompt's edits are not gated."
            for new in plan.new_files
        ],
        [g for g in groups if sum(c.key in taken for c in g.calls) < len(g.calls) / 2],
        found,
        overridden,
    )


def list_groups(groups: Sequence[Group], command: str) -> list[str]:
    """`command` needs only a prompt's name after it."""
    lines = []
    for group in groups[:_MOST_LISTED]:
        text = "…".join(literal for _, part in group.parts for literal in part.literals)
        start = f'"{shorten(StandIns().text(text[:300]), 60)}"' if text else "no prompt"
        calls = count(sum(call.copies for call in group.calls), "call")
        lines += [f"  {calls}: {start}", f"    {command} {group.name}"]
    return lines + [f"  And {len(groups) - _MOST_LISTED} more."] * (len(groups) > _MOST_LISTED)


def _group(groups: list[Group], name: str | None) -> Group:
    """Calls with no prompt are taken only if they are all that there is."""
    named = (group for group in groups if group.name == name)
    return next(named, None) or next((group for group in groups if group.parts), groups[0])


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


def _commonest_settings(calls: Sequence[Call]) -> dict[str, Any]:
    """Those of the commonest model. A seed that changes from call to call is left out."""
    models = Counter(call.settings["model"] for call in calls if "model" in call.settings)
    model = models.most_common(1)[0][0] if models else None
    some = [call.settings for call in calls if call.settings.get("model") == model][:1000]
    settings = {}
    for name in dict.fromkeys(name for one in some for name in one):
        value, number = Counter(json.dumps(one.get(name)) for one in some).most_common(1)[0]
        if value != "null" and (name != "seed" or number > len(some) / 2):
            settings[name] = json.loads(value)
    return settings


def _with_flags(logged: dict[str, Any], options: InitOptions) -> dict[str, Any]:
    settings = dict(logged)
    provider = options.provider or logged.get("provider")
    if (
        options.model
        and not options.provider
        and provider in (None, maker(logged.get("model", "")))
    ):
        provider = maker(options.model) or provider
    if provider != logged.get("provider"):
        settings["api"] = stated_api(None, provider)
    settings["provider"] = provider or "openai"
    for name in _FLAGS[1:]:
        if getattr(options, name) is not None:
            settings[name] = getattr(options, name)
    if not (settings.get("model") or (options.app and options.judge)):
        flag = "--judge MODEL" if options.app else "--model, with the model that production uses"
        raise InputError(f"The log names no model. Add {flag}.")
    return settings


def _judge(options: InitOptions, settings: dict[str, Any]) -> InitOptions:
    """Another vendor's model is called at that vendor, unless production goes through a gateway."""
    model, provider, api = (
        options.judge or settings["model"],
        settings["provider"],
        settings.get("api"),
    )
    if not options.provider and provider == maker(settings.get("model", "gpt-")) != (
        other := maker(model) or provider
    ):
        provider, api = other, None
    return replace(options, judge=model, provider=provider, api=None if api == "chat" else api)


def _settings(settings: dict[str, Any]) -> list[str]:
    lines = [f"{name}: {flow(settings[name])}" for name in _FLAGS if settings.get(name) is not None]
    return [line for line in lines if line != "api: chat"]


def _long_settings(settings: dict[str, Any]) -> Iterator[str]:
    if params := {k: v for k, v in settings.items() if k not in (*_FLAGS, "tools")}:
        yield "params:"
        yield from (f"  {name}: {flow(value)}" for name, value in params.items())
    if tools := settings.get("tools"):
        yield "tools:"
        yield from (f"  - {flow(tool)}" for tool in tools)


def _protected(
    files: dict[str, bytes], redact: bool, *, is_shared: bool
) -> tuple[dict[str, bytes], list[str]]:
    """A detail that every call sends is the prompt's own, but a key is never kept."""
    stand_ins = StandIns(only_keys=is_shared)
    if redact:
        files = {path: stand_ins.text(data.decode()).encode() for path, data in files.items()}
    if not stand_ins.replaced:
        return files, []
    return files, [
        f"Replaced {describe(stand_ins.replaced)} in the prompt, so it differs from the log."
    ]


def _where(plan: Plan, finder: PromptFinder, settings: dict[str, Any]) -> Iterator[str]:
    if plan.found:
        yield f"The prompt is {' and '.join(plan.found)}."
    if plan.new_files:
        holders = [path for path, share in finder.holders.items() if share >= 0.4]
        holders = [
            p for p in holders if not any(re.match(rf"{re.escape(p)}(::|$)", f) for f in plan.found)
        ]
        why = (
            f"is in {list_ids(holders, 3)}, but not as one file or constant that can be read"
            if holders
            else "was not found in the repository"
        )
        yield (
            f"{'Some of the' if plan.found else 'The'} prompt's text {why}, so it was written to "
            f"{' and '.join(plan.new_files)}. "
            "Edits are gated only once the application reads that file."
        )
    elif plan.parts and not plan.found:
        yield "These calls share no prompt, so the suite gates only the model and its settings."
    if plan.parts and (copied := [k for k in ("tools", "response_format") if k in settings]):
        yield f"The suite has its own copy of {' and '.join(copied)}. Keep it up to date."
