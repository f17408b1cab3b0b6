"""The page for `run`: one bar for each temperature."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gate.report import phrases
from gate.report.html.bars import stacked_bars
from gate.report.html.page import render
from gate.report.html.views import STABLY_WRONG, Card, Charts, Tag, charts, tag_counts
from gate.report.sentences import say, say_all
from gate.report.view import Mood
from gate.text import count
from gate.verdict.results.run import Measurement, RunResult, SuiteRun

_FAILED = Tag("failed", "bad")
_ERROR = Tag("not measured", "warn")
_ONLY_AT_ZERO = Tag("right only at temperature 0", "warn")
_UNSTABLE = Tag("unstable", "warn")
_WRONG_ONCE = Tag("wrong in its one sample", "warn")
_FINE = Tag("fine", "good")
_WORST_FIRST = (_FAILED, _ERROR, STABLY_WRONG, _ONLY_AT_ZERO, _UNSTABLE, _WRONG_ONCE, _FINE)


@dataclass(frozen=True)
class _Section:
    name: str
    runs: list[tuple[SuiteRun, Charts]]
    warnings: tuple[str, ...]
    cards: list[Card]
    tags: dict[Tag, int]

    @property
    def mood(self) -> Mood:
        if _FAILED in self.tags or any(say_all(run.failures) for run, _ in self.runs):
            return "bad"
        return "warn" if _ERROR in self.tags else "info"


def run_page(result: RunResult) -> str:
    by_name = phrases.runs_by_name(result)
    sections = [
        _section(name, runs, result.only_at_zero.get(name, ())) for name, runs in by_name.items()
    ]
    cases = count(sum(len(section.cards) for section in sections), "case")
    title, mood = {
        0: (f"{cases} measured", "info"),
        1: ("A requirement is not met", "bad"),
        3: ("Some cases could not be measured", "warn"),
    }[result.exit_code()]
    return render("run.html", title=title, mood=mood, result=result, sections=sections)


def _section(name: str, runs: Sequence[SuiteRun], only_at_zero: Collection[str]) -> _Section:
    by_id: dict[str, list[tuple[str, Measurement]]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            by_id[case.id].append((f"T {phrases.temperature(run.temperature)}", case))
    cards = sorted(
        (_card(arms, case_id in only_at_zero) for case_id, arms in by_id.items()), key=_worst_first
    )
    return _Section(
        name=name,
        runs=[(run, _charts(run, cards)) for run in runs],
        warnings=say_all(warning for run in runs for warning in run.warnings),
        cards=cards,
        tags=tag_counts(cards, _WORST_FIRST),
    )


def _charts(run: SuiteRun, cards: Sequence[Card]) -> Charts:
    tallies = {case.id: case.tally for case in run.cases}
    return charts(cards, [tallies.get(card.case.id) for card in cards])


def _card(arms: Sequence[tuple[str, Measurement]], only_at_zero: bool) -> Card:
    found = {tag for _, case in arms for tag in _problems(case)}
    if only_at_zero:
        found.add(_ONLY_AT_ZERO)
    if STABLY_WRONG in found:
        found.discard(_UNSTABLE)
    tags = tuple(sorted(found, key=_WORST_FIRST.index)) or (_FINE,)
    first = arms[0][1]
    named = arms if len(arms) > 1 else [("", first)]
    return Card(
        case=first,
        label=", ".join(tag.name for tag in tags),
        tags=tags,
        bars=stacked_bars([(name, case.tally) for name, case in arms], first.acceptable),
        notes=tuple(
            f"{name}: {say(text)}" if name else say(text)
            for name, case in named
            for text in (case.failure, case.error)
            if text
        ),
        replies=tuple((name, example) for name, case in named for example in case.examples),
    )


def _problems(case: Measurement) -> list[Tag]:
    tally = case.tally
    tags = [_FAILED] if case.failure else []
    if case.error or tally is None:
        tags.append(_ERROR)
    if tally and tally.stably_wrong:
        tags.append(STABLY_WRONG)
    elif tally and tally.stability is None:
        tags += [_WRONG_ONCE] if tally.right == 0 else []
    elif tally and (tally.stability if tally.accuracy is None else tally.accuracy) != 1:
        tags.append(_UNSTABLE)
    return tags


def _worst_first(card: Card) -> tuple[int, float]:
    rates = (rate.share for bar in card.bars if (rate := bar.accuracy or bar.stability))
    return _WORST_FIRST.index(card.tags[0]), min(rates, default=0.0)
