"""Counts of what a case's samples came to."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gate.messages import Sample


@dataclass(frozen=True)
class Tally:
    """Holds at least one sample. Counts are ordered commonest first."""

    answers: Mapping[str, int]
    right: int | None
    """None where only stability is judged."""
    failures: Mapping[str, int] = field(default_factory=dict)
    """Samples that broke each check or field."""
    shapes: Mapping[str, int] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)
    """The mean score under each `judge` or `similar` check."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Tally":
        judged = any(sample.right is not None for sample in samples)
        return cls(
            answers=_count(sample.answer for sample in samples),
            right=sum(bool(sample.right) for sample in samples) if judged else None,
            failures=_count(name for sample in samples for name in sample.failures),
            shapes=_count(name for sample in samples for name in sample.shapes),
            scores=_means(score for sample in samples for score in sample.scores),
        )

    @property
    def samples(self) -> int:
        return sum(self.answers.values())

    @property
    def accuracy(self) -> float | None:
        return None if self.right is None else self.right / self.samples

    @property
    def stability(self) -> float | None:
        """None for one sample, which has nothing to agree with."""
        return max(self.answers.values()) / self.samples if self.samples > 1 else None

    @property
    def usual(self) -> str:
        return max(self.answers, key=self.answers.__getitem__)

    @property
    def distinct(self) -> int:
        return len(self.answers)

    def times(self, name: str) -> int:
        """How many samples gave this answer, or broke the check of this name."""
        return self.answers.get(name) or self.failures.get(name, 0)

    @property
    def stably_wrong(self) -> bool:
        return self.stability == 1 and self.right == 0


Sides = tuple[Tally, Tally]
"""One case before and after a change."""


def commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def grouped(answers: Mapping[str, int], acceptable: Collection[str]) -> dict[str, int]:
    """Answer counts, commonest first, with the acceptable answers counted as one."""
    counts: Counter[str] = Counter()
    for answer, times in answers.items():
        counts[group_of(answer, acceptable)] += times
    return commonest_first(counts)


def group_of(answer: str, acceptable: Collection[str]) -> str:
    return min(acceptable) if answer in acceptable else answer


def _means(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    by_name: dict[str, list[float]] = {}
    for name, score in scores:
        by_name.setdefault(name, []).append(score)
    return {name: round(sum(found) / len(found), 3) for name, found in by_name.items()}


def _count(names: Iterable[str]) -> dict[str, int]:
    found = list(names)
    return commonest_first(Counter(found)) if found[1:] else dict.fromkeys(found, 1)
