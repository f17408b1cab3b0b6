"""The page for `check`: base beside head."""

from gate.report.html.bars import stacked_bars
from gate.report.html.page import render
from gate.report.html.review import review_data
from gate.report.html.views import STABLY_WRONG, Card, Tag, charts, tag_counts
from gate.report.sentences import say_all
from gate.report.view import Look, Mood, Row, SuiteView, suite_view
from gate.verdict.results.check import CheckResult, Status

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


def check_page(result: CheckResult) -> str:
    views = [suite_view(suite) for suite in result.worst_first]
    looks = [Look.ERROR if result.errors else Look.SKIPPED, *(view.look for view in views)]
    look = min(looks, key=list(Look).index)
    sections = list(map(_section, views))
    return render("check.html", title=look.title, mood=look.mood, result=result, sections=sections)


def _section(view: SuiteView) -> dict[str, object]:
    places = {row: place for place, row in enumerate(view.moved)}

    def worst_first(row: Row) -> tuple[int, bool, int, float]:
        head = row.case.head
        accuracy = 1.0 if head is None or head.accuracy is None else head.accuracy
        return row.case.status.rank, head is None, places.get(row, len(places)), accuracy

    rows, slices = sorted(view.rows, key=worst_first), view.suite.slices
    cards = list(map(_card, rows))
    return {
        "view": view,
        "review": review_data(view.suite),
        "rows": rows,
        "cards": cards,
        "tags": tag_counts(cards, _FILTERS),
        "charts": charts(cards, [row.case.head for row in rows]),
        # All of them where they fit, and otherwise those that moved.
        "slices": [s for s in slices if s.moved or len(slices) <= _MOST_SLICES][:_MOST_SLICES],
    }


def _card(row: Row) -> Card:
    case = row.case
    skipped = case.status is Status.UNCHANGED and case.head is None
    tag = _NOT_RUN if skipped else _TAGS[case.status]
    control = None if case.control is case.base else case.control
    arms = [("Base", case.base), ("Control", control), ("Head", case.head)]
    return Card(
        case=case,
        label=_NOT_RUN.name if skipped else row.label,
        tags=(tag, STABLY_WRONG) if case.head and case.head.stably_wrong else (tag,),
        bars=stacked_bars(arms, case.acceptable),
        notes=say_all(case.notes),
        replies=tuple(("", example) for example in case.examples),
    )
