"""The whole search: guess by halving, confirm on fresh samples, and measure the repair."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from gate.errors import GateError
from gate.verdict.blame.cases import MovedCase, clearest_first
from gate.verdict.blame.halving import Halving, Part, edits_of, without
from gate.verdict.blame.trials import Crashed, Edits, Trials, Variants
from gate.verdict.results.blame import Answer, Blame, Share
from gate.verdict.results.check import Cause
from gate.verdict.stats import settings

_IN_A_COPY = "in a temporary copy, which has no git-ignored files"


async def find_cause(
    parts: Sequence[Part], broken: list[MovedCase], fixed: list[MovedCase], variants: Variants
) -> Blame:
    """A call that fails makes the answer UNFINISHED; it is never raised."""
    trials = Trials(variants)
    try:
        blame = await _Search(parts, trials).run(broken, fixed)
    except GateError as error:
        blame = Blame(Answer.UNFINISHED, problem=str(error))
    return replace(blame, samples=trials.samples)


def only_cause(part: Part, broken: list[MovedCase], fixed: list[MovedCase]) -> Blame | None:
    """Undoing the part gives the control, so the check has already measured that repair.

    None where the control did not run, or did little better.
    """
    better = [
        case
        for case in broken
        if case.gap >= settings.BLAME_LEAST_GAP or case.result.cause is Cause.ACCURACY
    ]
    has_run = any(case.pair or case.result.control for case in better)
    if not has_run or len(better) < settings.BLAME_LEAST_RECOVERED * len(broken):
        return None
    recovered, kept = Share(len(better), len(broken), len(broken)), Share(0, len(fixed), len(fixed))
    return Blame(Answer.ONE, recovered, kept, culprits=(tuple(sorted(part.edits)),))


class _Search:
    def __init__(self, parts: Sequence[Part], trials: Trials) -> None:
        self._parts = parts
        self._everything = edits_of(parts)
        self._trials = trials

    async def run(self, broken: list[MovedCase], fixed: list[MovedCase]) -> Blame:
        tried = _spread([case for case in broken if case.blocks] or broken)
        try:
            clear = await self._clearest(tried)
            doubt = clear and clear[0].case.request.app and await self._doubt_of_copies(clear)
        except Crashed as crash:
            side = "Head" if frozenset() in self._trials.crashed else "Head with the edit undone"
            doubt = f"{side} fails {_IN_A_COPY}. {crash}"
        if doubt:
            return Blame(Answer.NOT_SEARCHED, problem=doubt)
        if not clear:
            return Blame(Answer.UNFINISHED, problem="No case fails often enough to search on.")
        culprits, recovered = await self._culprits(tried, clear)
        if len(recovered) < settings.BLAME_LEAST_RECOVERED * len(tried):
            crashes = "Some of its parts crash without others." if self._trials.crashed else ""
            return Blame(Answer.NO_SINGLE_PART, problem=crashes)
        undone, fixes = edits_of(culprits), _spread(fixed)
        others = _spread([c for c in broken if not c.blocks]) if tried[0].blocks else []
        also = await self._trials.good_cases(undone, others, settings.BLAME_KEPT_LOG_ODDS)
        kept = await self._trials.good_cases(undone, fixes, settings.BLAME_KEPT_LOG_ODDS)
        answer = Answer.EACH
        if len(culprits) == 1:
            with contextlib.suppress(Crashed):
                culprits += await self._partners(undone, await self._clearest(recovered))
            answer = Answer.ONE if len(culprits) == 1 else Answer.TOGETHER
        return Blame(
            answer,
            recovered=Share(len(recovered) + len(also), len(tried) + len(others), len(broken)),
            fixes_kept=Share(len(kept), len(fixes), len(fixed)),
            culprits=tuple(tuple(sorted(part.edits)) for part in culprits),
        )

    async def _doubt_of_copies(self, cases: list[MovedCase]) -> str | None:
        """A copy of an application may lack what it needs, or reach head's code in spite of us."""
        if await self._trials.recovers(frozenset(), cases):
            return f"The loss does not show {_IN_A_COPY}. The cause may be in one of those."
        if not any((await self._trials.vote(self._everything, cases)).values()):
            return f"Undoing the edit to the watched files does not win the loss back {_IN_A_COPY}."
        return None

    async def _culprits(
        self, broken: list[MovedCase], clear: list[MovedCase]
    ) -> tuple[list[Part], list[MovedCase]]:
        """Search again on the cases that stay broken, while they are enough to matter."""

        def matter(cases: list[MovedCase]) -> bool:
            many = len(cases) >= max(2, settings.BLAME_WORTH_NAMING * len(broken))
            return many or any(case.result.status.blocks for case in cases)

        culprits: list[Part] = []
        recovered: list[MovedCase] = []
        while clear and (found := await self._confirmed(clear, edits_of(culprits))):
            more = [*culprits, *found]
            if len(more) > settings.BLAME_MOST_CULPRITS:
                break
            bounds = settings.BLAME_RECOVERED_LOG_ODDS
            good = await self._trials.good_cases(edits_of(more), broken, bounds)
            if not matter([case for case in good if case not in recovered]):
                break
            culprits, recovered = more, good
            rest = [case for case in broken if case not in good]
            clear = await self._clearest(rest) if matter(rest) else []
        return culprits, recovered

    async def _clearest(self, cases: list[MovedCase]) -> list[MovedCase]:
        candidates = cases[: 2 * settings.BLAME_CASES]
        await self._trials.measure_rates(candidates, self._everything)
        clear = [case for case in candidates if case.gap >= settings.BLAME_LEAST_GAP]
        return clearest_first(clear)[: settings.BLAME_CASES]

    async def _confirmed(self, cases: list[MovedCase], undone: Edits) -> list[Part]:
        """Parts that each prove to be needed. A second attempt settles for whole hunks."""
        for narrow in (True, False):
            halving = Halving(self._trials, cases, undone)
            found = await halving.fewest(without(self._parts, undone), undone)
            if narrow:
                found = await halving.narrow(found, undone)
            repair = undone | edits_of(found)
            for part in found:
                if not await self._is_needed(part, repair, halving.cases):
                    break
            else:
                if found:
                    return found
        return []

    async def _is_needed(self, part: Part, repair: Edits, cases: Sequence[MovedCase]) -> bool:
        other = repair - part.edits
        loads = self._trials.requests(other) is not None
        with contextlib.suppress(Crashed):
            return loads and await self._trials.is_better(repair, other, cases)
        return False

    async def _partners(self, culprit: Edits, cases: list[MovedCase]) -> list[Part]:
        """If the culprit does no harm on its own, the parts that it needs in order to do harm."""
        partners: list[Part] = []
        while cases and len(partners) < settings.BLAME_MOST_CULPRITS - 1:
            kept = culprit | edits_of(partners)
            alone = self._everything - kept
            requests = self._trials.requests
            if requests(alone) in (None, requests(self._everything)):
                break  # Such as a line in a new file, without the line that names the file.
            if not await self._trials.recovers(alone, cases):
                break
            halving = Halving(self._trials, cases, frozenset())
            found = await halving.fewest(without(self._parts, kept), frozenset())
            found = await halving.narrow(found, frozenset())
            if len(found) != 1 or not await self._is_needed(found[0], found[0].edits, cases):
                break
            partners += found
        return partners


def _spread(cases: list[MovedCase]) -> list[MovedCase]:
    """An even share of a long list, so that the count stands for all of it."""
    most = min(len(cases), settings.BLAME_MOST_COUNTED)
    return [cases[index * len(cases) // most] for index in range(most)]
