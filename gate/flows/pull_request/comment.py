"""Reading and writing the pull request comment. Each configuration of the action has its own."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gate.flows.pull_request.acceptance import Acceptance, find_acceptance, head_keys
from gate.flows.pull_request.record import SavedState, SavedSuite
from gate.flows.pull_request.saved_state import PREFIX, marker, read_marker, verdict_key
from gate.flows.pull_request.suggestion import suggest_repairs
from gate.github.client import GitHub, GitHubError, PullState
from gate.github.events import Event
from gate.report.markdown import COMMENT_BYTES, check_markdown
from gate.verdict.results.check import Cause, CheckResult, Status, SuiteResult, Verdict

_SPARE_BYTES = 1000
_NO_WRITE = " Grant `pull-requests: write`; a fork's token never has it."
_REMEDIES = {401: " Check the input `github-token`.", 403: _NO_WRITE, 404: _NO_WRITE}


@dataclass
class _Comments:
    id: int | None = None
    own: SavedState = field(default_factory=SavedState)
    others: list[SavedState] = field(default_factory=list)
    """From other configurations. Keys hash content, so shards and merge queues can use them."""
    text: str = ""
    """What our comment shows, below its first line."""

    @property
    def states(self) -> list[SavedState]:
        return [self.own, *self.others]


class PullRequestComment:
    def __init__(
        self, github: GitHub, number: int, identity: str, warn: Callable[[str], None]
    ) -> None:
        self._github = github
        self._number = number
        self._identity = identity
        self._warn = warn
        self._acceptance: Acceptance | None = None
        self._comments = _Comments()
        try:
            self._comments = self._read()
        except GitHubError as error:
            warn(f"The earlier comment could not be read, so no verdict is reused. {error}")

    def find_saved(self, key: str, max_calls: int | None, *, shared: bool) -> SuiteResult | None:
        """With `shared`, look in the comments of other configurations too."""
        keys = key, verdict_key(key, Verdict.INCONCLUSIVE, max_calls)
        states = self._comments.states if shared else [self._comments.own]
        found = (s.verdicts[k].to_result() for s in states for k in keys if k in s.verdicts)
        return next(found, None)

    def accepted_suites(self) -> set[str]:
        """The names of the suites whose loss was accepted in the last run."""
        return {name for state in self._comments.states for name in state.accepted_suites}

    def apply_label(self, result: CheckResult, event: Event) -> CheckResult:
        with contextlib.suppress(GitHubError):  # Another run may have written while we measured.
            self._comments = self._read()
        if not head_keys(result) and self._comments.id is None:
            return result
        self._acceptance = find_acceptance(result, event, self._pull(), self._comments.states)
        return self._acceptance.apply(result) if self._acceptance else result

    def post(
        self,
        result: CheckResult,
        head: str,
        run: int,
        max_calls: int | None,
        hide: Callable[[str], str],
    ) -> None:
        """Write the comment, unless there is nothing to say or it is about a newer commit."""
        if result.verdict is Verdict.SKIPPED and self._comments.id is None:
            return
        try:
            comments = self._read()
            if self._is_outdated(head, run, comments.own):
                self._warn("The pull request has a newer commit, so the comment was left alone.")
                self._save_new_acceptance(comments, hide)
                return
            state = self._next_state(result, comments.own, max_calls)
            state = state.model_copy(update={"head": head, "run": run})
            first_line = marker(self._identity, state, hide)
            text = hide(check_markdown(result, COMMENT_BYTES - len(first_line) - _SPARE_BYTES))
            self._github.write_comment(self._number, comments.id, f"{first_line}\n\n{text}")
        except GitHubError as error:
            remedy = _REMEDIES.get(error.status or 0, "")
            self._warn(f"The comment could not be written, so see the job summary. {error}{remedy}")
            return
        try:
            suggest_repairs(self._github, self._number, head, result, hide)
        except GitHubError as error:
            self._warn(f"The repair could not be offered on its line, so use the patch. {error}")

    def _save_new_acceptance(self, comments: _Comments, hide: Callable[[str], str]) -> None:
        """Keep the acceptance when a push came during the label's run. The text stays as it is."""
        acceptance, own = self._acceptance, comments.own
        if acceptance and acceptance.is_new and comments.id is not None:
            keys = acceptance.added_to(own)
            state = own.model_copy(update={"accepted": keys, "accepted_by": acceptance.by})
            body = f"{marker(self._identity, state, hide)}\n{comments.text}"
            self._github.write_comment(self._number, comments.id, body)

    def _next_state(
        self, result: CheckResult, earlier: SavedState, max_calls: int | None
    ) -> SavedState:
        if result.errors:  # Nothing was checked, so the earlier state still holds.
            return earlier
        current = {
            verdict_key(suite.key, replace(suite, accepted=False).verdict, max_calls): suite
            for suite in result.suites
            if suite.head_key and Status.ERROR not in suite.statuses
            # Once the label is taken off, this is an error again.
            if not (suite.accepted and any(f.cause is Cause.CONTROL for f in suite.findings))
            if not any(f.cause is Cause.NO_OLD_REPLY for f in suite.findings)  # It may not last.
        }
        superseded = {suite.key for suite in current.values()}
        older = {k: v for k, v in earlier.verdicts.items() if k.partition("/")[0] not in superseded}
        state = SavedState(
            verdicts={key: SavedSuite.of(suite) for key, suite in current.items()} | older,
            shown=head_keys(result),
            accepted_suites=tuple(suite.name for suite in result.suites if suite.accepted),
        )
        if acceptance := self._acceptance:
            state.accepted = acceptance.keys if acceptance.is_new else acceptance.added_to(earlier)
            state.accepted_by = acceptance.by or earlier.accepted_by
        return state

    def _read(self) -> _Comments:
        comments = _Comments()
        for comment in self._github.own_comments(self._number, PREFIX):
            if found := read_marker(comment.body):
                if found[0] == self._identity and comments.id is None:
                    comments.id, comments.own = comment.id, found[1]
                    comments.text = comment.body.partition("\n")[2]
                else:
                    comments.others.append(found[1])
        return comments

    def _pull(self) -> PullState | None:
        try:
            return self._github.pull(self._number)
        except GitHubError:
            return None

    def _is_outdated(self, head: str, run: int, state: SavedState) -> bool:
        now = self._pull()
        return now.head != head if now else state.run > run and state.head != head
