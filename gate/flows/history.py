"""Each suite's accuracy and stability across the commits of its baseline."""

import contextlib

from gate.errors import InputError
from gate.flows.selection import Selection
from gate.flows.workspace import Workspace
from gate.suites.discover import find_suites, require_known
from gate.verdict.baseline.file import baseline_path, parse_baseline
from gate.verdict.results.run import HistoryPoint, mean_accuracy, mean_stability


def history(workspace: Workspace, selection: Selection) -> dict[str, list[HistoryPoint]]:
    names = find_suites(workspace.tree)
    require_known(selection.suites, names)
    return {name: _points(workspace, name) for name in names if selection.has_suite(name)}


def _points(workspace: Workspace, name: str) -> list[HistoryPoint]:
    points = []
    for change in workspace.repository.changes(baseline_path(name)):
        with contextlib.suppress(InputError):  # One damaged version should not hide the others.
            data = workspace.repository.blob(f"{change.commit}:{change.path}")
            baseline = parse_baseline(data, change.path)
            tallies = [record.tally for record in baseline.cases.values()]
            points.append(
                HistoryPoint(
                    commit=change.commit,
                    date=change.date,
                    subject=change.subject,
                    model=baseline.model,
                    cases=len(tallies),
                    accuracy=mean_accuracy(tallies),
                    stability=mean_stability(tallies),
                )
            )
    return points
