"""One case's graded samples, drawn as they are asked for."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from gate.concurrency import gather_all
from gate.errors import MeasureError
from gate.flows.sampling.empty_replies import is_empty
from gate.flows.sampling.judgements import Judgements
from gate.flows.sampling.replies import RecordedReplies, ReplySource
from gate.grading.grade import grade
from gate.messages import Reply, Request, Sample
from gate.providers.calls.pool import RejectionHandler
from gate.suites.judging import screen_shares_judgements
from gate.suites.types import Case
from gate.verdict.stats.settings import SPARE_CACHED_REPLIES


class GradedSamples:
    """Samples numbered from `start`. Streams that differ only in grading share their replies.

    Samples for `confirming` come from one call each, and never from a cache. `other_side` is the
    request that they are compared with. Each sample has a judgement of its own, except that
    equal replies may share one in a check's `screening`.
    """

    def __init__(
        self,
        source: ReplySource,
        scope: str,
        case: Case,
        start: int = 0,
        on_rejection: RejectionHandler | None = None,
        *,
        confirming: bool = False,
        screening: bool = False,
        other_side: Request | None = None,
    ) -> None:
        self.taken: list[Sample] = []
        self._source = source
        self._case = case
        self._key = scope, case.request.fingerprint
        self._start = start
        self._on_rejection = on_rejection
        self._confirming = confirming
        self._screening = screening
        self._shares_judgements = screening and screen_shares_judgements(case)
        self._other_side = other_side
        self._cached = 0
        self._lock = asyncio.Lock()
        self._failure: MeasureError | None = None

    async def take(self, count: int) -> Sequence[Sample]:
        async with self._lock:
            while count > len(self.taken):
                if self._failure:
                    raise self._failure
                try:
                    first = self._start + self._cached
                    await self._draw(range(first + len(self.taken), first + count))
                except MeasureError as error:
                    self._failure = error
                    raise
        return self.taken[:count]

    async def _draw(self, indices: range) -> None:
        case = self._case
        self._source.require(
            (case.request.provider, *case.grading.grader_providers), self._key, indices
        )
        replies = await self._source.get(
            self._key, case.request, indices, self._on_rejection, separate=self._confirming
        )
        drawn = dict(zip(indices, replies, strict=True))
        if case.side_by_side_only:  # No trial has shown that a rejection will last.
            rejected = (index for index, reply in drawn.items() if reply.finish == "rejected")
            self._source.discard_for_next_run(self._key, rejected)
        jobs = (self._grade(*pair) for pair in self._without_cached(drawn).items())
        samples = (
            await gather_all(jobs) if case.grading.grader_providers else [await job for job in jobs]
        )
        if any(is_empty(s.reply) and not (s.needs_no_text and s.right) for s in samples):
            await self._source.rule_out_outage(case.request, self._other_side)
        self.taken += samples

    def _without_cached(self, replies: dict[int, Reply]) -> dict[int, Reply]:
        if not self._confirming:
            return replies
        fresh = {index: reply for index, reply in replies.items() if not reply.cached}
        self._source.discard_for_next_run(self._key, replies.keys() - fresh.keys())
        self._cached += len(replies) - len(fresh)
        if self._cached >= len(self.taken) + len(fresh) + SPARE_CACHED_REPLIES:
            raise MeasureError(
                "The replies look like cached repeats, so they cannot confirm or clear a loss. "
                "Turn off the gateway's response cache for this key, or the application's."
            )
        return fresh

    async def _grade(self, index: int, reply: Reply) -> Sample:
        # Both sides may give the same reply, and each confirming sample needs its own judgement.
        scope = "/".join(self._key) if self._confirming else self._key[0]
        judge = Judgements(
            self._source,
            scope,
            0 if self._shares_judgements else index,
            fresh_from=0 if self._confirming else 1 if self._screening else None,
        )
        sample = await judge.judged(grade(self._case, reply, judge.ask))
        repeated = judge.gave_cached and not self._screening
        return replace(sample, reply=replace(reply, cached=True)) if repeated else sample


class WholeRecording(GradedSamples):
    """Every reply that was recorded for the case, however many are asked for."""

    def __init__(self, source: RecordedReplies, scope: str, case: Case) -> None:
        super().__init__(source, scope, case)
        self._count = max(1, source.count(self._key))

    async def take(self, count: int) -> Sequence[Sample]:
        return await super().take(self._count)
