"""The simulated changes that the error rates are measured on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.rates import Draw
from benchmarks.simulated import REFERENCE, Behaviour, Truth
from gate.suites.types import Floors


@dataclass(frozen=True)
class Scenario:
    change: str
    cases: int
    draw: Draw
    at_most: float | None = None
    at_least: float | None = None
    """The target for the share of checks that block."""
    samples: float | None = None
    """The target for samples a case."""
    rivals: bool = False


def fixed(*truths: Truth) -> Draw:
    return lambda _: truths


def with_case(suite: Sequence[Behaviour], index: int, behaviour: Behaviour) -> list[Behaviour]:
    return [*suite[:index], behaviour, *suite[index + 1 :]]


def one_drop(to: float, index: int = 0, copies: int = 1, **settings: int) -> Truth:
    return Truth(REFERENCE * copies, with_case(REFERENCE * copies, index, to), **settings)


def random_suite(drop: float) -> Draw:
    """Twenty cases, mostly easy, each with its mistakes spread unevenly over three answers."""

    def behaviour(accuracy: float, split: Sequence[float]) -> Behaviour:
        wrong = {a: (1 - accuracy) * s / sum(split) for a, s in zip("BCD", split, strict=True)}
        return {"A": accuracy, **wrong}

    def draw(rng: random.Random) -> Sequence[Truth]:
        accuracies = [rng.uniform(0.45, 1), *(rng.betavariate(1.2, 0.35) for _ in range(19))]
        splits = [[rng.expovariate(1) ** 2 for _ in range(3)] for _ in accuracies]
        base = list(map(behaviour, accuracies, splits))
        return [Truth(base, with_case(base, 0, behaviour(accuracies[0] - drop, splits[0])))]

    return draw


SAME = Truth(REFERENCE, REFERENCE)
LARGE = REFERENCE * 10
HALVES = [0.5] * 10
FOUR_WRONG = [1] * 6 + [0] * 4
DRIFTED = [accuracy * 0.6 for accuracy in REFERENCE]
WAVERING = with_case(REFERENCE, 0, {"A": 0.6, "B": 0.2, "C": 0.2})
SETTLED_WRONG = with_case(REFERENCE, 0, {"A": 0.25, "B": 0.75})
SCATTERED_WRONG = with_case(REFERENCE, 0, dict.fromkeys("ABCD", 0.25))

SCENARIOS = [
    Scenario("None", 10, fixed(SAME), at_most=0.01, samples=13, rivals=True),
    Scenario("None", 100, fixed(Truth(LARGE, LARGE)), at_most=0.01, samples=11, rivals=True),
    Scenario(
        "None, every case at 0.5", 10, fixed(Truth(HALVES, HALVES)), at_most=0.01, rivals=True
    ),
    Scenario(
        "None, four cases always wrong",
        10,
        fixed(Truth(FOUR_WRONG, FOUR_WRONG)),
        at_most=0.01,
        samples=13,
    ),
    Scenario("One case 1 → 0.93", 10, fixed(one_drop(0.93)), at_most=0.02, rivals=True),
    Scenario("One case 1 → 0.6", 10, fixed(one_drop(0.6)), at_least=0.95, rivals=True),
    Scenario("One case 1 → 0.6", 100, fixed(one_drop(0.6, copies=10)), at_least=0.95, rivals=True),
    Scenario("One case 0.7 → 0.3", 10, fixed(one_drop(0.3, 7)), at_least=0.93, rivals=True),
    Scenario(
        "Every case × 0.9",
        100,
        fixed(Truth(LARGE, [p * 0.9 for p in LARGE])),
        at_least=0.95,
        rivals=True,
    ),
    Scenario("Every case × 0.9", 10, fixed(Truth(REFERENCE, [p * 0.9 for p in REFERENCE]))),
    Scenario("Every case 1 → 0.85", 100, fixed(Truth([1] * 100, [0.85] * 100)), at_least=0.95),
    Scenario("Every case 1 → 0.975", 100, fixed(Truth([1] * 100, [0.975] * 100))),
    Scenario(
        "None, stability alone",
        10,
        fixed(Truth(REFERENCE, REFERENCE, labelled=False)),
        at_most=0.01,
    ),
    Scenario(
        "Stability 1 → 0.6, nothing expected", 10, fixed(Truth(REFERENCE, WAVERING, labelled=False))
    ),
    Scenario(
        "Stability 0.75 → 0.25, accuracy 0.25", 10, fixed(Truth(SETTLED_WRONG, SCATTERED_WRONG))
    ),
    Scenario(
        "None; provider drifts × 0.6",
        10,
        fixed(Truth(DRIFTED, DRIFTED, REFERENCE)),
        at_most=0.01,
        rivals=True,
    ),
    Scenario(
        "Drift × 0.6, and one case 0.6 → 0.2",
        10,
        fixed(Truth(DRIFTED, with_case(DRIFTED, 0, 0.2), REFERENCE)),
    ),
    Scenario("None, five suites", 50, fixed(*[SAME] * 5), at_most=0.01),
    Scenario("One case 1 → 0.6, five suites", 50, fixed(one_drop(0.6), *[SAME] * 4)),
    Scenario(
        "None, anchors from an older baseline", 10, fixed(one_drop(1, refreshes=2)), at_most=0.01
    ),
    Scenario("None, no baseline", 10, fixed(one_drop(1, refreshes=0)), at_most=0.01),
    Scenario("One case 1 → 0.6, no baseline", 10, fixed(one_drop(0.6, refreshes=0))),
    Scenario(
        "None, floor of 0.9",
        10,
        fixed(Truth(REFERENCE, REFERENCE, floors=Floors(0.9))),
        at_most=0.01,
    ),
    Scenario("None, random suite", 20, random_suite(0), at_most=0.01),
    Scenario("One case falls 0.4, random suite", 20, random_suite(0.4), at_least=0.9),
]
