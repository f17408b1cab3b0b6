"""The words for what judging the old reply against the new one found."""

from collections.abc import Iterator
from typing import Any

from gate.report.sentences import as_code, wins
from gate.suites.types import Tolerance
from gate.text import count, points
from gate.verdict.results.side_by_side import Loss, SideBySide


def figures(found: SideBySide) -> Iterator[str]:
    if not (found.better or found.worse or found.same):
        return
    yield f"The new reply is {wins(found.better, found.worse)} and the same in {found.same:,}"
    used, counted = count(found.cases, "case"), found.used - found.for_tags
    used = f"{counted:,} of {used}" if counted < found.cases else f"all {used}"
    used += " that the change reaches (the others count as the same)" * bool(found.unreached)
    used += f", and {found.for_tags:,} more for their tags" * bool(found.for_tags)
    used += f", {found.rounds} times each" if found.rounds > 1 else ""
    seen = f"; the smallest loss it could reliably see is {points(found.detectable or 0)} points"
    yield f"Judged on {used}{seen if found.detectable else ''}"


def moves(found: SideBySide) -> list[str]:
    """Such as: `refund` → `billing` in 25 cases: better in 1, worse in 23."""
    return [
        f"{as_code(move.old)} → {as_code(move.new)} in {count(move.cases, 'case')}: "
        + wins(move.better, move.worse)
        for move in found.moves
    ]


def reason(loss: Loss) -> str:
    """A judge speaks of the first reply and the second."""
    who = f"The judge, shown the {loss.first} reply first: " if loss.first else ""
    return who + loss.reason


def loss_lines(loss: Loss) -> list[str]:
    sides = [f"  Old: {loss.old or '(empty)'}", f"  New: {loss.new or '(empty)'}"]
    return [f"{loss.id}: {loss.input}", *sides, f"  {reason(loss)}"]


def settings(found: SideBySide, tolerance: Tolerance) -> Iterator[str]:
    yield (
        f"Where the old reply and the new one differ, {found.judge} compares them in both orders. "
        "A loss is how much more often the old one wins, in points. The base commit tolerates "
        f"{tolerance.side_by_side * 100:g} over the suite, and {tolerance.slice * 100:g} in a tag."
    )
    if found.detectable:
        yield (
            f"This run would catch a loss of {points(found.detectable)} points about 9 times in "
            "10. Smaller losses are caught less often."
        )


def fields(found: SideBySide | None) -> dict[str, Any] | None:
    """For the JSON reports."""
    if found is None:
        return None
    counts = "judge", "better", "worse", "same", "used", "for_tags", "cases", "unreached", "rounds"
    return {
        **{name: getattr(found, name) for name in counts},
        "detectable_loss": found.detectable,
        "losses": [loss._asdict() for loss in found.losses],
        "moves": [move._asdict() for move in found.moves],
    }
