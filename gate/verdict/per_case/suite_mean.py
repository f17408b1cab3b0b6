"""Whether a suite's mean accuracy fell, though no one case fell far enough to block."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError
from gate.verdict.budget import Alpha
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.rule import fell
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.confirm import Outcome, right_pairs
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import GroupDrifted, MeanFell, MeanNotSettled
from gate.verdict.sampling import BaseCannotRun
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import fisher_p, paired_evidence
from gate.verdict.stats.rates import accuracy_counts
from gate.verdict.tally import Sides, Tally

Figures = Mapping[CaseTest, Sides]


@dataclass(frozen=True)
class MeanTest:
    tests: Sequence[CaseTest]
    tolerance: float
    room: float
    """How much the cases may lose in all, in the figures of a check that passes."""
    alpha: Alpha
    blocks_as: Status

    async def run(self) -> tuple[list[SuiteFinding], Figures]:
        """What it finds, and the samples that show it."""
        figures: Figures = {}
        suspect = None
        try:
            suspect, rounds = await self._screen()
            for steady, varying in () if suspect else ((1, 1), *settings.SETTLING_ROUNDS):
                wanted = {t: max(rounds, varying if _varies(t) else steady) for t in self.tests}
                fresh = {test: sides for test in self.tests if (sides := test.fresh_sides)}
                unsure = {test: size for test, size in wanted.items() if test not in fresh}
                if self._fits(figures := {**await self._rounds(unsure), **fresh}):
                    break
            if not suspect and (self._fits(figures) or not self._have_controls):
                return [], figures
            outcome, figures = await self._confirm(suspect)
        except MeasureError as error:
            if suspect is False:  # Only the figures were in doubt, and they will say so.
                return [], figures
            status = Status.INCONCLUSIVE if isinstance(error, BudgetSpent) else Status.ERROR
            return [SuiteFinding(status, Cause.MEAN, MeanNotSettled(str(error)))], {}
        found = _drift(figures, self.tolerance)
        if outcome is not Outcome.CLEARED:
            confirmed, hidden = outcome is Outcome.CONFIRMED, self.blocks_as is Status.WEAKENED
            fact = MeanFell(_mean(figures).change, len(figures), self.tolerance, confirmed, hidden)
            status = self.blocks_as if confirmed else Status.INCONCLUSIVE
            found.insert(0, SuiteFinding(status, Cause.MEAN, fact))
        return found, figures

    @property
    def _have_controls(self) -> bool:
        return all(test.comparison.control and not test.sides.base_failure for test in self.tests)

    def _fits(self, figures: Figures) -> bool:
        return sum(_mean(figures).drops) <= self.room + settings.EPSILON

    def _exceeds(self, mean: Estimate, share: float = 1) -> bool:
        """One bad case must not fail the suite twice."""
        return mean.without_worst > self.tolerance * share + settings.EPSILON

    async def _screen(self) -> tuple[bool, int]:
        """Whether it is a suspect, and after how many rounds.

        It reads whole rounds of samples, since the screen's own stopping points are biased.
        """
        for rounds in range(1, settings.MEAN_SCREEN_ROUNDS + 1):
            mean = _mean(await self._rounds(dict.fromkeys(self.tests, rounds)))
            small = mean.drop < self.tolerance * settings.MEAN_CLEARED_SHARE
            if mean.z < settings.MEAN_CLEARED_Z or small or mean.without_worst <= 0:
                return False, rounds
            if mean.z > settings.MEAN_SUSPECT_Z and self._exceeds(mean):
                return True, rounds
        large = self._exceeds(mean, settings.MEAN_LAST_ROUND_SHARE)
        return large and mean.z > settings.MEAN_LAST_ROUND_Z, rounds

    async def _rounds(self, wanted: Mapping[CaseTest, int]) -> Figures:
        found = await gather_all(test.in_rounds(rounds) for test, rounds in wanted.items())
        return {test: sides for test, sides in zip(wanted, found, strict=True) if sides}

    async def _confirm(self, suspect: bool) -> tuple[Outcome, Figures]:
        if self._have_controls:
            with contextlib.suppress(BaseCannotRun):
                return await self._confirm_with_control(suspect)
        return await self._confirm_against_stored()

    async def _confirm_with_control(self, suspect: bool) -> tuple[Outcome, Figures]:
        """Every look is at whole rounds, one pair from each case, which keeps the test valid."""
        tests, design_drop = self.tests, self.tolerance + max(self.tolerance, 0.02)
        step = max(2, ceil(settings.MEAN_PAIRS_A_LOOK / max(len(tests), settings.PAIRS_A_LOOK)))
        most = min(160, max(12, settings.MEAN_MOST_PAIRS // len(tests)))
        for look, size in enumerate(settings.looks(step, most), 1):
            sides = await gather_all(
                t.sides.pairs(t.comparison.control, size) for t in tests if t.comparison.control
            )
            figures = {
                t: (Tally.of(b), Tally.of(h)) for t, (h, b) in zip(tests, sides, strict=True)
            }
            if self._exceeds(mean := _mean(figures)):
                pairs = [right_pairs(head, control) for head, control in sides]
                losses, gains = map(sum, zip(*pairs, strict=True))
                weakest = min(paired_evidence(losses - a, gains - b) for a, b in set(pairs))
                if weakest >= 1 / self.alpha.with_control:
                    return Outcome.CONFIRMED, figures
                continue
            clear = not suspect or mean.without_worst + settings.CLEAR_Z * mean.error < design_drop
            if clear and (self._fits(figures) or look >= settings.SETTLING_LOOKS):
                break
        return Outcome.UNDECIDED if self._exceeds(mean) else Outcome.CLEARED, figures

    async def _confirm_against_stored(self) -> tuple[Outcome, Figures]:
        """As many fresh samples as each case has stored, in one pooled exact test."""
        stored = {test: tally for test in self.tests if (tally := test.stored)}
        if len(stored) < 2:
            raise BaseCannotRun(next(filter(None, (t.sides.base_failure for t in self.tests)), ""))
        fresh = await gather_all(t.sides.fresh.take(tally.samples) for t, tally in stored.items())
        figures = {t: (stored[t], Tally.of(found)) for t, found in zip(stored, fresh, strict=True)}
        if not self._exceeds(mean := _mean(figures)):
            return Outcome.CLEARED, figures
        for test in stored:
            test.sides.require_same_reading()
        others = list(figures.values())
        del others[mean.drops.index(max(mean.drops))]
        before, after = (sum(sides[side].right or 0 for sides in others) for side in (0, 1))
        total = sum(sides[0].samples for sides in others)
        real = fisher_p(before, total, after, total) <= self.alpha.without_control
        return Outcome.CONFIRMED if real else Outcome.UNDECIDED, figures


def unedited_drift(figures: Figures, tolerance: float) -> list[SuiteFinding]:
    """Nothing was edited, so any real move of the mean, up or down, is the provider's."""
    mean = _mean(figures)
    if len(figures) < 2 or not fell(mean.either_way, tolerance, settings.NOTICE_P):
        return []
    return [SuiteFinding(Status.DRIFT, Cause.MEAN, GroupDrifted(ACCURACY, mean.change, False))]


def _drift(figures: Figures, tolerance: float) -> list[SuiteFinding]:
    """Whether the control's mean is really below the baseline's."""
    mean = _mean(
        {
            test: (stored, before)
            for test, (before, _) in figures.items()
            if (stored := test.comparison.current_baseline)
        }
    )
    if not fell(mean, tolerance, settings.NOTICE_P):
        return []
    return [SuiteFinding(Status.DRIFT, Cause.MEAN, GroupDrifted(ACCURACY, mean.change, True))]


def _varies(test: CaseTest) -> bool:
    return test.stored is None or 0 < (test.stored.accuracy or 0) < 1


def _mean(figures: Figures) -> Estimate:
    return Estimate.of_counts((accuracy_counts(a), accuracy_counts(b)) for a, b in figures.values())
