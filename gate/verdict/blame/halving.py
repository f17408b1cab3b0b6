"""Finding, by halving, the fewest parts that must be undone for some cases to recover."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from gate.verdict.blame.cases import MovedCase
from gate.verdict.blame.trials import Crashed, Edits, Trials
from gate.verdict.stats.settings import BLAME_MOST_CULPRITS

_MOST_TANGLED = 6
"""Among so few parts that load only with others, every group is tried."""


@dataclass(frozen=True)
class Part:
    """A hunk, a line or a sentence."""

    edits: Edits
    smaller: tuple["Part", ...] = ()


def edits_of(parts: Iterable[Part]) -> Edits:
    return frozenset(edit for part in parts for edit in part.edits)


def joined(parts: Sequence[Part]) -> Part:
    """Parts that load only together. Their own lines may still load apart."""
    return Part(edits_of(parts), tuple(p for part in parts for p in part.smaller or [part]))


def without(parts: Iterable[Part], edits: Edits) -> list[Part]:
    return [
        Part(part.edits - edits, tuple(without(part.smaller, edits)))
        for part in parts
        if part.edits - edits
    ]


class Halving:
    """Its answer is a guess until fresh samples confirm it."""

    def __init__(self, trials: Trials, cases: Sequence[MovedCase], undone: Edits) -> None:
        """The cases are still broken with `undone` undone."""
        self.cases = cases
        """Those that have agreed at every step. The others may have another cause."""
        self._trials = trials
        self._requests = trials.requests
        self._known = {self._requests(undone): False}

    async def fewest(self, parts: Sequence[Part], undone: Edits) -> list[Part]:
        """Undoing all the parts is taken to be enough. Empty if it takes too many of them."""
        found: list[Part] = []
        rest = list(parts)
        while rest and len(found) < BLAME_MOST_CULPRITS:
            so_far = undone | edits_of(found)
            rest, needed = await self._last_needed(rest, so_far)
            if found and self._requests(so_far) is None:  # One does not load without the other.
                needed = joined([needed, found.pop()])
            found.append(needed)
            if await self._recovers(undone | edits_of(found)):
                return found
        return []

    async def narrow(self, found: Sequence[Part], undone: Edits) -> list[Part]:
        """Replace each part by the fewest of its own lines or sentences that do as well."""
        waiting, done = list(found), list[Part]()
        while waiting:
            part = waiting.pop()
            smaller = await self.fewest(part.smaller, undone | edits_of([*waiting, *done]))
            fits = len(waiting) + len(done) + len(smaller) <= BLAME_MOST_CULPRITS
            if smaller and edits_of(smaller) != edits_of(part.smaller) and fits:
                waiting += smaller
            else:
                done.append(part)
        return done

    async def _last_needed(self, parts: list[Part], undone: Edits) -> tuple[list[Part], Part]:
        """Undo the parts from the first on. Return the one that brings the recovery, and the
        parts before it."""
        low, high = 0, len(parts)

        def loads(chosen: Iterable[Part]) -> bool:
            return self._requests(undone | edits_of(chosen)) is not None

        while high - low > 1:
            cuts = sorted(range(low + 1, high), key=lambda cut: abs(2 * cut - low - high))
            cut = next((cut for cut in cuts if loads(parts[:cut])), None)
            if cut is None:  # Such as between `{% if %}` and `{% endif %}`. Move those two last.
                stuck = parts[low:high]
                sizes = range(len(stuck) - 1, 1, -1) if len(stuck) <= _MOST_TANGLED else ()
                groups = (list(group) for size in sizes for group in combinations(stuck, size))
                free = [part for part in stuck if loads([*parts[:low], part])]
                free = free or next((g for g in groups if loads([*parts[:low], *g])), [])
                if not free:
                    return parts[:low], joined(stuck)
                parts[low:high] = free + [part for part in stuck if part not in free]
            elif await self._recovers(undone | edits_of(parts[:cut])):
                high = cut
            elif loads(parts[:cut]):  # Or else it has just crashed.
                low = cut
        return parts[:low], parts[low]

    async def _recovers(self, undone: Edits) -> bool:
        requests = self._requests(undone)
        if requests is None:
            return False
        if requests not in self._known:
            try:
                votes = await self._trials.vote(undone, self.cases)
            except Crashed:
                return False
            recovers = 2 * sum(votes.values()) >= len(votes)
            self.cases = [case for case in self.cases if votes[case] == recovers]
            self._known[requests] = recovers
        return self._known[requests]
