"""One configuration's comment on a pull request."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gate.flows.check import accept
from gate.flows.memory import PREFIX, Memory, marker, read_marker, verdict_key
from gate.github.client import GitHub, GitHubError
from gate.github.events import Event
from gate.report.advice import ACCEPT_LABEL
from gate.report.markdown import COMMENT_BYTES, check_markdown
from gate.verdict.results import CheckResult, Status, SuiteResult, Verdict


@dataclass
class _Comments:
    id: int | None = None
    own: Memory = field(default_factory=Memory)
    others: list[Memory] = field(default_factory=list)
    """Other configurations'. Keys hash content, so a shard or a merge queue can rely on them."""

    @property
    def memories(self) -> list[Memory]:
        return [self.own, *self.others]


class Thread:
    def __init__(
        self, github: GitHub, number: int, identity: str, warn: Callable[[str], None]
    ) -> None:
        self._github = github
        self._number = number
        self._identity = identity
        self._warn = warn
        self._accepted: tuple[str, ...] | None = None
        self._accepted_by = ""
        try:
            self._comments = self._read()
        except GitHubError as error:
            warn(f"The earlier comment could not be read, so no verdict is reused. {error}")
            self._comments = _Comments()

    def recall(self, key: str, max_calls: int | None) -> SuiteResult | None:
        keys = key, verdict_key(key, Verdict.INCONCLUSIVE, max_calls)
        memories = self._comments.memories
        return next((m.verdicts[k] for m in memories for k in keys if k in m.verdicts), None)

    def accepted_suites(self) -> set[str]:
        """The names of the suites whose loss stood accepted at the last run."""
        return {name for memory in self._comments.memories for name in memory.accepted_suites}

    def apply_label(self, result: CheckResult, event: Event) -> CheckResult:
        """The label accepts the suites as they were when it was added."""
        if not _head_keys(result) and self._comments.id is None:
            return result
        if ACCEPT_LABEL not in self._labels(event):
            return result
        own = self._comments.own
        just_added = (event.label or "").lower() == ACCEPT_LABEL
        if just_added or (event.action == "opened" and own.accepted is None):
            self._accepted, self._accepted_by = _head_keys(result), event.sender
        else:
            # With no run for the label itself, it can only mean what the comment was showing.
            memories = self._comments.memories
            earlier = (m.shown if m.accepted is None else m.accepted for m in memories)
            self._accepted = tuple(dict.fromkeys(key for keys in earlier for key in keys))
            self._accepted_by = own.accepted_by
        result = accept(result, lambda suite: suite.head_key in (self._accepted or ()))
        if not any(suite.accepted for suite in result.suites):
            return result
        by = f" by {self._accepted_by}" if self._accepted_by else ""
        notice = (
            f"Accepted{by} with the label `{ACCEPT_LABEL}`. That lapses if the suite changes again."
        )
        return replace(result, notices=(notice, *result.notices))

    def post(
        self,
        result: CheckResult,
        head: str,
        run: int,
        max_calls: int | None,
        hide: Callable[[str], str],
    ) -> None:
        """Never starts a comment about nothing, or overwrites one about a newer commit."""
        if result.verdict is Verdict.SKIPPED and self._comments.id is None:
            return
        try:
            comments = self._read()
            if self._is_outdated(head, run, comments.own):
                self._warn("The pull request has a newer commit, so the comment was left alone.")
                return
            memory = self._remember(result, comments.own, max_calls)
            first_line = marker(self._identity, replace(memory, head=head, run=run))
            text = hide(check_markdown(result, COMMENT_BYTES - len(first_line) - 100))
            self._github.write_comment(self._number, comments.id, f"{first_line}\n\n{text}")
        except GitHubError as error:
            remedy = " Grant `pull-requests: write`; a fork's token never has it." * (
                error.status in (403, 404)
            )
            self._warn(f"The comment could not be written, so see the job summary. {error}{remedy}")

    def _remember(self, result: CheckResult, earlier: Memory, max_calls: int | None) -> Memory:
        if result.errors:  # Nothing was looked at, so nothing is forgotten.
            return earlier
        current = {
            verdict_key(suite.key, replace(suite, accepted=False).verdict, max_calls): suite
            for suite in result.suites
            if suite.head_key and Status.ERROR not in suite.statuses
        }
        superseded = {suite.key for suite in current.values()}
        older = {k: v for k, v in earlier.verdicts.items() if k.partition("/")[0] not in superseded}
        return Memory(
            verdicts=current | older,
            shown=_head_keys(result),
            accepted=self._accepted,
            accepted_by=self._accepted_by,
            accepted_suites=tuple(suite.name for suite in result.suites if suite.accepted),
        )

    def _read(self) -> _Comments:
        comments = _Comments()
        for comment in self._github.own_comments(self._number, PREFIX):
            if found := read_marker(comment.body):
                if found[0] == self._identity and comments.id is None:
                    comments.id, comments.own = comment.id, found[1]
                else:
                    comments.others.append(found[1])
        return comments

    def _labels(self, event: Event) -> frozenset[str]:
        """As they are now: a re-run's payload is as old as the first attempt."""
        try:
            return self._github.pull(self._number).labels
        except GitHubError:
            return event.pull_request.labels if event.pull_request else frozenset()

    def _is_outdated(self, head: str, run: int, memory: Memory) -> bool:
        try:
            return self._github.pull(self._number).head != head
        except GitHubError:
            return memory.run > run and memory.head != head


def _head_keys(result: CheckResult) -> tuple[str, ...]:
    return tuple(suite.head_key for suite in result.suites if suite.head_key)
