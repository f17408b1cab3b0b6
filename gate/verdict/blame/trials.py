"""Sequential tests of a variant: head with some edits undone. No sample is used twice."""

from collections.abc import Hashable, Sequence
from itertools import cycle, islice
from typing import Protocol

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError
from gate.messages import Sample
from gate.suites.types import Case
from gate.verdict.blame.cases import MovedCase
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import paired_evidence

Edits = frozenset[str]
"""The keys of some of the smallest differences between base and head."""


class Crashed(MeasureError):
    """A variant of an application gives no reply, which says nothing for or against its parts."""


class Variants(Protocol):
    def requests(self, undone: Edits) -> Hashable | None:
        """Equal for variants that send the same requests. None for one that does not load."""

    async def draw(self, undone: Edits, case: Case, count: int) -> Sequence[Sample]:
        """Samples that no earlier draw returned. Raises Crashed."""


class Trials:
    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self.samples = 0
        self.crashed: set[Edits] = set()

    def requests(self, undone: Edits) -> Hashable | None:
        """A variant counts as one that does not load, from the time that it crashes."""
        return None if undone in self.crashed else self._variants.requests(undone)

    async def measure_rates(self, cases: Sequence[MovedCase], everything: Edits) -> None:
        """Add samples where the check took too few to tell a broken case from an unlucky one."""

        async def topped_up(
            case: MovedCase, undone: Edits, counts: tuple[int, int]
        ) -> tuple[int, int]:
            wanted = settings.BLAME_RATE_SAMPLES if counts[1] else settings.BLAME_UNKNOWN_SAMPLES
            if case.case.request.temperature == 0:
                wanted = 1
            good = await self._draw(undone, case, max(0, wanted - counts[1]))
            return counts[0] + sum(good), counts[1] + len(good)

        async def measure(case: MovedCase) -> None:
            case.better = await topped_up(case, everything, case.better)
            case.worse = await topped_up(case, frozenset(), case.worse)

        await gather_all(map(measure, cases))

    async def vote(self, undone: Edits, cases: Sequence[MovedCase]) -> dict[MovedCase, bool]:
        """Whether each case recovers. Cases that agree pool their evidence."""
        odds, bound = dict.fromkeys(cases, 0.0), settings.BLAME_STEP_LOG_ODDS
        for _ in range(settings.BLAME_MOST_LOOKS):
            agreed = len({value > 0 for value in odds.values()}) == 1
            unsure = [case for case in cases if abs(odds[case]) < bound]
            if not unsure or (agreed and abs(sum(odds.values())) >= bound):
                break
            each = 2 if len(unsure) == 1 else 1
            drawn = await gather_all(self._draw(undone, case, each) for case in unsure)
            for case, good in zip(unsure, drawn, strict=True):
                odds[case] += sum(map(case.weight, good))
        return {case: value > 0 for case, value in odds.items()}

    async def recovers(self, undone: Edits, cases: Sequence[MovedCase]) -> bool:
        """Whether most of the cases do."""
        return 2 * sum((await self.vote(undone, cases)).values()) > len(cases)

    async def good_cases(
        self, undone: Edits, cases: Sequence[MovedCase], bounds: tuple[float, float]
    ) -> list[MovedCase]:
        """The cases that are at their better rate, each judged alone. A crash is not that rate."""

        async def is_good(case: MovedCase) -> bool:
            odds = 0.0
            for _ in range(settings.BLAME_MOST_LOOKS):
                try:
                    odds += sum(map(case.weight, await self._draw(undone, case, 1)))
                except Crashed:
                    return False
                if not bounds[0] < odds < bounds[1]:
                    break
            return odds > 0

        found = await gather_all(map(is_good, cases))
        self.crashed.discard(undone)  # It ran on the cases that it was chosen for.
        return [case for case, good in zip(cases, found, strict=True) if good]

    async def is_better(self, undone: Edits, other: Edits, cases: Sequence[MovedCase]) -> bool:
        """Whether the first variant really beats the other, by much of what the cases lost."""
        least = settings.BLAME_LEAST_EFFECT * sum(case.gap for case in cases) / len(cases)
        turns, wins, losses = cycle(cases), 0, 0
        step = settings.BLAME_PAIRS_A_LOOK
        for pairs in range(step, settings.BLAME_MOST_PAIRS + 1, step):
            chosen = list(islice(turns, step))
            drawn = await gather_all(
                self._draw(variant, case, chosen.count(case))
                for case in dict.fromkeys(chosen)
                for variant in (undone, other)
            )
            for ours, theirs in zip(drawn[::2], drawn[1::2], strict=True):
                wins += sum(a > b for a, b in zip(ours, theirs, strict=True))
                losses += sum(a < b for a, b in zip(ours, theirs, strict=True))
            large = wins - losses >= least * pairs
            if large and paired_evidence(wins, losses) >= 1 / settings.BLAME_ALARMS:
                return True
            if not large and least * pairs >= settings.BLAME_GIVE_UP_WINS:
                break
        return False

    async def _draw(self, undone: Edits, case: MovedCase, count: int) -> list[bool]:
        if self.samples + count > settings.BLAME_MOST_SAMPLES:
            raise BudgetSpent(f"It reached its limit of {settings.BLAME_MOST_SAMPLES:,} samples.")
        if not count:
            return []
        self.samples += count
        try:
            return [case.is_good(s) for s in await self._variants.draw(undone, case.case, count)]
        except Crashed:
            self.crashed.add(undone)
            raise
