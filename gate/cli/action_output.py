"""The action's output: log, annotations, summary, outputs and report files."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from gate.cli.console import Console
from gate.cli.reports import write_reports
from gate.errors import GateError, InputError
from gate.github.commands import SUMMARY_BYTES, Level, Runner
from gate.report import advice, phrases
from gate.report.blame import blame_text
from gate.report.escape import fenced, markdown, showable
from gate.report.markdown import check_markdown, refresh_markdown
from gate.report.sentences import say, say_all
from gate.report.terminal import check_text, refresh_text
from gate.verdict.results.blame import Place
from gate.verdict.results.check import CheckResult, Status, SuiteResult, Verdict
from gate.verdict.results.run import RefreshResult

REPORT_FOLDER = "prompt-gate-report"
_MOST_PLACES = 4


class JobOutput:
    def __init__(self, console: Console, workspace: Path) -> None:
        self.runner = Runner(os.environ, console.command)
        self._console = console
        self._workspace = workspace

    def warn(self, text: str) -> None:
        self.runner.annotate("warning", showable(text))

    def skipped(self, reason: str) -> None:
        self._console.say(f"Skipped. {reason}")
        self.runner.summarise(f"**Prompt Gate: skipped.** {markdown(reason)}")
        self.runner.set_outputs(verdict=Verdict.SKIPPED, calls=0, report="")

    def checked(
        self, result: CheckResult, identity: str | None, edited: Mapping[str, Place]
    ) -> None:
        """With no `identity`, no file is written. `edited` is where each suite's loss goes."""
        with self.runner.commands_stopped():
            self._console.say(check_text(result, pull_request=True))
        self.runner.summarise(self._console.hide(check_markdown(result, SUMMARY_BYTES)))
        for suite in phrases.active_suites(result):
            self._annotate_cause(suite)
            for level, text, where in _annotations(suite, edited.get(suite.name)):
                self.runner.annotate(level, showable(f"{suite.name}: {text}"), *where)
        for notice in result.notices:
            self.runner.annotate("notice", showable(notice))
        report = self._write_reports(result, identity) if identity else ""
        self.runner.set_outputs(verdict=result.verdict, calls=result.spend.calls, report=report)

    def refreshed(self, result: RefreshResult) -> None:
        with self.runner.commands_stopped():
            self._console.say(refresh_text(result))
        self.runner.summarise(self._console.hide(refresh_markdown(result)))
        for suite in result.suites:
            for text in suite.errors:
                self.runner.annotate("error", showable(f"{suite.name}: {text}"))
            for text in say_all(suite.warnings):
                self.warn(f"{suite.name}: {text}")
        done = Verdict.PASS if result.changes else Verdict.SKIPPED
        verdict = Verdict.ERROR if result.exit_code() else done
        self.runner.set_outputs(verdict=verdict, calls=result.spend.calls, report="")

    def not_refreshed(self, error: GateError, calls: int) -> None:
        text = f"**The baselines were not refreshed**\n\n{fenced(str(error))}"
        self._console.say(str(error))
        self.runner.summarise(self._console.hide(text))
        self.runner.set_outputs(verdict=Verdict.ERROR, calls=calls, report="")

    def save(self, name: str, text: str) -> str:
        """Write a file for later steps, and return its path relative to the workspace."""
        try:
            self._console.write(self._report_path(name), text)
        finally:
            self._give_to_workspace_owner()
        return f"{REPORT_FOLDER}/{name}"

    def _annotate_cause(self, suite: SuiteResult) -> None:
        """It comes first, because GitHub shows only ten annotations of each level."""
        if blame := suite.blame:
            level: Level = "notice" if suite.accepted else "error"
            text = showable(f"{suite.name}: {blame_text(blame)}")
            for place in blame.places[:_MOST_PLACES]:
                self.runner.annotate(level, text, place.file, place.line, place.end_line)

    def _write_reports(self, result: CheckResult, identity: str) -> str:
        names = {"json": "report.json", "markdown": "report.md", "junit": "junit.xml"}
        names |= {"html": "report.html"} if phrases.active_suites(result) else {}
        names |= {"patch": "fix.patch"} if result.patch else {}
        try:
            paths = {kind: self._report_path(f"{identity}/{name}") for kind, name in names.items()}
            write_reports(result, paths, self._console)
        except InputError as error:
            self.warn(f"No report was written. {error}")
            return ""
        finally:
            self._give_to_workspace_owner()
        return f"{REPORT_FOLDER}/{identity}/report.json"

    def _report_path(self, name: str) -> Path:
        """The workspace is the one place with the same relative path inside and outside the
        container. The folder ignores itself, so that the checkout stays clean."""
        folder = self._workspace.resolve() / REPORT_FOLDER
        for path in (folder / ".gitignore", folder / name):
            if Path(os.path.realpath(path)) != path:
                raise InputError("is behind a symlink. Remove it.", file=f"{REPORT_FOLDER}/{name}")
        self._console.write(folder / ".gitignore", "*\n")
        return folder / name

    def _give_to_workspace_owner(self) -> None:
        """Later steps do not run as root, and must be able to clean up."""
        owner, folder = self._workspace.stat(), self._workspace / REPORT_FOLDER
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if is_root and folder.is_dir() and not folder.is_symlink():
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, owner.st_uid, owner.st_gid)


def _annotations(
    suite: SuiteResult, edited: Place | None
) -> Iterator[tuple[Level, str, tuple[str, int]]]:
    where = (edited.file, edited.line) if edited else (suite.prompt_path, 1)
    lost: Level = "notice" if suite.accepted else "error"
    for case in advice.moved(suite):
        if case.status.blocks and case.head:
            change = phrases.rate_change(
                case, "accuracy" if case.head.right is not None else "stability"
            )
            label, now = phrases.case_label(case), phrases.answers(case.head)
            text = f"{case.id} {label} ({change}); now {now}."
            yield lost, text, where
    for finding in suite.findings:
        if finding.status.blocks:
            yield lost, say(finding.remark), where
    if suite.statuses & {Status.ERROR, Status.INCONCLUSIVE, Status.DRIFT}:
        level: Level = "error" if Status.ERROR in suite.statuses else "warning"
        yield (
            level,
            " ".join([f"{phrases.headline(suite)}.", *advice.explanations(suite)]),
            where,
        )
    for text in (*suite.weakenings, *say_all(suite.warnings)):
        yield "warning", text, (suite.path, 1)
