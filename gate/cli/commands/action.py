"""The container's entry point: it runs a check or a refresh, depending on the GitHub event."""

import contextlib
import os
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from gate.cli.action_inputs import Inputs, read_inputs
from gate.cli.action_output import JobOutput
from gate.cli.console import Console
from gate.cli.options import NOT_MEASURED
from gate.cli.session import Session
from gate.errors import GateError, InputError, MeasureError
from gate.flows.blame.check import check_and_blame
from gate.flows.check import FindSavedVerdict, check, no_saved_verdict
from gate.flows.prepare.event_base import event_trees, pushes_only_baselines
from gate.flows.prepare.suites import PreparedCheck, prepare_check
from gate.flows.pull_request import forks
from gate.flows.pull_request.comment import PullRequestComment
from gate.flows.push_baselines import SUBJECT, refresh_and_push, suites_not_refreshed_since
from gate.flows.refresh import RefreshOptions
from gate.flows.shards import Shard, absorb_shards, measure_shard
from gate.flows.signed_push import signed_push
from gate.flows.workspace import Workspace, open_workspace
from gate.github.client import GitHub, GitHubError
from gate.github.events import Event, Job, Skip, choose_job, read_event
from gate.providers.calls.pool import Limits
from gate.repo.origin import Origin, Token, open_origin
from gate.report.advice import ACCEPT_LABEL
from gate.report.escape import showable
from gate.report.markdown import refresh_markdown
from gate.suites.permission import MAY_RUN_CODE
from gate.verdict.results.blame import Place
from gate.verdict.results.check import CheckResult
from gate.verdict.results.run import RefreshResult

_BOT = "github-actions[bot]", "41898282+github-actions[bot]@users.noreply.github.com"
_MAX_ACCEPTED_MERGES = 5


def main(args: Namespace, console: Console) -> int:
    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".")
    output = JobOutput(console, root)
    inputs = None
    try:
        event, inputs = read_event(os.environ), read_inputs(os.environ)
        job = choose_job(event, inputs.mode)
        if isinstance(job, Skip) or (job is Job.REFRESH and inputs.shard):
            output.skipped(
                job.reason if isinstance(job, Skip) else "The merge job does the refresh."
            )
            return 0
        if not (root / ".git").exists():
            raise InputError(
                "The workspace is not a checkout. Run actions/checkout before this step."
            )
        workspace = open_workspace(root, trusted=True)
        server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
        token = Token(server, inputs.token) if inputs.token else None
        with (
            contextlib.closing(GitHub(os.environ, inputs.token)) as github,
            open_origin(workspace.repository, token, _BOT) as origin,
        ):
            action = _Action(event, job, inputs, workspace, origin, github, console, output)
            if job is Job.REFRESH:
                return action.refresh()
            return action.shard(inputs.shard) if inputs.shard else action.check()
    except GateError as error:
        output.checked(CheckResult(errors=(str(error),)), None, {})
        return _report_failure(error, inputs, output)


def _report_failure(error: GateError, inputs: Inputs | None, output: JobOutput) -> int:
    if isinstance(error, InputError):
        output.runner.annotate("error", showable(str(error)), error.file, error.line)
        return error.exit_code
    output.runner.annotate("error", showable(str(error)))
    return _outage_exit_code(inputs, output)


def _outage_exit_code(inputs: Inputs | None, output: JobOutput) -> int:
    if inputs and inputs.on_outage == "warn":
        output.warn(NOT_MEASURED)
        return 0
    return MeasureError.exit_code


def _count_calls(session: Session) -> int:
    return sum(usage.calls for usage in session.source.pool.usage.values())


