"""Write the report files that a command was asked for."""

from collections.abc import Mapping
from pathlib import Path

from gate.cli.console import Console
from gate.verdict.results.check import CheckResult
from gate.verdict.results.run import RunResult

CHECK_FORMATS = ("json", "markdown", "html", "junit")
RUN_FORMATS = ("json", "csv", "html", "junit")


def write_reports(
    result: CheckResult | RunResult, paths: Mapping[str, Path | None], console: Console
) -> None:
    for name, path in paths.items():
        if path:
            console.write(path, _render(result, name))


def _render(result: CheckResult | RunResult, name: str) -> str:
    """Import each format on use, so that a command loads only the libraries that it needs."""
    match name, result:
        case "json", _:
            from gate.report.json_csv import check_json, run_json

            return check_json(result) if isinstance(result, CheckResult) else run_json(result)
        case "html", _:
            from gate.report.html import check_page, run_page

            return check_page(result) if isinstance(result, CheckResult) else run_page(result)
        case "junit", _:
            from gate.report.junit import check_xml, run_xml

            return check_xml(result) if isinstance(result, CheckResult) else run_xml(result)
        case "markdown", CheckResult() as checked:
            from gate.report.markdown import check_markdown

            return check_markdown(checked)
        case "patch", CheckResult() as checked:
            return checked.patch
        case "csv", RunResult() as measured:
            from gate.report.json_csv import run_csv

            return run_csv(measured)
    raise ValueError(f"A {type(result).__name__} has no {name} report.")
