"""The plot of every recorded edit: how often it blocks, against what it really changes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.rates import measure, on_every_core, trials_for
from benchmarks.recorded_edits import pairs
from gate.suites.types import Tolerance

FEWEST_EDITS, NARROWEST = 30, 1.2
"""What one dot stands for: so many edits, over so many points of change."""
Outcome = tuple[float, float, float]
"""The true change in points, the share that blocks, and the share that blocks or is in doubt."""


def outcome(folder: Path, cases: int, trials: int, index: int) -> Outcome:
    pair = pairs(folder)[index]
    rates = measure(partial(pair.draw, cases), trials, first_seed=index * trials)
    return -100 * pair.drop, rates.blocks, rates.blocks + rates.inconclusive


def points(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The means of neighbouring edits. Each edit is in exactly one."""
    parts: list[list[Outcome]] = [[]]
    for found in sorted(outcomes, key=lambda found: found[0]):
        if len(parts[-1]) >= FEWEST_EDITS and found[0] - parts[-1][0][0] >= NARROWEST:
            parts.append([])
        parts[-1].append(found)
    if parts[1:] and len(parts[-1]) < FEWEST_EDITS:
        parts[-2:] = [parts[-2] + parts[-1]]
    return [tuple(map(fmean, zip(*part, strict=True))) for part in parts]


def plot(folder: Path, sizes: Sequence[int], trials: int, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.ticker import PercentFormatter

    edits, allowed = pairs(folder), Tolerance()
    falls = [pair.worst_label > allowed.slice for pair in edits]
    by = f"by over {allowed.slice * 100:g} points"
    series = {True: (f"A label truly falls {by}", "#D55E00"), False: ("None does", "#0072B2")}
    figure = Figure(figsize=(7, 5.6), layout="constrained")
    for axes, cases in zip(figure.subplots(len(sizes), sharex=True), sizes, strict=True):
        each = partial(outcome, folder, cases, trials_for(cases, trials))
        found = on_every_core(each, range(len(edits)))
        axes.axvspan(-100 * allowed.suite, 0, color="0.9")
        for fell, (_, colour) in series.items():
            own = [one for one, does in zip(found, falls, strict=True) if does == fell]
            change, blocks, or_doubt = zip(*points(own), strict=True)
            axes.plot(change, blocks, "o-", color=colour, markersize=4, clip_on=False)
            axes.plot(change, or_doubt, ":", color=colour, clip_on=False)
        axes.set(ylim=(0, 1), ylabel=f"Checks of {cases} cases")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(axis="y", color="0.93")
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xscale("symlog", linthresh=15, linscale=2)
    ticks = [-60, -30, -15, -10, -5, -3, 0, 5, 10]
    axes.set_xticks(ticks, [f"{tick:+}".replace("-", "−") if tick else "0" for tick in ticks])
    axes.set_xlabel(
        f"True change in accuracy, in points ({len(edits):,} real edits; squeezed below -15)"
    )
    keys = [
        *(
            Patch(color=c, label=f"{name} ({falls.count(f):,} edits)")
            for f, (name, c) in series.items()
        ),
        Patch(color="0.9", label="A loss within the tolerance"),
        Line2D([], [], color="0.3", marker="o", markersize=4, label="Blocked"),
        Line2D([], [], color="0.3", linestyle=":", label="Blocked or inconclusive"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130, metadata={"Software": None})
