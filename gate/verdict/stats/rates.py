"""Rates as counts, and the difference between two of them or between two means."""

from collections.abc import Sequence
from typing import NamedTuple

from gate.messages import Sample
from gate.verdict.stats.evidence import fisher_p
from gate.verdict.stats.settings import EPSILON, NOTICE_P
from gate.verdict.tally import Tally


class Counts(NamedTuple):
    hits: int
    trials: int

    @property
    def share(self) -> float:
        return self.hits / self.trials


def count_right(samples: Sequence[Sample]) -> int:
    return sum(bool(sample.right) for sample in samples)


def accuracy_counts(found: Tally | Sequence[Sample]) -> Counts:
    if isinstance(found, Tally):
        return Counts(found.right or 0, found.samples)
    return Counts(count_right(found), len(found))


def rates(before: Tally, after: Tally) -> tuple[Counts, Counts]:
    """Accuracy or, where nothing is expected, agreement with the earlier usual answer."""
    if before.right is not None and after.right is not None:
        return accuracy_counts(before), accuracy_counts(after)
    usual = before.answers[before.usual], after.answers.get(before.usual, 0)
    return Counts(usual[0], before.samples), Counts(usual[1], after.samples)


def difference(before: Counts, after: Counts) -> float:
    return before.share - after.share


def dropped_significantly(
    before: Counts, after: Counts, tolerance: float, p: float = NOTICE_P
) -> bool:
    """For remarks only. Nothing blocks on this test."""
    return difference(before, after) > tolerance + EPSILON and fisher_p(*before, *after) <= p
