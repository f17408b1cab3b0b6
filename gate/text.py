"""Fitting counts, shares, long lists and long text into a sentence."""

from collections.abc import Sequence

NO_VALUE = "–"


def list_ids(ids: Sequence[str], most: int = 8) -> str:
    return ", ".join(ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def points(share: float) -> int:
    """Whole percentage points. A half goes away from zero, however the share was computed."""
    rounded = int(round(abs(share) * 100, 9) + 0.5)
    return rounded if share >= 0 else -rounded


def percent(share: float | None) -> str:
    """A whole percentage that reads 0% or 100% only when it is exactly that."""
    if share is None:
        return NO_VALUE
    return f"{min(max(points(share), 1), 99) if 0 < round(share, 9) < 1 else points(share)}%"


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
