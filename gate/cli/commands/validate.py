"""`prompt-gate validate`."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gate.cli import options
from gate.cli.console import Console
from gate.concurrency import gather_all
from gate.errors import GateError, NoAccess
from gate.file_tree import EmptyTree
from gate.flows.prepare.local_base import local_trees
from gate.flows.prepare.suite_pairs import Trees
from gate.flows.prepare.suites import PreparedCheck, prepare_check
from gate.flows.sampling.recordings import suite_recording
from gate.flows.workspace import Workspace, open_workspace
from gate.messages import Request
from gate.providers.calls.pool import can_batch
from gate.providers.endpoints import LOCAL, batch_limit, find_endpoint
from gate.report.terminal import forecast_text
from gate.verdict.baseline.file import baseline_path, parse_baseline
from gate.verdict.estimate.calls import forecast


def main(args: Namespace, console: Console) -> int:
    workspace = open_workspace(Path.cwd())
    trees, notes = _trees(workspace, args.base)
    found = prepare_check(trees, options.selection(args), everything=args.all)
    for suite in found.suites:
        suite_recording(trees.head, suite.plan.head)
        path = baseline_path(suite.static_result.name)
        if (data := trees.head.read(path)) is not None:
            parse_baseline(data, path)
    forecasts = asyncio.run(gather_all(forecast(suite.plan, _batch_size) for suite in found.suites))
    console.say(forecast_text(forecasts, list(dict.fromkeys([*notes, *_notes(found)]))))
    return 0


def _batch_size(request: Request) -> int:
    return batch_limit(request.provider, os.environ) if can_batch(request) else 1


def _trees(workspace: Workspace, ref: str | None) -> tuple[Trees, list[str]]:
    """Suites can be validated before there is anything to compare them with."""
    try:
        return local_trees(workspace, ref), []
    except GateError as error:
        if ref:
            raise
        return Trees(EmptyTree(), workspace.tree), [f"Every case is counted as new. {error}"]


def _notes(found: PreparedCheck) -> Iterator[str]:
    for suite in found.suites:
        static_result, head = suite.static_result, suite.plan.head
        for text in (
            *static_result.weakenings,
            *static_result.warnings,
            *static_result.notices,
            *head.warnings,
        ):
            yield f"{static_result.name}: {text}"
        if not suite.plan.comparisons:
            continue
        for flag in head.target.flags:
            yield f"{static_result.name}: It runs your {head.target.name}, so `check` needs {flag}."
        if head.has_code_checks and not head.app:
            yield f"{static_result.name}: It has checks in code, so `check` needs --run-apps."
        own = set() if head.target.chooses_model else {head.provider}
        helpers = {
            name
            for comparison in suite.plan.comparisons
            for name in comparison.head.grading.grader_providers
        }
        helpers |= {suite.plan.judge["provider"]} if suite.plan.judge else set()
        for provider in sorted((own | helpers) - {LOCAL}):
            try:
                find_endpoint(provider, os.environ)
            except NoAccess as error:
                yield str(error)
    yield from found.notices
