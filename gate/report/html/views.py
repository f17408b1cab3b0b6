"""What the pages for a check and for a run have in common, ready for the templates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gate.report.html.bars import Bar
from gate.report.html.confusion import Confusion, confusion
from gate.report.html.scatter import Scatter, scatter
from gate.report.view import Mood
from gate.verdict.results.check import CaseResult, Example
from gate.verdict.results.run import Measurement
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class Tag:
    """Something that cases can be filtered by."""

    name: str
    mood: Mood


STABLY_WRONG = Tag("stably wrong", "bad")


@dataclass(frozen=True)
class Card:
    """One case."""

    case: CaseResult | Measurement
    label: str
    tags: tuple[Tag, ...]
    """The first one sets the card's mood."""
    bars: tuple[Bar, ...]
    notes: tuple[str, ...]
    replies: tuple[tuple[str, Example], ...]
    """Each with the name of its bar, where that is not obvious."""

    @property
    def mood(self) -> Mood:
        return self.tags[0].mood


@dataclass(frozen=True)
class Charts:
    scatter: Scatter | None
    confusion: Confusion | None


def charts(cards: Sequence[Card], tallies: Sequence[Tally | None]) -> Charts:
    """Takes one tally for each card."""
    measured = {place: tally for place, tally in enumerate(tallies) if tally}
    expectations = ((cards[place].case.acceptable, tally) for place, tally in measured.items())
    return Charts(scatter(measured), confusion(expectations))


def tag_counts(cards: Iterable[Card], order: Iterable[Tag]) -> dict[Tag, int]:
    counts = Counter(tag for card in cards for tag in card.tags)
    return {tag: counts[tag] for tag in order if counts[tag]}
