"""`prompt-gate validate`."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gate.cli import options
from gate.cli.console import Console
from gate.errors import GateError, NoAccess
from gate.flows.lineage import Trees
from gate.flows.local_base import local_trees
from gate.flows.recordings import suite_recording
from gate.flows.survey import Survey, survey
from gate.flows.workspace import Workspace, open_workspace
from gate.providers.endpoints import LOCAL, find_endpoint
from gate.report.terminal import forecast_text
from gate.tasks import together
from gate.tree import EmptyTree
from gate.verdict.baseline import baseline_path, parse_baseline
from gate.verdict.forecast import forecast


def main(args: Namespace, console: Console) -> int:
    workspace = open_workspace(Path.cwd())
    trees, notes = _trees(workspace, args.base)
    found = survey(trees, options.selection(args), everything=args.all)
    for suite in found.suites:
        suite_recording(trees.head, suite.plan.head)
        path = baseline_path(suite.facts.name)
        if (data := trees.head.read(path)) is not None:
            parse_baseline(data, path)
    forecasts = asyncio.run(together(forecast(suite.plan) for suite in found.suites))
    console.say(forecast_text(forecasts, list(dict.fromkeys([*notes, *_notes(found)]))))
    return 0


def _trees(workspace: Workspace, ref: str | None) -> tuple[Trees, list[str]]:
    """Suites can be validated before there is anything to compare them with."""
    try:
        return local_trees(workspace, ref), []
    except GateError as error:
        if ref:
            raise
        return Trees(EmptyTree(), workspace.tree), [f"Every case is counted as new. {error}"]


def _notes(found: Survey) -> Iterator[str]:
    for suite in found.suites:
        facts, head = suite.facts, suite.plan.head
        for text in (*facts.weakenings, *facts.warnings, *facts.notices, *head.warnings):
            yield f"{facts.name}: {text}"
        helpers = {name for subject in suite.plan.subjects for name in subject.head.grading.helpers}
        for provider in sorted({head.provider, *helpers} - {LOCAL}) if suite.plan.subjects else ():
            try:
                find_endpoint(provider, os.environ)
            except NoAccess as error:
                yield str(error)
    yield from found.notices