@dataclass
class _Action:
    event: Event
    job: Job
    inputs: Inputs
    workspace: Workspace
    origin: Origin
    github: GitHub
    console: Console
    output: JobOutput

    def check(self) -> int:
        event, inputs, failure = self.event, self.inputs, None
        edited: dict[str, Place] = {}
        try:
            session, prepared = self._session(), self._prepare()
            if inputs.merge:
                absorb_shards(prepared, session.source, [self.workspace.tree.root / inputs.merge])
            flow = check_and_blame if inputs.blame else check
            result = session.run(lambda source: flow(prepared, source, self._find_saved))
            session.close(finished=session.has_finished(result))
            if any(suite.has_loss for suite in result.suites):
                from gate.flows.blame.causes import first_edits

                edited = first_edits(prepared, result, session.source)
        except GateError as error:
            result, failure = CheckResult(errors=(str(error),)), error
        result = forks.explain(result, event)
        if self._comment:
            result = self._comment.apply_label(result, event)
        self.output.checked(result, inputs.identity, edited)
        if self._comment and event.pull_request:
            run = os.environ.get("GITHUB_RUN_ID", "")
            position = event.pull_request.head, int(run) if run.isdecimal() else 0
            self._comment.post(result, *position, self._limits.max_calls, self.console.hide)
        if failure:
            return _report_failure(failure, inputs, self.output)
        if result.exit_code(inputs.fail_on) == MeasureError.exit_code:
            return _outage_exit_code(inputs, self.output) or result.exit_code(
                inputs.fail_on, "warn"
            )
        return result.exit_code(inputs.fail_on)

    def shard(self, shard: Shard) -> int:
        session, prepared = self._session(), self._prepare()
        text, errors = session.run(
            lambda source: measure_shard(prepared, source, shard, self._find_saved)
        )
        for error in errors:
            self.output.runner.annotate("error", showable(error))
        path = self.output.save(shard.file_name, text)
        session.close(finished=not errors)
        self.console.say(f"Wrote {path}. The merge job gives the verdict.")
        self.output.runner.set_outputs(
            verdict="error" if errors else "skipped", calls=_count_calls(session), report=path
        )
        return _outage_exit_code(self.inputs, self.output) if errors else 0

    def refresh(self) -> int:
        inputs, branch = self.inputs, self.event.branch or ""
        session = Session(self.console, self._limits, ("refresh", self.workspace.tree.root))
        try:
            # A refresh pushes a commit. Recording everything again for that push would loop.
            redo = inputs.everything and not pushes_only_baselines(
                self.event, self.workspace, self.origin
            )
            merges = self._accepted_losses(branch)
            accepted = suites_not_refreshed_since(self.origin, branch, merges)
            options = RefreshOptions(inputs.selection, lambda _: redo, accepted.__contains__)
            sign = partial(signed_push, self.github, self.origin)
            result = session.run(
                lambda source: refresh_and_push(
                    self.origin, branch, source, options, self._propose, sign
                )
            )
        except GateError as error:
            self.output.not_refreshed(error, _count_calls(session))
            return _report_failure(error, inputs, self.output)
        self.output.refreshed(result)
        session.close(finished=not result.exit_code())
        return _outage_exit_code(inputs, self.output) if result.exit_code() else 0

    @cached_property
    def _comment(self) -> PullRequestComment | None:
        pull = self.event.pull_request
        number = pull.number if pull else self.event.queued_number
        return (
            PullRequestComment(self.github, number, self.inputs.identity, self.output.warn)
            if number
            else None
        )

    @property
    def _find_saved(self) -> FindSavedVerdict:
        comment = self._comment
        if comment is None or self.inputs.remeasure:
            return no_saved_verdict
        # Another job may call a different server, so use its verdict only if we can have none.
        shared = bool(
            self.inputs.shard or self.event.queued_number or forks.has_no_secrets(self.event)
        )
        return lambda key: comment.find_saved(key, self._limits.max_calls, shared=shared)

    @cached_property
    def _limits(self) -> Limits:
        limits = self.inputs.limits
        url, base_url = limits.apps.url, limits.apps.base_url
        if self.job is Job.REFRESH:
            base_url = base_url or url
        elif self.job is Job.WATCH:  # Head is the default branch.
            url, base_url = url or base_url, ""
        elif not url:  # Head must not be sent to the base's service.
            base_url = ""
        apps = replace(limits.apps, url=url, base_url=base_url)
        if self.inputs.run_apps:
            git = self.workspace.repository
            commit = None if git.run("status", "--porcelain") else git.commit("HEAD")
            apps = replace(apps, checkout=self.workspace.tree, commit=commit)
        limits = forks.limits_for(self.event, replace(limits, apps=apps))
        MAY_RUN_CODE.set(limits.apps.checkout is not None)  # No suite is loaded before this.
        return limits

    def _session(self) -> Session:
        resumes = "check", self.workspace.tree.root
        session = Session(self.console, self._limits, resumes, fresh=self.inputs.remeasure)
        session.source.refusal = forks.refusal(self.event)
        return session

    def _prepare(self) -> PreparedCheck:
        run_commit = os.environ.get("GITHUB_SHA", "")
        trees = event_trees(self.event, self.workspace, self.origin, run_commit)
        everything = self.inputs.everything or self.job is Job.WATCH
        return prepare_check(
            trees, self.inputs.selection, everything=everything, apps=self._limits.apps
        )

    def _accepted_losses(self, branch: str) -> dict[str, set[str]]:
        """Accepted suites by merge commit. The run for an earlier merge may have been skipped."""
        try:
            numbers = self.github.merged_pulls(branch, ACCEPT_LABEL)[:_MAX_ACCEPTED_MERGES]
            merged = [(number, self.github.merge_commit(number)) for number in numbers]
        except GitHubError as error:
            self.output.warn(f"Accepted losses could not be read, so they still count. {error}")
            return {}
        identity, warn = self.inputs.identity, self.output.warn
        return {
            commit: PullRequestComment(self.github, number, identity, warn).accepted_suites()
            for number, commit in merged
            if commit
        }

    def _propose(self, side: str, result: RefreshResult) -> str:
        branch = self.event.branch or ""
        try:
            body = self.console.hide(refresh_markdown(replace(result, notices=())))
            number = self.github.propose(side, branch, SUBJECT, body)
        except GitHubError as error:
            raise MeasureError(
                f"{branch} is protected. The baselines are on the branch {side}, but no pull "
                f"request could be opened. {error} {self.github.how_to_allow_proposals}"
            ) from None
        return f"{branch} is protected, so the baselines are in pull request {number}."
