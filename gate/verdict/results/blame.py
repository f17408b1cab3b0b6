"""What the search for the cause of a loss found."""

from dataclasses import dataclass
from enum import StrEnum


class Answer(StrEnum):
    ONE = "one"
    EACH = "each"
    """Several parts each do harm, so all must be undone."""
    TOGETHER = "together"
    """Several parts do harm only together, so undoing one is enough."""
    NO_SINGLE_PART = "no_single_part"
    UNFINISHED = "unfinished"
    NOT_SEARCHED = "not_searched"


@dataclass(frozen=True)
class Share:
    """Of `total` cases, `tried` were run with the patch, and `good` of those were as they should
    be."""

    good: int = 0
    tried: int = 0
    total: int = 0


@dataclass(frozen=True)
class Place:
    """Neighbouring lines of head. Where text was only removed, the line that now stands there."""

    file: str
    line: int
    end_line: int
    text: str
    old_text: str
    in_patch: bool


@dataclass(frozen=True)
class Blame:
    answer: Answer
    recovered: Share = Share()
    fixes_kept: Share = Share()
    samples: int = 0
    problem: str = ""
    """Why there is no answer, or what the search could not try."""
    culprits: tuple[tuple[str, ...], ...] = ()
    """The keys of each culprit's edits. They still hold when lines move."""
    repaired: str = ""
    """A hash of the requests with the patch, to tell its edits from others with the same text."""
    places: tuple[Place, ...] = ()
    patch: str = ""

    @property
    def undone(self) -> frozenset[str]:
        """The edits that the patch undoes."""
        culprits = self.culprits[:1] if self.answer is Answer.TOGETHER else self.culprits
        return frozenset(key for culprit in culprits for key in culprit)
