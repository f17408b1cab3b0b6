"""The page for `compare`: a table, and a plot of accuracy against cost."""

from dataclasses import dataclass
from math import ceil, floor, log10

from gate.report import compare
from gate.report.html.page import render
from gate.report.html.scatter import x_of, y_of
from gate.text import percent
from gate.verdict.compare.results import CompareResult, Entry, Standing, SuiteComparison

_MOODS = {
    Standing.CURRENT: "info",
    Standing.BETTER: "good",
    Standing.NO_WORSE: "good",
    Standing.UNDECIDED: "warn",
    Standing.WORSE: "bad",
    Standing.ERROR: "quiet",
}


@dataclass(frozen=True)
class _Point:
    number: int
    entry: Entry
    x: float
    y: float
    ends: tuple[float, float]


@dataclass(frozen=True)
class _Plot:
    unit: str
    points: list[_Point]
    ticks: list[tuple[float, str, str]]
    """A share of each axis, with its cost and its accuracy."""
    tolerated: float | None
    """The height of the lowest accuracy that is within tolerance."""


def compare_page(result: CompareResult) -> str:
    title, mood = "No candidate was shown to be as good", "warn"
    if all(suite.no_worse for suite in result.suites):
        better = any(e.judgement.standing is Standing.BETTER for e in result.suites[0].entries)
        title, mood = f"A candidate is {'better' if better else 'no worse'}", "good"
    elif result.exit_code() == 1:
        title, mood = "Every candidate is worse", "bad"
    sections = [(suite, _plot(suite)) for suite in result.suites]
    if len(sections) > 1:  # One line cannot say which candidate suits which suite.
        title, mood = f"{len(sections)} suites compared", "info"
    values = {"result": result, "sections": sections, "moods": _MOODS, "words": compare}
    return render("compare.html", title=title, mood=mood, **values)


def _plot(suite: SuiteComparison) -> _Plot | None:
    """Without two costs in one currency, tokens stand in for money."""
    measured = [
        (number, entry, entry.cost, whole.accuracy)
        for number, entry in enumerate(suite.entries, 1)
        if entry.cost and (whole := entry.judgement.overall) and whole.accuracy is not None
    ]
    currencies = [cost.currency for _, _, cost, _ in measured if cost.currency]
    priced = len(currencies) > 1 and len(set(currencies)) == 1
    found = []
    for number, entry, cost, accuracy in measured:
        tokens = cost.input_tokens and cost.input_tokens + (cost.output_tokens or 0)
        change = entry.judgement.change
        ends = [change.before + end for end in change.interval or ()] if change else []
        ends = ends or [accuracy] * 2
        if (amount := entry.price if priced else tokens) is not None:
            found.append((number, entry, amount, accuracy, max(ends[0], 0), min(ends[1], 1)))
    if not found:
        return None
    own = suite.entries[0].judgement.overall
    least = max((own.accuracy or 0) - suite.tolerance.suite, 0) if own else None
    lowest = min(*(low for *_, low, _ in found), 1 if least is None else least, 0.99)
    bottom = floor(lowest * 5) / 5
    most = max(amount for _, _, amount, *_ in found) or 1
    unit = 4 * 10 ** floor(log10(most / 4))
    right = ceil(most / unit) * unit

    def height(accuracy: float) -> float:
        return y_of((accuracy - bottom) / (1 - bottom))

    return _Plot(
        f"Cost of 1,000 calls, {currencies[0]}" if priced else "Tokens in a call (no prices given)",
        [
            _Point(number, entry, x_of(amount / right), height(at), (height(low), height(high)))
            for number, entry, amount, at, low, high in found
        ],
        [
            (share, f"{share * right:,g}", percent(bottom + share * (1 - bottom)))
            for share in (0, 0.25, 0.5, 0.75, 1)
        ],
        None if least is None else height(least),
    )
