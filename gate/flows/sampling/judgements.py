"""The calls that grade one sample, each under a number that a resumed or merged run finds again."""

from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar

from gate.errors import MeasureError
from gate.flows.sampling.replies import ReplySource
from gate.grading.checks.with_model import JUDGE_ATTEMPTS
from gate.grading.preference import prefer
from gate.messages import Preference, Reply, Request, Sample
from gate.providers.saved.reply_file import Key
from gate.suites.types import Case

T = TypeVar("T")

_TRIES = 6
"""For a judgement that is not cached. A cache with 3 hits in 10 defeats them 1 time in 1,400."""
_APART = 10**9
"""Further calls about a sample are numbered in steps of this, beyond every sample's first."""


class Judgements:
    """The request holds the reply, so equal replies with one `scope` and `sample` share its calls.

    From its judgement number `fresh_from` on, a reply that looks cached is not used.
    """

    def __init__(
        self, source: ReplySource, scope: str, sample: int = 0, fresh_from: int | None = None
    ) -> None:
        self.gave_cached = False
        self._source, self._scope = source, scope
        self._sample, self._fresh_from = sample, fresh_from
        self._last: list[tuple[Key, int]] = []

    async def ask(self, request: Request, turn: int) -> Reply:
        judgement, attempt = divmod(turn, JUDGE_ATTEMPTS)
        if not attempt:
            self._last = []
        if request.kind == "embedding":  # The same text always has the same one.
            return await self._call(("", request.fingerprint), request, 0)
        key, first = (self._scope, request.fingerprint), self._sample * JUDGE_ATTEMPTS + attempt
        for step in range(judgement * _TRIES, (judgement + 1) * _TRIES):
            index = first + step * _APART
            reply = await self._call(key, request, index, first, attempt)
            if not reply.cached or self._fresh_from is None or judgement < self._fresh_from:
                self.gave_cached |= reply.cached
                return reply
            self._source.discard_for_next_run(key, [index])
        raise MeasureError(
            f"The replies of the judge {request.model} look like cached repeats, so they cannot "
            "confirm or clear a loss. Turn off the gateway's response cache for this key."
        )

    async def prefer(self, judge: Mapping[str, Any], case: Case, *replies: Sample) -> Preference:
        first, second = replies
        return await self.judged(prefer(judge, case, first, second, self.ask))

    async def judged(self, job: Awaitable[T]) -> T:
        """If the job fails, its last call was of no use, so a later command should ask again."""
        try:
            return await job
        except MeasureError:
            for key, index in self._last:
                self._source.discard_for_next_run(key, [index])
            raise

    async def _call(self, key: Key, request: Request, index: int, *older: int) -> Reply:
        self._last.append((key, index))
        return await self._source.grader_reply(key, request, index, *older)
