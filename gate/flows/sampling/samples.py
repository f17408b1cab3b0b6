"""One case's graded samples, drawn as they are asked for."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from gate.concurrency import gather_all
from gate.errors import MeasureError
from gate.flows.sampling.empty_replies import is_empty
from gate.flows.sampling.judgements import Judgements
from gate.flows.sampling.replies import LiveReplies, RecordedReplies, ReplySource
from gate.grading.conversation import grade_case
from gate.messages import CHECK, Reply, Request, Sample
from gate.providers.calls.pool import RejectionHandler
from gate.suites.judging import screen_shares_judgements
from gate.suites.types import Case
from gate.verdict.stats.settings import SPARE_CACHED_REPLIES


@dataclass(eq=False)
class GradedSamples:
    """Samples numbered from `start`. Streams that differ only in grading share their replies.

    Samples for `confirming` come from one call each, and never from a cache. `other_side` is the
    request that they are compared with. Each sample has a judgement of its own, except that
    equal replies may share one in a check's `screening`.
    """

    source: ReplySource
    scope: str
    case: Case
    start: int = 0
    on_rejection: RejectionHandler | None = None
    _: KW_ONLY
    confirming: bool = False
    screening: bool = False
    other_side: Request | None = None
    live: LiveReplies | None = None
    """Where `source` is a recording: this runs the checks in code, which are never recorded."""

    def __post_init__(self) -> None:
        self.taken: list[Sample] = []
        self._key = self.scope, self.case.request.fingerprint
        self._shares_judgements = self.screening and screen_shares_judgements(self.case)
        self._cached = 0
        self._lock = asyncio.Lock()
        self._failure: MeasureError | None = None

    async def take(self, count: int) -> Sequence[Sample]:
        async with self._lock:
            while count > len(self.taken):
                if self._failure:
                    raise self._failure
                try:
                    first = self.start + self._cached
                    await self._draw(range(first + len(self.taken), first + count))
                except MeasureError as error:
                    self._failure = error
                    raise
        return self.taken[:count]

    async def _draw(self, indices: range) -> None:
        case = self.case
        graders = [*case.grading.grader_providers, *[CHECK] * case.grading.runs_code]
        self.source.require((case.request.provider, *graders), self._key, indices)
        replies = await self.source.get(
            self._key, case.request, indices, self.on_rejection, separate=self.confirming
        )
        drawn = dict(zip(indices, replies, strict=True))
        if case.side_by_side_only:  # No trial has shown that a rejection will last.
            rejected = (index for index, reply in drawn.items() if reply.finish == "rejected")
            self.source.discard_for_next_run(self._key, rejected)
        jobs = (self._grade(*pair) for pair in self._without_cached(drawn).items())
        samples = await gather_all(jobs) if graders else [await job for job in jobs]
        if any(is_empty(s.reply) and not (s.needs_no_text and s.right) for s in samples):
            await self.source.rule_out_outage(case.request, self.other_side)
        self.taken += samples

    def _without_cached(self, replies: dict[int, Reply]) -> dict[int, Reply]:
        if not self.confirming:
            return replies
        fresh = {index: reply for index, reply in replies.items() if not reply.cached}
        self.source.discard_for_next_run(self._key, replies.keys() - fresh.keys())
        self._cached += len(replies) - len(fresh)
        if self._cached >= len(self.taken) + len(fresh) + SPARE_CACHED_REPLIES:
            raise MeasureError(
                "The replies look like cached repeats, so they cannot confirm or clear a loss. "
                "Turn off the gateway's response cache for this key, or the application's."
            )
        return fresh

    async def _grade(self, index: int, reply: Reply) -> Sample:
        # Both sides may give the same reply, and each confirming sample needs its own judgement.
        scope = "/".join(self._key) if self.confirming else self.scope
        judge = Judgements(
            self.source,
            scope,
            0 if self._shares_judgements else index,
            fresh_from=0 if self.confirming else 1 if self.screening else None,
        )
        code = Judgements(self.live, scope, index) if self.live else judge

        def ask(request: Request, turn: int) -> Awaitable[Reply]:
            return (code if request.provider == CHECK else judge).ask(request, turn)

        sample = await judge.judged(grade_case(self.case, reply, ask))
        repeated = judge.gave_cached and not self.screening
        return replace(sample, reply=replace(reply, cached=True)) if repeated else sample


class WholeRecording(GradedSamples):
    """Every reply that was recorded for the case, however many are asked for."""

    def __init__(self, source: RecordedReplies, scope: str, case: Case, live: LiveReplies) -> None:
        super().__init__(source, scope, case, live=live)
        self._count = max(1, source.count(self._key))

    async def take(self, count: int) -> Sequence[Sample]:
        return await super().take(self._count)
