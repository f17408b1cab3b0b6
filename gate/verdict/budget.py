"""The one place that splits the chance of a false alarm among a check's tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.verdict.stats.settings import CASE_ALARMS, MEAN_ALARMS, STORED_ALARMS


@dataclass(frozen=True)
class Alpha:
    """The false-alarm chance that one test may use."""

    with_control: float
    without_control: float


@dataclass(frozen=True)
class Budget:
    """A share of the false-alarm chance of one check."""

    shards: int = 1
    policies: int = 1
    """How many of them have cases to judge."""
    totals: int = 0
    """How many suites are held to `tolerance.total`."""

    @property
    def share(self) -> float:
        return 1 / self.shards / self.policies

    def for_case(self, suspicions: int, comparisons: int) -> Alpha:
        """A control's samples are fresh, so only the suspicions share that part.

        The baseline's counts were used to screen too, so every comparison shares half of theirs,
        and each has two tests: accuracy and stability.
        """
        stored = self._stored / 2 / comparisons / 2
        return Alpha(self.share * CASE_ALARMS / suspicions, self.share * stored)

    def for_suite(self, case_sets: int) -> Alpha:
        share = self.share / case_sets
        return Alpha(share * MEAN_ALARMS, share * self._stored / 2)

    def for_pooled_suite(self, suites: int) -> Alpha:
        """net_loss tests no case alone, so its suites have the cases' part too."""
        share = self.share / suites
        return Alpha(share * (CASE_ALARMS + MEAN_ALARMS), share * self._stored)

    def for_total(self) -> float:
        return (STORED_ALARMS - self._stored) / self.totals

    @property
    def _stored(self) -> float:
        return STORED_ALARMS / 2 if self.totals else STORED_ALARMS


def share_among_suspects(alpha: float, is_slice: Sequence[bool]) -> list[float]:
    """However many slices are suspected, together they get only as much as one whole does."""
    slices = sum(is_slice)
    part = alpha / (len(is_slice) - slices + min(slices, 1))
    return [part / slices if small else part for small in is_slice]


def for_run(cases: int) -> float:
    """`run` has no control and tests each case's floor once, so the cases share it all."""
    return (CASE_ALARMS + MEAN_ALARMS + STORED_ALARMS) / cases
