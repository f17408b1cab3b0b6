"""Results as text for a terminal or a job's log."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tabulate import tabulate

from gate.report import advice, phrases
from gate.report.blame import blame_text
from gate.report.call_cost import check_spend
from gate.report.escape import one_line
from gate.report.rerun import needed_flags
from gate.report.sentences import say, say_all
from gate.report.side_by_side import loss_lines
from gate.report.view import Row, SuiteView, suite_view
from gate.text import count, list_ids, shorten
from gate.verdict.blame.cases import blocking_cases
from gate.verdict.results.check import CheckResult, Verdict
from gate.verdict.results.facts import Remark
from gate.verdict.results.run import (
    HistoryPoint,
    Measurement,
    RefreshResult,
    RunResult,
    SuiteRun,
    mean_accuracy,
    mean_stability,
)
from gate.verdict.results.side_by_side import Loss
from gate.verdict.tally import Tally

if TYPE_CHECKING:  # Importing it loads every policy.
    from gate.verdict.estimate.calls import Forecast

_MOST_ROWS, _MOST_SLICES, _MOST_REASONS = 30, 10, 20
_BARS = "▁▂▃▄▅▆▇█"


def check_text(result: CheckResult, *, pull_request: bool = False) -> str:
    blocks = [_suite(suite_view(suite, _MOST_REASONS)) for suite in phrases.active_suites(result)]
    if not blocks and not result.errors:
        blocks.append(phrases.NOTHING_CHANGED + ".")
    step = advice.next_step(result, pull_request=pull_request)
    base = f" · compared with {result.base_commit[:7]}" if result.base_commit else ""
    closing = [*_tagged("note", result.notices), *_tagged("next", [step] if step else [])]
    blocked = result.verdict is Verdict.REGRESSION and any(map(blocking_cases, result.suites))
    if blocked and not pull_request:
        flags = dict.fromkeys(flag for suite in result.suites for flag in needed_flags(suite))
        command = " ".join(["prompt-gate check --failed", *flags])
        closing.append(f"next: `{command}` runs only the cases that blocked.")
    verdict = f"{result.verdict.upper()} (partial)" if result.partial else result.verdict.upper()
    closing.append(f"{verdict} · {check_spend(result)}{base}")
    return "\n\n".join([*blocks, "\n".join(closing)])


def _suite(view: SuiteView) -> str:
    """Without the settings, which the other reports can fold away."""
    rows = view.moved + view.quiet
    rows = rows if len(rows) <= _MOST_ROWS else view.moved[:_MOST_ROWS]
    top = [f"{view.look.icon} {view.suite.name}: {view.headline}", *view.figures]
    more = len(view.moved[_MOST_ROWS:]) + view.unlisted
    files = "" if view.unlisted else " --html and --json write them all."
    below = [f"…and {more:,} more.{files}"] if more else []
    below += [blame_text(view.blame)] if view.blame else []
    below += map(one_line, view.explanations)
    blocks = [
        "\n".join([*map(one_line, top), *_tagged("weakens the suite", view.weakenings)]),
        "\n".join(f"  {one_line(text)}" for text in view.slices[:_MOST_SLICES]),
        *(map(_loss, view.losses) if view.look.needs_attention else ()),
        _table(view.header, [_cells(row, row.case.head) for row in rows if row.case.head]),
        "\n".join([*below, *_tagged("warning", view.warnings), *_tagged("note", view.notices)]),
    ]
    return "\n\n".join(filter(None, blocks))


def _loss(loss: Loss) -> str:
    return "\n  ".join(one_line(shorten(line, 300)) for line in loss_lines(loss))


def _cells(row: Row, head: Tally) -> list[str]:
    cells = [shorten(row.case.id, 32), shorten(row.case.expected, 24) or phrases.NO_VALUE]
    return [*cells, *row.rates.values(), phrases.answers(head), row.label]


def run_text(result: RunResult) -> str:
    blocks = [_run(run) for run in result.suites]
    totals = [
        [
            run.name,
            phrases.temperature(run.temperature),
            str(len(run.tallies)),
            phrases.percent(run.accuracy),
            phrases.percent(run.stability),
            str(sum(tally.distinct > 1 for tally in run.tallies)),
            str(sum(tally.stably_wrong for tally in run.tallies)),
        ]
        for run in result.suites
    ]
    header = ["Suite", "Temperature", "Cases", "Accuracy", "Stability", "Varying", "Stably wrong"]
    notes = [
        f"{name}: {', '.join(ids)} {'works' if len(ids) == 1 else 'work'} only at temperature 0."
        for name, ids in result.only_at_zero.items()
    ]
    if result.replayed:
        notes.append("These are recorded replies, not a measurement of the model today.")
    closing = [*_tagged("note", [*notes, *result.notices]), phrases.spend(result.spend)]
    return "\n\n".join([*blocks, _table(header, totals), "\n".join(closing)])


def _run(run: SuiteRun) -> str:
    title = f"{run.name}: {phrases.setting(run)}"
    header = ["Case", "Expected", "Accuracy (95% interval)", "Stability", "Distinct", "Answers", ""]
    errors: dict[str, list[str]] = {}
    lines = []
    for case in run.cases:
        if case.error:
            errors.setdefault(case.error, []).append(case.id)
        if case.failure:
            lines += _tagged("failed", [f"{case.id}: {say(case.failure)}"])
        if case.tally and case.tally.failures:
            broken = "; ".join(f"{name} ×{n}" for name, n in case.tally.failures.items())
            lines += _tagged("broke", [f"{case.id}: {broken}"])
        if case.tally and case.tally.shapes:
            lines += _tagged("shapes", [f"{case.id}: {phrases.shapes(case.tally)}"])
    lines += _tagged("error", [f"{list_ids(ids)}: {error}" for error, ids in errors.items()])
    lines += [*_tagged("failed", run.failures), *_tagged("warning", run.warnings)]
    table = _table(header, [_measured(case, case.tally) for case in run.cases if case.tally])
    return "\n\n".join(filter(None, [one_line(title), table, "\n".join(lines)]))


def _measured(case: Measurement, tally: Tally) -> list[str]:
    flags = {"stably wrong": tally.stably_wrong, "known failure": case.known_failure}
    return [
        shorten(case.id, 32),
        shorten(case.expected, 24) or phrases.NO_VALUE,
        phrases.rate(tally.right, tally.samples),
        phrases.percent(tally.stability),
        str(tally.distinct),
        phrases.answers(tally),
        ", ".join(flag for flag, applies in flags.items() if applies),
    ]


def refresh_text(result: RefreshResult) -> str:
    lines = []
    for suite in result.suites:
        tallies = list(suite.recorded.values())
        if tallies:
            lines.append(
                f"{one_line(suite.name)}: recorded {count(len(tallies), 'case')} (accuracy "
                f"{phrases.percent(mean_accuracy(tallies))}, stability "
                f"{phrases.percent(mean_stability(tallies))}), kept {suite.kept}"
            )
        if wrong := [name for name, tally in suite.recorded.items() if tally.stably_wrong]:
            lines += _tagged("note", [f"Stably wrong: {list_ids(wrong)}."])
        if suite.pruned:
            lines += _tagged("note", [f"{suite.name}: pruned {list_ids(suite.pruned)}."])
        lines += _tagged("warning", (f"{suite.name}: {text}" for text in say_all(suite.warnings)))
        lines += _tagged("error", (f"{suite.name}: {text}" for text in suite.errors))
    closing = f"{phrases.refresh_headline(result)} · {phrases.spend(result.spend)}"
    return "\n".join([*lines, *map(one_line, result.notices), closing])


def forecast_text(forecasts: Sequence["Forecast"], notes: Sequence[str]) -> str:
    header = ["Suite", "Cases", "A check would run", "Samples", "Calls", "At most"]
    rows = [
        [f.suite, *(f"{n:,}" for n in (f.cases, f.changed, f.samples, f.expected, f.most))]
        for f in forecasts
    ]
    expected, most = sum(f.expected for f in forecasts), sum(f.most for f in forecasts)
    closing = "A check would make no calls."
    if most:
        closing = f"Expect about {expected:,} calls if the change is harmless, and at most {most:,}"
        samples = sum(f.samples for f in forecasts)
        batched = f"about {samples:,} if the model gives only one reply a call"
        closing += f"; {batched if samples > expected else 'retries are not counted'}."
    if most and any(f.cost for f in forecasts):
        header.append("Cost")
        for row, f in zip(rows, forecasts, strict=True):
            row.append(phrases.NO_VALUE if f.cost is None else phrases.money(f.cost, f.currency))
        closing += " The cost is a rough guess from the length of the text, without any reasoning."
    valid = f"{count(len(forecasts), 'suite')} loaded. {closing}"
    return "\n\n".join([_table(header, rows), "\n".join([*_tagged("note", notes), valid])])


def history_text(history: Mapping[str, Sequence[HistoryPoint]]) -> str:
    blocks = []
    for name, points in history.items():
        if not points:
            blocks.append(
                f"{one_line(name)}: no committed baseline. Run `prompt-gate refresh` and commit."
            )
            continue
        rows = [
            [
                point.commit[:7],
                point.date[:10],
                str(point.cases),
                phrases.percent(point.accuracy),
                phrases.percent(point.stability),
                shorten(point.model or "", 36),
                shorten(point.subject, 50),
            ]
            for point in points
        ]
        table = _table(
            ["Commit", "Date", "Cases", "Accuracy", "Stability", "Model", "Subject"], rows
        )
        plots = [
            _spark(rate, [getattr(p, rate) for p in points]) for rate in ("accuracy", "stability")
        ]
        blocks += [one_line(name), table, "\n".join(filter(None, plots))]
    return "\n\n".join(blocks)


def _spark(name: str, shares: list[float | None]) -> str:
    known = [share for share in shares if share is not None]
    if not known:
        return ""
    low = min(*known, 0.9) // 0.1 / 10
    steps = (None if s is None else round((s - low) / (1 - low) * (len(_BARS) - 1)) for s in shares)
    bars = "".join(" " if step is None else _BARS[step] for step in steps)
    return f"{name:<10}{bars}  (scale {phrases.percent(low)} to 100%)"


def _table(header: Sequence[str], rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    return tabulate(cells, header, disable_numparse=True) if rows else ""


def _tagged(tag: str, remarks: Iterable[Remark]) -> list[str]:
    return [f"{tag}: {one_line(text)}" for text in say_all(remarks)]
