"""`prompt-gate init`."""

import os
import posixpath
import re
import shlex
from argparse import Namespace
from pathlib import Path

from gate.authoring import promptfoo, workflow
from gate.authoring.guess.prompt import code_notes, only_prompt, provider_note
from gate.authoring.new_app import NewApp, new_app
from gate.authoring.new_suite import InitOptions, draft_suite, stated_api, suite_path
from gate.cli import options
from gate.cli.console import Console
from gate.cli.init_ending import Started, finish
from gate.errors import InputError
from gate.file_tree import Overlay
from gate.flows.workspace import open_workspace
from gate.folder import Folder
from gate.suites.candidates import MODEL_NAME
from gate.suites.discover import find_suites, suite_name
from gate.suites.format.suite import ColumnsSpec
from gate.suites.load import load_suite
from gate.suites.prompts.references import CODE
from gate.suites.readers.files import Files
from gate.suites.types import Suite

_COLUMNS_KEY = re.compile(r"`columns: \{(input|expect): (.*?)\}`")
_APP_COMMAND = re.compile(r"`prompt-gate init --(function|command) [^`]*")
_KEPT_FLAGS = "cases provider model api temperature judge field template input-column expect-column"


def main(args: Namespace, console: Console) -> int:
    workspace = open_workspace(Path.cwd())
    tree = workspace.tree
    if args.action and not re.fullmatch(r"[\w./:@-]+", args.action):
        raise InputError("--action should be OWNER/REPO@REF, or docker://IMAGE.")
    if args.app_command is None and not (args.prompt or args.function or args.logs):
        _refuse_log(args.cases, has_failed=True)
        raise InputError("Give a prompt's file, --logs, --command or --function.")
    if not args.logs and (args.limit or args.no_redact):
        raise InputError("--limit and --no-redact go with --logs. Leave them out.")
    prompt, app = _source(args, tree)
    if prompt and not app and promptfoo.is_config(tree, prompt):
        started = _from_promptfoo(args, tree, prompt)
    elif args.logs:
        started = _from_logs(args, tree, _options(args, _named(args, tree, prompt, app), None, app))
    else:
        started = _one_suite(args, tree, prompt, app)
    console.say(finish(started, workspace, args.action))
    return 0


def _options(args: Namespace, prompt: str, cases: str | None, app: NewApp | None) -> InitOptions:
    chosen = {"input": args.input_column, "expect": args.expect_column}
    return InitOptions(
        prompt=prompt,
        cases=cases,
        name=args.name,
        provider=options.provider(args.provider) if args.provider else None,
        model=args.model,
        temperature=args.temperature,
        field=args.field,
        columns=ColumnsSpec.model_validate(
            {key: name for key, name in chosen.items() if name and name.strip()}
        ),
        template=args.template,
        api=args.api,
        judge=_judge(args.judge),
        app=app,
    )


def _one_suite(args: Namespace, tree: Folder, prompt: str, app: NewApp | None) -> Started:
    if not (args.input_column or args.expect_column):
        _refuse_log(args.cases, has_failed=False)
    try:
        return _from_cases(args, tree, _named(args, tree, prompt, app), app)
    except InputError as error:
        _refuse_log(args.cases, has_failed=True)
        raise InputError(_with_cases(str(error), args)) from None


def _with_cases(text: str, args: Namespace) -> str:
    """Add the user's cases to any command for an application that the text suggests."""
    flag = f" --cases {shlex.quote(args.cases)}" if args.cases else ""
    return _APP_COMMAND.sub(lambda command: command[0] + flag, text)


def _refuse_log(cases: str | None, *, has_failed: bool) -> None:
    if cases and not re.search(r"(?i)\.(ya?ml|[ct]sv|xlsx)(::|$)", cases):
        from gate.logs.log import is_log

        if is_log(Path(cases), has_failed=has_failed):
            remedy = f"Use `--logs {shlex.quote(cases)}` in place of --cases."
            raise InputError(
                f"is a log of model calls, and not a file of cases. {remedy}", file=cases
            )


