"""The pull request comment and the job summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.report import advice, overall, phrases
from gate.report.blame import blame_markdown, patch_markdown
from gate.report.call_cost import check_spend, cost_change
from gate.report.escape import code, fenced, html_text, markdown, sentence
from gate.report.rerun import rerun_command
from gate.report.sentences import say_all
from gate.text import count, shorten
from gate.verdict.results.check import CaseResult, Cause, CheckResult, Status, SuiteResult, Verdict
from gate.verdict.results.run import RefreshResult, mean_accuracy, mean_stability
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
    for detail in _DETAILS:
        text = "\n\n".join(_blocks(result, detail)) + "\n"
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


def _blocks(result: CheckResult, detail: _Detail) -> Iterator[str]:
    active = phrases.active_suites(result)
    suites = active[: detail.suites]
    several = len(active) > 1
    lines = [f"**{phrases.ICONS[Verdict.ERROR]} Nothing was measured**"] if result.errors else []
    lines += [_headline(suite) for suite in suites]
    if len(active) > len(suites):
        lines.append(f"…and {count(len(active) - len(suites), 'more suite')}.")
    yield "\\\n".join(lines) or f"**{phrases.ICONS[Verdict.SKIPPED]} {phrases.NOTHING_CHANGED}**"
    yield from (fenced(error[:3000]) for error in result.errors)
    weakened = [f"{s.name}: {text}" if several else text for s in active for text in s.weakenings]
    blocks = [_alert("WARNING", "This change weakens the suite:", weakened, detail.sentences)]
    for suite in suites:
        if section := list(filter(None, _what_moved(suite, detail))):
            blocks += [f"#### {markdown(suite.name)}", *section] if several else section
    blocks.append(_alert("NOTE", None, result.notices, detail.sentences))
    if step := advice.next_step(result, pull_request=True):
        blocks.append(f"**Next:** {sentence(step)}")
    for suite in suites:
        blocks += _folded(suite, f"{shorten(suite.name, 60)}: " if several else "", detail)
    yield from filter(None, blocks)
    base = f" · compared with {code(result.base_commit[:7])}" if result.base_commit else ""
    yield f"<sub>Prompt Gate · {markdown(check_spend(result))}{base}</sub>"


def _headline(suite: SuiteResult) -> str:
    name = markdown(shorten(suite.name, 100))
    title = f"**{phrases.ICONS[suite.verdict]} {name}: {sentence(phrases.headline(suite))}**"
    figures = filter(None, [overall.summary(suite), cost_change(suite)])
    return "\\\n".join([title, *map(markdown, figures)])


def _what_moved(suite: SuiteResult, detail: _Detail) -> Iterator[str]:
    yield _list(overall.moved_slices(suite), min(_MOST_SLICES, detail.sentences))
    cases, folded, unlisted = _split(suite, detail)
    yield _cases(suite, cases)
    if unlisted:
        yield f"…and {count(len(folded) + unlisted, 'more case')}, too many to list here."
    if suite.blame:
        yield blame_markdown(suite.blame)
    yield from map(_sentence, advice.explanations(suite)[: detail.sentences])
    yield _alert("IMPORTANT", None, say_all(suite.warnings), detail.sentences)
    if suite.reused:
        yield "This suite is as it was when it was last measured, so that verdict stands."


def _split(suite: SuiteResult, detail: _Detail) -> tuple[list[CaseResult], list[CaseResult], int]:
    """The cases that moved: those to show, those to fold away, and how many more there are."""
    cases = [case for case in advice.moved(suite) if case.head]
    shown = cases[: detail.moved]
    if len(cases) > detail.moved:  # A long list waits behind the fold, with the good news.
        shown = [case for case in shown[:_WORST_FEW] if case.status is not Status.IMPROVED]
    rest = [c for c in cases if c.status is not Status.UNCHANGED and all(c is not s for s in shown)]
    omitted = sum(n for status, n in suite.omitted.items() if status is not Status.UNCHANGED)
    return shown, rest[: detail.folded], len(rest[detail.folded :]) + omitted


def _folded(suite: SuiteResult, prefix: str, detail: _Detail) -> Iterator[str]:
    if suite.blame and suite.blame.patch:
        patch = patch_markdown(suite.blame.patch, detail.diff)
        yield _details(f"{prefix}A patch that undoes the cause", patch)
    if detail.examples and (command := rerun_command(suite)):
        yield _details(f"{prefix}Check these cases on your machine", fenced(command, "sh"))
    folded = _split(suite, detail)[1]
    yield _details(f"{prefix}{count(len(folded), 'more case')} that moved", _cases(suite, folded))
    moved = advice.moved(suite)
    shown = {id(case) for case in moved}
    quiet = [case for case in suite.cases if case.head and id(case) not in shown]
    if detail.folded and len(quiet) <= _MOST_UNCHANGED and not suite.omitted:
        yield _details(prefix + count(len(quiet), "unchanged case"), _cases(suite, quiet))
    with_replies = [case for case in moved if case.examples][: detail.examples]
    yield _details(f"{prefix}Example replies", "\n\n".join(map(_examples, with_replies)))
    if detail.diff and suite.prompt_diff:
        subject = suite.target.edited.capitalize()
        cut = "\n…" if len(suite.prompt_diff) > detail.diff else ""
        yield _details(
            f"{prefix}{subject} diff", fenced(suite.prompt_diff[: detail.diff] + cut, "diff")
        )
    if detail.examples:
        settings = [
            f"It runs {phrases.setting(suite)}.",
            overall.tolerances(suite),
            "Accuracy is how often a case is right; stability, how often its replies agree.",
            *filter(None, [overall.sensitivity(suite)]),
            *say_all(suite.notices),
        ]
        yield _details(f"{prefix}Settings", _list(settings, detail.sentences))


def _cases(suite: SuiteResult, cases: Sequence[CaseResult]) -> str:
    rates = phrases.rate_columns(suite)
    rows = [_row(case, case.head, rates) for case in cases if case.head]
    return _table(["Case", "Expected", *map(str.title, rates), "Now answers", ""], rows)


def _row(case: CaseResult, head: Tally, columns: Sequence[str]) -> list[str]:
    fallen = "stability" if case.cause is Cause.STABILITY else "accuracy"
    rates = [
        phrases.rate_change(case, name, "**" if case.status.blocks and name == fallen else "")
        for name in columns
    ]
    answers = [
        f"{code(shorten(answer, 30), in_table=True)}\xa0×{times}"
        for answer, times in list(head.answers.items())[:3]
    ]
    label = phrases.case_label(case).removeprefix("unchanged").removeprefix(", ")
    return [
        markdown(f'{shorten(case.id, 40)} "{shorten(case.input, 34)}"'),
        code(shorten(case.expected, 40), in_table=True) or phrases.NO_VALUE,
        *rates,
        ", ".join([*answers, "…"] if head.distinct > 3 else answers),
        label,
    ]


def _examples(case: CaseResult) -> str:
    blocks = [f"**{markdown(shorten(case.id, 60))}**: {markdown(shorten(case.input, 400))}"]
    for example in [example for example in case.examples if not example.right][:2] or case.examples[
        :1
    ]:
        why = f" ({markdown(example.detail)})" if example.detail else ""
        blocks += [f"Read as {code(example.answer)}{why}:", fenced(example.text or "(empty)")]
    return "\n\n".join(blocks)


def _table(header: list[str], rows: list[list[str]]) -> str:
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
    return f"<details><summary>{html_text(title)}</summary>\n\n{body}\n\n</details>" if body else ""
