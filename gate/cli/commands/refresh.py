"""`prompt-gate refresh`."""

import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gate.atomic_write import write_atomically
from gate.cli import options
from gate.cli.console import Console
from gate.cli.session import Session
from gate.errors import InputError
from gate.flows.refresh import RefreshOptions, refresh
from gate.flows.workspace import Workspace, open_workspace
from gate.report.terminal import refresh_text
from gate.suites.discover import find_suites
from gate.verdict.baseline.file import FOLDER, baseline_path
from gate.verdict.results.run import RefreshResult


def main(args: Namespace, console: Console) -> int:
    if args.branch and not args.push:
        raise InputError("--branch says where --push pushes. Add --push, or leave it out.")
    workspace = open_workspace(Path.cwd())
    wanted = RefreshOptions(options.selection(args), lambda _: args.all, lambda _: args.accept)
    session = Session(
        console, options.limits(args), ("refresh", workspace.tree.root), fresh=args.fresh
    )
    if args.push:
        result = _push(workspace, args.branch, session, wanted)
    else:
        result = _write(workspace, session, wanted)
    console.say(refresh_text(result))
    session.close(finished=not result.exit_code())
    if result.exit_code() and not result.exit_code(args.on_outage):
        console.notify(f"warning: {options.NOT_MEASURED}")
    return result.exit_code(args.on_outage)


def _write(workspace: Workspace, session: Session, wanted: RefreshOptions) -> RefreshResult:
    root = workspace.tree.root
    _require_writable(workspace, wanted)
    result = session.run(lambda source: refresh(workspace.tree, source, wanted))
    written = {path: content for path, content in result.changes.items() if content is not None}
    for path, content in written.items():
        write_atomically(root / path, content)
    for path in result.changes.keys() - written.keys():  # Last, so that a rename loses nothing.
        (root / path).unlink(missing_ok=True)
    return replace(result, notices=(*result.notices, *(f"Wrote {path}." for path in written)))


def _require_writable(workspace: Workspace, wanted: RefreshOptions) -> None:
    """Before any call is paid for. A file is replaced by renaming, so the folder must allow it."""
    root = workspace.tree.root
    folder = root / FOLDER
    nearest = folder if os.path.lexists(folder) else root
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        problem = "must be a folder that you can write to, because the baselines are saved there."
        raise InputError(problem, file=f"{FOLDER}/")
    names = filter(wanted.selection.has_suite, find_suites(workspace.tree))
    if taken := [path for path in map(baseline_path, names) if (root / path).is_dir()]:
        raise InputError("is a folder, where a baseline is saved. Remove it.", file=taken[0])


def _push(
    workspace: Workspace, branch: str | None, session: Session, wanted: RefreshOptions
) -> RefreshResult:
    repository = workspace.repository
    from gate.flows.push_baselines import (
        refresh_and_push,  # Only --push needs git.
    )
    from gate.repo.origin import open_origin, require_origin

    require_origin(repository)
    name = branch or repository.branch()

    def propose(side: str, _: RefreshResult) -> str:
        return f"{name} is protected, so the baselines are on the branch {side}. Merge that."

    with open_origin(repository) as origin:
        result = session.run(lambda source: refresh_and_push(origin, name, source, wanted, propose))
    note = f"That is for {name} as origin has it; this checkout was neither read nor changed."
    return replace(result, notices=(*result.notices, note))