def _from_logs(args: Namespace, tree: Folder, wanted: InitOptions) -> Started:
    from gate.authoring.from_logs.draft import draft_from_log
    from gate.authoring.from_logs.remarks import list_groups
    from gate.cli.logs import keep_out_of_git, log_source

    if args.input_column or args.expect_column:
        raise InputError("A log has no columns. Leave out --input-column and --expect-column.")
    source = log_source(args, tree)
    draft = draft_from_log(tree, wanted, source)
    for path in draft.files:
        remedy = "To add these calls to its suite, use `prompt-gate import`. Or choose a --name."
        _require_new_file(tree, path, remedy)
    suite = _load(tree, draft.files, draft.path, graded=True)
    notes = draft.report(suite)
    if draft.others:
        flags = [("--judge", args.judge), ("--limit", args.limit), ("--model", args.model)]
        flags += [
            ("--provider", args.provider),
            ("--command", args.app_command),
            ("--function", args.function),
        ]
        kept = [str(word) for flag in flags if flag[1] for word in flag]
        words = ["--logs", *map(str, args.logs), *kept, *["--no-redact"] * args.no_redact]
        command = f"prompt-gate init {shlex.join(words)} --name"
        notes += ["", "The log has other prompts:", *list_groups(draft.others, command), ""]
    assert suite.side_by_side
    own = draft.provider if suite.app else suite.provider
    providers = dict.fromkeys([own, suite.side_by_side["provider"]])
    secrets = [name for provider in providers for name in workflow.secret_names(provider)]
    steps = [*draft.steps, *keep_out_of_git(source, tree)]
    steps += [f"Check the files under `watch` in {suite.path}."] * bool(wanted.app)
    return Started(draft.files, [suite], secrets, steps, notes, app=wanted.app)


def _from_cases(args: Namespace, tree: Folder, prompt: str, app: NewApp | None) -> Started:
    cases, files = _place_cases(args.cases, prompt, tree.root) if args.cases else (None, {})
    wanted = _options(args, prompt, cases, app)
    for path in files:
        _require_new_file(tree, path, "Give that file to --cases, or rename the export.")
    try:
        draft = draft_suite(Overlay(tree, files), wanted)
    except InputError as error:
        raise _suggest_flags(error) from None
    for path, text in draft.files.items():
        _require_new_file(tree, path, "Choose another --name.")
        files[path] = text.encode()
    suite = _load(tree, files, suite_path(wanted), graded=draft.graded)

    provider = (wanted.provider or "openai") if app else suite.provider
    steps = _first_steps(suite, wanted, graded=draft.graded)
    notes = (
        [f"The prompt is {prompt}."] if "::" in prompt and "::" not in (args.prompt or "::") else []
    )
    if not app:
        notes += [_with_cases(note, args) for note in code_notes(prompt, Files(tree, ""))]
        notes += [] if args.provider else provider_note(prompt, Files(tree, ""))
    notes += draft.notes
    return Started(files, [suite], workflow.secret_names(provider), steps, notes, draft.graded, app)


def _named(args: Namespace, tree: Folder, prompt: str, app: NewApp | None) -> str:
    if app or "::" in prompt or not prompt.lower().endswith(CODE):
        return prompt
    return f"{prompt}::" + only_prompt(prompt, Files(tree, ""), lambda name: _command(args, name))


def _command(args: Namespace, name: str) -> str:
    """The same command, for one prompt of the file."""
    words = ["prompt-gate", "init", f"{args.prompt}::{name}"]
    for flag in _KEPT_FLAGS.split():
        if (value := getattr(args, flag.replace("-", "_"))) is not None:
            words += [f"--{flag}", str(value)]
    return shlex.join([*words, *(["--logs", *map(str, args.logs)] if args.logs else [])])


def _judge(model: str | None) -> str | None:
    if model is not None and not MODEL_NAME.fullmatch(model):
        raise InputError("--judge should be one model's name. Other settings go in the suite.")
    return model


def _first_steps(suite: Suite, wanted: InitOptions, *, graded: bool) -> list[str]:
    steps = [f"Put real cases in {suite.case_files[0]}."] if wanted.cases is None else []
    if not graded:
        steps.append(
            f"Say what a good reply is, with labels or checks. {suite.path} shows how. Or let a "
            "judge compare old replies with new: delete that file, and add `--judge MODEL`."
        )
    if wanted.app:
        steps.append(f"Check the files under `watch` in {suite.path}.")
    elif suite.temperature is None:
        steps.append(f"If production sets a temperature, set the same in {suite.path}.")
    return steps


