"""The page for `check`: base beside head."""

from dataclasses import dataclass

from gate.report import overall, phrases
from gate.report.html.bars import stacked_bars
from gate.report.html.diff import diff_lines
from gate.report.html.page import render
from gate.report.html.views import STABLY_WRONG, Card, Charts, Mood, Tag, charts, tag_counts
from gate.report.sentences import say_all
from gate.suites.types import BlockOn
from gate.verdict.results.check import (
    CaseResult,
    CheckResult,
    SliceResult,
    Status,
    SuiteResult,
    Verdict,
)
from gate.verdict.results.run import mean_accuracy, mean_stability

_VERDICTS: dict[Verdict, tuple[str, Mood]] = {
    Verdict.REGRESSION: ("Regression", "bad"),
    Verdict.ERROR: ("Could not measure", "warn"),
    Verdict.INCONCLUSIVE: ("Too close to call", "warn"),
    Verdict.PASS: ("Passed", "good"),
    Verdict.SKIPPED: ("Nothing to check", "quiet"),
}
_MOODS: dict[Status, Mood] = {
    Status.REGRESSED: "bad",
    Status.WEAKENED: "bad",
    Status.ERROR: "warn",
    Status.INCONCLUSIVE: "warn",
    Status.BROKEN: "warn",
    Status.DRIFT: "info",
    Status.CHANGED: "info",
    Status.IMPROVED: "good",
    Status.NEW: "info",
    Status.REMOVED: "quiet",
    Status.UNCHANGED: "quiet",
}
_TAGS = {status: Tag(status.value, mood) for status, mood in _MOODS.items()}
_MOST_SLICES = 12
_NOT_RUN = Tag("not run", "quiet")
_FILTERS = (*_TAGS.values(), _NOT_RUN, STABLY_WRONG)


@dataclass(frozen=True)
class _Section:
    suite: SuiteResult
    mood: Mood
    summary: str | None
    other_policy: str | None
    slices: list[SliceResult]
    means: list[tuple[str, float | None, float]]
    cards: list[Card]
    tags: dict[Tag, int]
    charts: Charts
    diff: list[tuple[str, str]]


def check_page(result: CheckResult) -> str:
    title, mood = _VERDICTS[result.verdict]
    sections = [_section(suite) for suite in result.worst_first]
    return render(
        "check.html", title=title, mood=mood, result=result, sections=sections, moods=_MOODS
    )


def _section(suite: SuiteResult) -> _Section:
    cases = sorted(suite.cases, key=_worst_first)
    cards = [_card(case) for case in cases]
    return _Section(
        suite=suite,
        mood=_VERDICTS[suite.verdict][1],
        summary=overall.summary(suite),
        other_policy=overall.other_policy(suite),
        slices=_slices(suite),
        means=_means(suite),
        cards=cards,
        tags=tag_counts(cards, _FILTERS),
        charts=charts(cards, [case.head for case in cases]),
        diff=diff_lines(suite.prompt_diff),
    )


def _slices(suite: SuiteResult) -> list[SliceResult]:
    """All of them where they fit, and otherwise those that moved."""
    few = len(suite.slices) <= _MOST_SLICES
    return [found for found in suite.slices if few or found.moved][:_MOST_SLICES]


def _worst_first(case: CaseResult) -> tuple[int, bool, float, float]:
    after = case.head.accuracy if case.head else None
    before = case.base.accuracy if case.base else None
    change = 0.0 if after is None or before is None or not case.status.blocks else after - before
    return case.status.rank, case.head is None, change, 1.0 if after is None else after


def _card(case: CaseResult) -> Card:
    skipped = case.status is Status.UNCHANGED and case.head is None
    tag = _NOT_RUN if skipped else _TAGS[case.status]
    control = None if case.control is case.base else case.control
    arms = [("Base", case.base), ("Control", control), ("Head", case.head)]
    return Card(
        case=case,
        label=_NOT_RUN.name if skipped else phrases.case_label(case),
        tags=(tag, STABLY_WRONG) if case.head and case.head.stably_wrong else (tag,),
        bars=stacked_bars(arms, case.acceptable),
        notes=say_all(case.notes),
        replies=tuple(("", example) for example in case.examples),
    )


def _means(suite: SuiteResult) -> list[tuple[str, float | None, float]]:
    """Base and head over the cases that have both, or else head alone."""
    whole, cases = suite.overall, () if suite.omitted else suite.cases
    known = {}
    if whole:  # The page must agree with its own first line.
        known["accuracy"] = whole.change.before if whole.change else None, whole.accuracy
    if whole and suite.block_on is BlockOn.NET_LOSS:
        known["stability"] = whole.stability_before, whole.stability
    base = [case.base for case in cases if case.base and case.head]
    head = [case.head for case in cases if case.head and (case.base or not base)]
    means = (("accuracy", mean_accuracy), ("stability", mean_stability))
    rows = {name: (mean(base), mean(head)) for name, mean in means} | known
    return [(name, before, after) for name, (before, after) in rows.items() if after is not None]
