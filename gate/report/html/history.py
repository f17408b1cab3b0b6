"""The page for `history`: each suite's baseline from commit to commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from gate.report.html.page import render
from gate.verdict.results.run import HistoryPoint

_FLOORS = (0.8, 0.6, 0.0)
"""Where the vertical axis may start. Each splits into four steps of whole percentages."""


@dataclass(frozen=True)
class _Step:
    point: HistoryPoint
    x: float
    """In hundredths of the plot's width."""
    replaced_model: str | None


@dataclass(frozen=True)
class _Mark:
    step: _Step
    rate: float
    y: float
    """In hundredths of the plot's height, from the top."""


@dataclass(frozen=True)
class _Timeline:
    name: str
    steps: list[_Step]
    ticks: list[float]
    """The rates that have a grid line, from the top."""
    lines: dict[str, list[list[_Mark]]]
    """By measure, the unbroken stretches of its line."""


def history_page(history: Mapping[str, Sequence[HistoryPoint]]) -> str:
    """Takes each suite's points, oldest first."""
    timelines = [_timeline(name, points) for name, points in history.items()]
    return render("history.html", title="Baseline history", mood="info", timelines=timelines)


def _timeline(name: str, points: Sequence[HistoryPoint]) -> _Timeline:
    steps = _steps(points)
    rates = {
        "stability": [point.stability for point in points],
        "accuracy": [point.accuracy for point in points],
    }
    known = [rate for series in rates.values() for rate in series if rate is not None]
    floor = next(floor for floor in _FLOORS if floor <= min(known, default=0.0))
    return _Timeline(
        name=name,
        steps=steps,
        ticks=[1 - (1 - floor) * quarter / 4 for quarter in range(5)],
        lines={measure: _stretches(steps, series, floor) for measure, series in rates.items()},
    )


def _steps(points: Sequence[HistoryPoint]) -> list[_Step]:
    steps = []
    model = None
    for place, point in enumerate(points):
        x = round(100 * place / (len(points) - 1), 2) if len(points) > 1 else 50
        steps.append(_Step(point, x, model if point.model and point.model != model else None))
        model = point.model or model
    return steps


def _stretches(steps: list[_Step], rates: list[float | None], floor: float) -> list[list[_Mark]]:
    marks = (
        None if rate is None else _Mark(step, rate, round(100 * (1 - rate) / (1 - floor), 2))
        for step, rate in zip(steps, rates, strict=True)
    )
    return [list(filter(None, stretch)) for known, stretch in groupby(marks, bool) if known]
