"""The pull request comment and the job summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.report import advice, phrases, side_by_side
from gate.report.blame import blame_markdown, patch_markdown
from gate.report.call_cost import check_spend
from gate.report.escape import code, fenced, html_text, markdown, sentence
from gate.report.sentences import say_all
from gate.report.view import Look, Row, SuiteView, suite_view
from gate.text import count, shorten
from gate.verdict.results.check import CaseResult, Cause, CheckResult, Status
from gate.verdict.results.run import RefreshResult, mean_accuracy, mean_stability
from gate.verdict.results.side_by_side import Loss
from gate.verdict.tally import Tally

COMMENT_BYTES = 65_536
_MOST_UNCHANGED = 25
"""A longer list of cases where nothing happened is only counted."""
_MOST_SLICES, _WORST_FEW = 6, 5


@dataclass(frozen=True)
class _Detail:
    suites: int
    moved: int
    folded: int
    examples: int
    diff: int
    sentences: int


_DETAILS = (
    _Detail(suites=100, moved=10, folded=100, examples=8, diff=8000, sentences=30),
    _Detail(suites=50, moved=10, folded=25, examples=3, diff=2000, sentences=15),
    _Detail(suites=25, moved=5, folded=0, examples=1, diff=0, sentences=6),
    _Detail(suites=8, moved=3, folded=0, examples=0, diff=0, sentences=3),
    _Detail(suites=1, moved=1, folded=0, examples=0, diff=0, sentences=1),
)


def check_markdown(result: CheckResult, limit: int = COMMENT_BYTES) -> str:
    """At most `limit` bytes: detail is given up until it fits, the verdict and worst cases last."""
    views = [suite_view(suite) for suite in phrases.active_suites(result)]
    for detail in _DETAILS:
        text = "\n\n".join(_blocks(result, views, detail)) + "\n"
        if len(text.encode()) <= limit:
            break
    return text


def refresh_markdown(result: RefreshResult) -> str:
    rows = [
        [
            markdown(suite.name),
            "not recorded" if suite.errors else str(len(suite.recorded)),
            str(suite.kept),
            phrases.percent(mean_accuracy(list(suite.recorded.values()))),
            phrases.percent(mean_stability(list(suite.recorded.values()))),
        ]
        for suite in result.suites[:100]
        if suite.recorded or suite.errors
    ]
    trouble = [
        f"{s.name}: {text}" for s in result.suites for text in (*s.errors, *say_all(s.warnings))
    ]
    blocks = [
        f"**{phrases.refresh_headline(result)}**",
        _alert("WARNING", None, trouble, 20),
        _table(["Suite", "Cases recorded", "Kept", "Accuracy", "Stability"], rows),
        _list(result.notices, 20),
        f"<sub>{markdown(phrases.spend(result.spend))}</sub>",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(result: CheckResult, active: list[SuiteView], detail: _Detail) -> Iterator[str]:
    views, several = active[: detail.suites], len(active) > 1
    lines = [f"**{Look.ERROR.icon} Nothing was measured**"] if result.errors else []
    for view in views:
        name = markdown(shorten(view.suite.name, 100))
        lines += [f"**{view.look.icon} {name}: {sentence(view.headline)}**"]
        lines += map(sentence, view.figures)
    if len(active) > len(views):
        lines.append(f"…and {count(len(active) - len(views), 'more suite')}.")
    yield "\\\n".join(lines) or f"**{Look.SKIPPED.icon} {phrases.NOTHING_CHANGED}**"
    yield from (fenced(error[:3000]) for error in result.errors)
    weakened = [f"{v.suite.name}: {t}" if several else t for v in active for t in v.weakenings]
    blocks = [_alert("WARNING", "This change weakens the suite:", weakened, detail.sentences)]
    for view in views:
        if section := list(filter(None, _what_moved(view, detail))):
            blocks += [f"#### {markdown(view.suite.name)}", *section] if several else section
    blocks.append(_alert("NOTE", None, result.notices, detail.sentences))
    if step := advice.next_step(result, pull_request=True):
        blocks.append(f"**Next:** {sentence(step)}")
    for view in views:
        prefix = f"{shorten(view.suite.name, 60)}: " if several else ""
        blocks += [_details(prefix + title, body) for title, body in _folded(view, detail) if body]
    yield from filter(None, blocks)
    base = f" · compared with {code(result.base_commit[:7])}" if result.base_commit else ""
    yield f"<sub>Prompt Gate · {markdown(check_spend(result))}{base}</sub>"


def _what_moved(view: SuiteView, detail: _Detail) -> Iterator[str]:
    yield _list(view.slices, min(_MOST_SLICES, detail.sentences))
    if view.look.needs_attention:
        yield _losses(view, detail)
    shown, rest = _split(view, detail)
    yield _cases(view, shown)
    if view.unlisted or len(rest) > detail.folded:
        yield f"…and {count(len(rest) + view.unlisted, 'more case')}, too many to list here."
    if view.blame:
        yield blame_markdown(view.blame)
    yield from map(_sentence, view.explanations[: detail.sentences])
    yield _alert("IMPORTANT", None, view.warnings, detail.sentences)


def _losses(view: SuiteView, detail: _Detail) -> str:
    return "\n\n".join(map(_loss, view.losses[: detail.examples]))


def _loss(loss: Loss) -> str:
    replies = [markdown(text) or "(empty)" for text in (loss.old, loss.new)]
    blocks = [
        f"**{markdown(shorten(loss.id, 60))}**: {markdown(shorten(loss.input, 200))}",
        _table(["Old reply", "New reply"], [replies]),
        markdown(side_by_side.reason(loss)),
    ]
    return "\n\n".join(blocks)


def _split(view: SuiteView, detail: _Detail) -> tuple[Sequence[Row], Sequence[Row]]:
    """The cases that moved: those to show, and those to fold away."""
    shown = list(view.moved[: detail.moved])
    if len(view.moved) > detail.moved:  # A long list waits behind the fold, with the good news.
        shown = [row for row in shown[:_WORST_FEW] if row.case.status is not Status.IMPROVED]
    rest = (row for row in view.moved if row not in shown)
    return shown, [row for row in rest if row.case.status is not Status.UNCHANGED]


def _folded(view: SuiteView, detail: _Detail) -> Iterator[tuple[str, str]]:
    if view.blame and view.blame.patch:
        yield "A patch that undoes the cause", patch_markdown(view.blame.patch, detail.diff)
    if detail.examples and view.rerun:
        yield "Check these cases on your machine", fenced(view.rerun, "sh")
    if not view.look.needs_attention:
        yield "Where the old reply was better", _losses(view, detail)
    folded = _split(view, detail)[1][: detail.folded]
    yield f"{count(len(folded), 'more case')} that moved", _cases(view, folded)
    if detail.folded and len(view.quiet) <= _MOST_UNCHANGED:
        # Their mean may have moved, though no one of them did by enough to tell.
        together = any(finding.cause is Cause.MEAN for finding in view.suite.findings)
        name = "other case" if together else "unchanged case"
        yield count(len(view.quiet), name), _cases(view, view.quiet)
    with_replies = [row.case for row in view.moved if row.case.examples][: detail.examples]
    yield "Example replies", "\n\n".join(map(_examples, with_replies))
    if detail.diff and (diff := view.suite.prompt_diff):
        cut = diff[: detail.diff] + ("\n…" if len(diff) > detail.diff else "")
        yield f"{view.suite.target.edited.capitalize()} diff", fenced(cut, "diff")
    if detail.examples:
        yield "Settings", _list(view.settings + view.notices, detail.sentences)


def _cases(view: SuiteView, rows: Sequence[Row]) -> str:
    return _table(view.header, [_cells(row, row.case.head) for row in rows if row.case.head])


def _cells(row: Row, head: Tally) -> list[str]:
    case, rates = row.case, dict(row.rates)
    if case.status.blocks:
        rates[row.judged_by] = "{}{}**{}**".format(*rates[row.judged_by].rpartition(" "))
    answers = [
        f"{code(shorten(answer, 30), in_table=True)}\xa0×{times}"
        for answer, times in list(head.answers.items())[:3]
    ]
    return [
        markdown(f'{shorten(case.id, 40)} "{shorten(case.input, 34)}"'),
        code(shorten(case.expected, 40), in_table=True) or phrases.NO_VALUE,
        *rates.values(),
        ", ".join([*answers, "…"] if head.distinct > 3 else answers),
        row.label.removeprefix("unchanged").removeprefix(", "),
    ]


def _examples(case: CaseResult) -> str:
    blocks = [f"**{markdown(shorten(case.id, 60))}**: {markdown(shorten(case.input, 400))}"]
    wrong = [example for example in case.examples if not example.right]
    for example in wrong[:2] or case.examples[:1]:
        why = f" ({markdown(example.detail)})" if example.detail else ""
        blocks += [f"Read as {code(example.answer)}{why}:", fenced(example.text or "(empty)")]
    return "\n\n".join(blocks)


def _table(header: Sequence[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join(lines) if rows else ""


def _sentence(text: str) -> str:
    return sentence(shorten(text, 700))


def _list(texts: Sequence[str], most: int) -> str:
    more = [f"…and {len(texts) - most:,} more."] if len(texts) > most else []
    return "\n".join(f"- {_sentence(text)}" for text in (*texts[:most], *more))


def _alert(kind: str, title: str | None, texts: Sequence[str], most: int) -> str:
    if not texts:
        return ""
    body = _list(texts, most) if title or len(texts) > 1 else _sentence(texts[0])
    lines = [f"[!{kind}]", *([f"**{title}**"] if title else []), *body.split("\n")]
    return "\n".join(f"> {line}" for line in lines)


def _details(title: str, body: str) -> str:
    return f"<details><summary>{html_text(title)}</summary>\n\n{body}\n\n</details>"
