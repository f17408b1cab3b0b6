"""One case's graded samples, drawn as they are asked for."""

import asyncio
from collections.abc import Sequence

from gate.errors import MeasureError
from gate.exchange import Reply, Request, Sample
from gate.flows.supply import RecordedSupply, Supply
from gate.grading.grade import grade
from gate.grading.opinions import JUDGE_ATTEMPTS
from gate.providers.pool import Excuse
from gate.providers.recorded import Key
from gate.suites.types import Case
from gate.tasks import together


class SampleStream:
    """Samples numbered from `start`. Streams that differ only in grading share their replies."""

    def __init__(
        self, supply: Supply, scope: str, case: Case, start: int = 0, excuse: Excuse | None = None
    ) -> None:
        self.taken: list[Sample] = []
        self._supply = supply
        self._case = case
        self._key = scope, case.request.fingerprint
        self._start = start
        self._excuse = excuse
        self._lock = asyncio.Lock()
        self._failure: MeasureError | None = None

    async def take(self, count: int) -> Sequence[Sample]:
        async with self._lock:
            if count > len(self.taken):
                if self._failure:
                    raise self._failure
                try:
                    await self._draw(range(self._start + len(self.taken), self._start + count))
                except MeasureError as error:
                    self._failure = error
                    raise
        return self.taken[:count]

    async def _draw(self, indices: range) -> None:
        case = self._case
        self._supply.require((case.request.provider, *case.grading.helpers), self._key, indices)
        replies = await self._supply.get(self._key, case.request, indices, self._excuse)
        jobs = map(self._grade, indices, replies)
        self.taken += await together(jobs) if case.grading.helpers else [await job for job in jobs]

    async def _grade(self, index: int, reply: Reply) -> Sample:
        asked: list[tuple[Key, int]] = []

        async def ask(request: Request, attempt: int) -> Reply:
            if request.kind == "embedding":
                key, turn = ("", request.fingerprint), 0
            else:  # Equal replies are judged separately, or one odd judgement would count for all.
                key, turn = (self._key[0], request.fingerprint), index * JUDGE_ATTEMPTS + attempt
            asked.append((key, turn))
            return await self._supply.opinion(key, request, turn)

        try:
            return await grade(self._case, reply, ask)
        except MeasureError:
            if asked:
                last = asked[-1][0]
                self._supply.spoil(last, (turn for key, turn in asked if key == last))
            raise


class WholeRecording(SampleStream):
    """Every reply that was recorded for the case, however many are asked for."""

    def __init__(self, supply: RecordedSupply, scope: str, case: Case) -> None:
        super().__init__(supply, scope, case)
        self._count = max(1, supply.count(self._key))

    async def take(self, count: int) -> Sequence[Sample]:
        return await super().take(self._count)
