"""Simulated cases with known answer rates, for forecasting calls and measuring error rates."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gate.messages import Preference, Sample
from gate.suites.types import Case
from gate.verdict.plan import Comparison
from gate.verdict.sampling import SampleStream, Stage

Chances = Mapping[Sample, float]


class SimulatedSource:
    call_limit, calls_made = None, 0

    def __init__(self, chances: Callable[[Comparison, Case], Chances], rng: random.Random) -> None:
        self._chances = chances
        self._rng = rng
        self.judgements = 0
        self._streams: dict[tuple[str, str, Stage], _Stream] = {}

    def stream(self, comparison: Comparison, case: Case, stage: Stage) -> SampleStream:
        key = comparison.sample_group, case.request.fingerprint, stage
        if key not in self._streams:
            self._streams[key] = _Stream(case, self._chances(comparison, case), self._rng)
        return self._streams[key]

    async def prefer(
        self, comparison: Comparison, judge: Mapping[str, Any], pair: int, *replies: Sample
    ) -> Preference:
        """It never takes a wrong reply over another. Otherwise it goes by the alphabet."""
        self.judgements += 1
        first, second = ((sample.right is not False, sample.answer) for sample in replies)
        return Preference((first > second) - (first < second))

    @property
    def samples(self) -> int:
        return sum(len(stream.taken) for stream in self._streams.values())

    def drawn(self) -> list[tuple[Case, Stage, int]]:
        """Each time that more samples were asked for, and how many."""
        return [
            (stream.case, stage, count)
            for (_, _, stage), stream in self._streams.items()
            for count in stream.draws
        ]


class _Stream:
    def __init__(self, case: Case, chances: Chances, rng: random.Random) -> None:
        self.case = case
        self.taken: list[Sample] = []
        self.draws: list[int] = []
        self._chances = chances
        self._rng = rng

    async def take(self, count: int) -> Sequence[Sample]:
        if count > len(self.taken):
            samples, weights = list(self._chances), list(self._chances.values())
            self.draws.append(count - len(self.taken))
            self.taken += self._rng.choices(samples, weights, k=self.draws[-1])
        return self.taken[:count]
