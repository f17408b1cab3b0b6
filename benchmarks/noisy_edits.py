"""Simulated edits of large suites, with what recordings at temperature 0 cannot show."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.simulated import Truth, numbered
from gate.suites.types import BlockOn

Change = Callable[[list[float], list[int], random.Random], list[float]]
"""From each case's accuracy and label to its accuracy after the edit."""


def accuracy(rng: random.Random) -> float:
    """About 82% on average. Most cases are easy, some are hard, and a third really vary."""
    return rng.betavariate(0.9, 0.2)


def same(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
    return before


def reshuffled(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
    """A third of the cases get a new accuracy, so some are fixed and as many are broken."""
    return [accuracy(rng) if rng.random() < 1 / 3 else value for value in before]


def breaking(share: float) -> Change:
    def change(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
        return [0.0 if rng.random() < share else p for p in reshuffled(before, labels, rng)]

    return change


def thinner(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
    return [value * 0.9 for value in before]


def fewer_mistakes(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
    return [value + 0.4 * (1 - value) for value in before]


def flipping(share: float, to: float) -> Change:
    return lambda before, labels, rng: [to if rng.random() < share else p for p in before]


def falls_to(level: float) -> Change:
    return lambda before, labels, rng: [level] * len(before)


def collapse(before: list[float], labels: list[int], rng: random.Random) -> list[float]:
    """The first label falls to a tenth, and the others make up for it as far as they can."""
    after = reshuffled(before, labels, rng)
    lost = sum(0.9 * p for p, label in zip(after, labels, strict=True) if label == 0)
    room = sum(1 - p for p, label in zip(after, labels, strict=True) if label)
    gain = min(lost / room, 1)
    return [p + (1 - p) * gain if label else p / 10 for p, label in zip(after, labels, strict=True)]


@dataclass(frozen=True)
class NoisyEdit:
    name: str
    cases: int
    change: Change
    labels: int = 8
    drift: Change = same
    harmless: bool = False
    tags: int = 0
    start: Callable[[random.Random], float] = accuracy

    @property
    def drifts(self) -> bool:
        return self.drift is not same

    def draw(self, rng: random.Random) -> list[Truth]:
        expected = numbered(self.labels, self.cases)
        labels = list(map(int, expected))
        recorded = [self.start(rng) for _ in labels]
        base = self.drift(recorded, labels, rng)
        head = self.change(base, labels, rng)
        tags = [(str(n * self.tags // self.cases),) for n in range(self.cases) if self.tags]
        return [
            Truth(base, head, recorded, expected=expected, tags=tags, block_on=BlockOn.NET_LOSS)
        ]


EDITS = [
    NoisyEdit("None", 50, same, harmless=True),
    NoisyEdit("None", 300, same, harmless=True),
    NoisyEdit("None; 1,000 tags of three cases", 3000, same, harmless=True, tags=1000),
    NoisyEdit("Fixes as many as it breaks", 100, reshuffled, harmless=True),
    NoisyEdit("Fixes as many as it breaks", 300, reshuffled, harmless=True),
    NoisyEdit("Fixes as many as it breaks", 300, reshuffled, labels=77, harmless=True),
    NoisyEdit("Fixes as many as it breaks", 2000, reshuffled, labels=77, harmless=True),
    NoisyEdit("None; the provider breaks 15% of cases", 300, same, drift=breaking(0.15)),
    NoisyEdit("Fixes as many as it breaks; provider drifts × 0.9", 300, reshuffled, drift=thinner),
    NoisyEdit("Loses 7 points", 100, breaking(0.085)),
    NoisyEdit("Loses 7 points", 300, breaking(0.085)),
    NoisyEdit("Loses 7 points", 2000, breaking(0.085), labels=77),
    NoisyEdit("Loses 15 points", 100, breaking(0.18)),
    NoisyEdit("Every case × 0.9", 300, thinner),
    NoisyEdit("Every case 1 → 0.85", 100, falls_to(0.85), start=lambda _: 1),
    NoisyEdit("Every case 1 → 0.975", 100, falls_to(0.975), start=lambda _: 1),
    NoisyEdit("One label collapses", 100, collapse),
    NoisyEdit("One label collapses", 300, collapse),
    NoisyEdit("One label collapses", 300, collapse, labels=77),
    NoisyEdit("One label collapses", 2000, collapse, labels=77),
    NoisyEdit("Gains 7 points", 300, fewer_mistakes),
    NoisyEdit("None; the provider gains 7 points", 300, same, drift=fewer_mistakes),
    NoisyEdit("Gains 7 points that drift lost", 300, flipping(0.3, 1), drift=flipping(0.085, 0)),
    NoisyEdit("Loses 7 points that drift gained", 300, flipping(0.08, 0), drift=fewer_mistakes),
]