def _from_promptfoo(args: Namespace, tree: Folder, path: str) -> Started:
    for flag in ("cases", "field", "template", "input_column", "expect_column", "judge", "logs"):
        if getattr(args, flag):
            raise InputError(
                f"--{flag.replace('_', '-')} is not for a promptfoo config. Remove it."
            )
    if (args.provider or args.api) and not args.model:
        raise InputError("To replace the config's providers, give --model too.")
    provider = options.provider(args.provider) if args.provider else None
    own = {"provider": provider, "model": args.model, "temperature": args.temperature}
    own["api"] = stated_api(args.api, provider)
    own = {key: value for key, value in own.items() if value is not None}
    drafts = promptfoo.draft_suites(tree, path, args.name, own, args.action)
    for file in drafts.files:
        _require_new_file(tree, file, "Choose another --name.")
    steps = ["Delete the suites that you do not ship."] if len(drafts.suites) > 1 else []
    if args.temperature is None and any(suite.temperature == 0 for suite in drafts.suites):
        steps.append(
            "promptfoo runs at temperature 0 by default. If production does not, "
            "set `temperature` in the config or the suite."
        )
    notes = [*(f"Kept {file}" for file in drafts.kept), *drafts.left_out]
    return Started(drafts.files, drafts.suites, drafts.secrets, steps, notes, app=drafts.app)


def _source(args: Namespace, tree: Folder) -> tuple[str, NewApp | None]:
    """The prompt, or else the application and a path that says where its suite goes."""
    named = args.prompt or args.function
    reference = _from_root(named, tree.root) if named else None
    if named and reference is None:
        raise InputError(f"{named} is outside the repository. Run this where that file is.")
    if args.app_command is None and not args.function:
        if args.watch:
            raise InputError("--watch goes with --command or --function. Leave it out.")
        return reference or "", None
    folder = Path.cwd().resolve().relative_to(tree.root).as_posix()
    app = new_app(tree, folder, args.app_command, reference, args.watch)
    return posixpath.normpath(f"{folder}/{app.name}"), app


def _require_new_file(tree: Folder, path: str, remedy: str) -> None:
    if os.path.lexists(tree.root / path):
        raise InputError(f"exists already, so nothing was written. {remedy}", file=path)


def _load(tree: Folder, files: dict[str, bytes], path: str, *, graded: bool) -> Suite:
    if other := next(
        (p for n, p in find_suites(tree).items() if n.lower() == suite_name(path).lower()), None
    ):
        raise InputError(
            "has the name that this suite would get. Choose another --name.", file=other
        )
    if not graded:  # A stand-in check, never written, lets us read the rest of the suite.
        files = {**files, path: files[path] + b"checks: [{max_words: 1}]\n"}
    try:
        return load_suite(Overlay(tree, files), path)
    except InputError as error:
        if error.file == path:  # The draft was never written, so its lines mean nothing.
            problem = error.problem.replace("model: is required. Add it.", "add --model.")
            raise InputError(f"Nothing was written: {problem}") from None
        raise _suggest_flags(error) from None


def _suggest_flags(error: InputError) -> InputError:
    """There is no suite to edit yet, so a remedy names the flag instead."""
    if flagged := re.search(r"Set `(provider|model|temperature)` in the suite", error.problem):
        return InputError(error.problem.replace(flagged[0], f"Add --{flagged[1]}"), file=error.file)
    problem = _COLUMNS_KEY.sub(
        lambda key: f"`--{key[1]}-column {shlex.quote(key[2])}`", error.problem
    )
    problem = re.sub(r"`columns\.(input|expect)`", r"--\1-column", problem)
    problem = re.sub(r" (in|to) the suite", "", problem).replace(
        ", or write null there to judge stability alone",
        ". If there is none, add `--judge MODEL` to compare old replies with new",
    )
    return InputError(
        problem if "-column" in problem else error.problem, file=error.file, line=error.line
    )


def _from_root(reference: str, root: Path) -> str | None:
    name, mark, key = reference.partition("::")
    path = Path(os.path.realpath(name))
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long.)
        raise InputError("there is no such file. Check the path.", file=name)
    return path.relative_to(root).as_posix() + mark + key if path.is_relative_to(root) else None


def _place_cases(reference: str, prompt: str, root: Path) -> tuple[str, dict[str, bytes]]:
    """Cases stay where they are. An export from outside the repository is copied in."""
    if inside := _from_root(reference, root):
        return inside, {}
    name, mark, sheet = reference.partition("::")
    source = Path(name).resolve()
    path = posixpath.join(posixpath.dirname(prompt.partition("::")[0]), source.name)
    return path + mark + sheet, {path: Folder(source.parent).read(source.name) or b""}
