"""`prompt-gate check` and `prompt-gate merge`."""

import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gate.cli import options
from gate.cli.console import Console
from gate.cli.reports import CHECK_FORMATS, write_reports
from gate.cli.session import Session
from gate.errors import GateError, InputError, MeasureError
from gate.flows.blame.check import check_and_blame
from gate.flows.check import accept, check
from gate.flows.partial import LastFailures, narrow
from gate.flows.prepare.local_base import local_trees
from gate.flows.prepare.suites import PreparedCheck, prepare_check
from gate.flows.selection import CaseFilter
from gate.flows.shards import Shard, absorb_shards, measure_shard
from gate.flows.workspace import open_workspace
from gate.report.terminal import check_text
from gate.text import count
from gate.verdict.results.check import CheckResult, Verdict


def main(args: Namespace, console: Console) -> int:
    paths = {name: getattr(args, name) for name in (*CHECK_FORMATS, "patch")}
    options.require_writable(*paths.values())
    if args.patch and args.no_blame:
        raise InputError("`--patch` needs the search that `--no-blame` turns off. Drop one.")
    resumes = ("check", open_workspace(Path.cwd()).tree.root) if args.command == "check" else None
    session = Session(console, options.limits(args), resumes, fresh=getattr(args, "fresh", False))
    if getattr(args, "shard", None):
        if any(paths.values()):
            raise InputError("A shard has no verdict to report. Give the report flags to `merge`.")
        return _shard(args, session, console)
    try:
        result = _measure(args, session)
    except GateError as error:
        # A report left over from an earlier run must not be taken for this one's.
        result = CheckResult(errors=(str(error),))
        if not isinstance(error, MeasureError):
            write_reports(result, paths, console)
            raise
        console.notify(f"error: {error}")
    if args.accept:
        result = accept(result, lambda _: True)
    console.say(check_text(result))
    write_reports(result, paths, console)
    session.close(finished=session.has_finished(result))
    if args.patch:
        done = f"Run `git apply` on {args.patch}, from the repository's root."
        console.notify(done if result.patch else f"There is no patch, so {args.patch} is empty.")
    code = result.exit_code(args.fail_on, args.on_outage)
    if code == 0 and result.exit_code("never") != 0:
        console.notify(f"warning: {options.NOT_MEASURED}")
    elif code == 0 and result.verdict is Verdict.INCONCLUSIVE:
        console.notify(
            "warning: The result is inconclusive. `--fail-on inconclusive` would fail it."
        )
    return code


def _measure(args: Namespace, session: Session) -> CheckResult:
    found, only = _prepare(args, session), CaseFilter()
    failures = LastFailures(os.environ, open_workspace(Path.cwd()).tree.root)
    if args.command == "merge":
        absorb_shards(found, session.source, args.shards)
    else:
        failed = failures.require() if args.failed else None
        only = CaseFilter(tuple(args.case), tuple(args.tag), failed)
    flow = check if args.no_blame or args.accept else check_and_blame
    result = session.run(lambda source: flow(narrow(found, only), source))
    failures.remember(result)
    return replace(result, partial=only.is_partial)


def _prepare(args: Namespace, session: Session) -> PreparedCheck:
    trees = local_trees(open_workspace(Path.cwd()), args.base)
    apps = session.source.pool.limits.apps
    return prepare_check(trees, options.selection(args), everything=args.all, apps=apps)


def _shard(args: Namespace, session: Session, console: Console) -> int:
    if args.case or args.tag or args.failed:
        raise InputError("A shard is part of a whole check. Drop `--shard`, or choose no cases.")
    shard = Shard.parse(args.shard)
    path = args.shard_file or Path(shard.file_name)
    options.require_writable(path)
    found = _prepare(args, session)
    text, errors = session.run(lambda source: measure_shard(found, source, shard))
    console.write(path, text)
    session.close(finished=not errors)
    for error in errors:
        console.notify(f"error: {error}")
    replies = count(session.source.paid, "sample")
    console.say(f"Wrote {replies} to {path}. `prompt-gate merge` gives the verdict.")
    return MeasureError.exit_code if errors and args.on_outage == "fail" else 0
