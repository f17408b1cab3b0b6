"""One case's graded samples, drawn as they are asked for."""

import asyncio
from collections.abc import Sequence

from gate.concurrency import gather_all
from gate.errors import MeasureError
from gate.flows.sampling.empty_replies import is_empty
from gate.flows.sampling.replies import RecordedReplies, ReplySource
from gate.grading.grade import grade
from gate.messages import Reply, Request, Sample
from gate.providers.calls.pool import RejectionHandler
from gate.providers.saved.reply_file import Key
from gate.suites.types import Case
from gate.verdict.stats.settings import SPARE_CACHED_REPLIES


class GradedSamples:
    """Samples numbered from `start`. Streams that differ only in grading share their replies.

    Samples for `confirming` come from one call each, and never from a cache. `other_side` is the
    request that they are compared with.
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
        other_side: Request | None = None,
    ) -> None:
        self.taken: list[Sample] = []
        self._source = source
        self._case = case
        self._key = scope, case.request.fingerprint
        self._start = start
        self._on_rejection = on_rejection
        self._confirming = confirming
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
                "Turn off the gateway's response cache for this key."
            )
        return fresh

    async def _grade(self, index: int, reply: Reply) -> Sample:
        asked: list[tuple[Key, int]] = []

        async def ask(request: Request, attempt: int) -> Reply:
            # The request holds the reply, so equal replies to one case share one judgement.
            key = "" if request.kind == "embedding" else self._key[0], request.fingerprint
            asked.append((key, attempt))
            return await self._source.grader_reply(key, request, attempt, index)

        try:
            return await grade(self._case, reply, ask)
        except MeasureError:
            if asked:
                last = asked[-1][0]
                self._source.discard_for_next_run(
                    last, (turn for key, turn in asked if key == last)
                )
            raise


class WholeRecording(GradedSamples):
    """Every reply that was recorded for the case, however many are asked for."""

    def __init__(self, source: RecordedReplies, scope: str, case: Case) -> None:
        super().__init__(source, scope, case)
        self._count = max(1, source.count(self._key))

    async def take(self, count: int) -> Sequence[Sample]:
        return await super().take(self._count)
