"""What judging the old reply against the new one found."""

from dataclasses import dataclass
from typing import NamedTuple

from gate.messages import Sample
from gate.suites.types import Case


@dataclass(frozen=True)
class JudgedPair:
    case: Case
    old: Sample
    new: Sample
    lead: int = 0
    """The old reply's votes less the new one's. Each of the two orders has one vote."""

    reason: str = ""
    first: str = ""
    """Which reply came first, `old` or `new`, when the judge gave its reason. Empty if no judge
    was needed."""

    by_position: bool = False
    """The judge chose the same position in both orders."""

    @property
    def drop(self) -> int:
        """1 where the old reply is better, and -1 where the new one is."""
        return (self.lead > 0) - (self.lead < 0)


class Loss(NamedTuple):
    """A pair that the old reply won, cut short for showing."""

    id: str
    input: str
    old: str
    new: str
    reason: str
    first: str


class Move(NamedTuple):
    """The cases that went from one label to another."""

    old: str
    new: str
    cases: int
    better: int
    worse: int


@dataclass(frozen=True)
class SideBySide:
    judge: str
    better: int
    worse: int
    same: int
    """These count the new reply, in a fair sample of the suite."""

    used: int
    cases: int
    for_tags: int = 0
    """Those of the used cases that are not in the counts, since they were taken for a tag."""

    unreached: int = 0
    """The further cases that the change does not reach."""

    rounds: int = 1
    """How many pairs each case has in the counts."""

    detectable: float | None = None
    """The smallest loss that it would catch about nine times in ten. None if it could not tell."""

    cleared: bool = False
    """Whether it showed that there is no such loss, rather than running out of cases."""

    losses: tuple[Loss, ...] = ()
    """The clearest few."""

    moves: tuple[Move, ...] = ()
    pairs: tuple[JudgedPair, ...] = ()
    """Each case's first pair, where the replies differ, in random order. No comment saves these."""
