"""A comparison of models or prompts as terminal text, Markdown and JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from gate.report import overall, phrases, side_by_side
from gate.report.call_cost import latency, money
from gate.report.escape import markdown, one_line, sentence
from gate.report.json_csv import report_json, slice_fields, spend_fields
from gate.report.sentences import say_all, slice_name, wins
from gate.text import NO_VALUE, count, list_ids, percent, points, shorten
from gate.verdict.compare.results import (
    CompareResult,
    Doubt,
    Entry,
    Judgement,
    Standing,
    SuiteComparison,
)
from gate.verdict.groups.slices import ACCURACY, STABILITY
from gate.verdict.results.facts import SliceKind
from gate.verdict.results.side_by_side import SideBySide

STANDINGS = {
    Standing.CURRENT: "current",
    Standing.BETTER: "better",
    Standing.NO_WORSE: "no worse",
    Standing.UNDECIDED: "undecided",
    Standing.WORSE: "worse",
    Standing.ERROR: "not measured",
}
HEADER = (
    *("Candidate", "Verdict", "Accuracy", "Difference (95% interval)", "Stability"),
    *("Worst slice", "Cost of 1,000 calls", "Median latency"),
)
_OWN_SETTINGS = (
    "To change a setting for this candidate alone, add it after the name, as in "
    "`--model {},temperature=none`. Others are `params.NAME=null` and `api=responses`."
)


def headline(suite: SuiteComparison) -> str:
    own, best, fine = suite.entries[0], suite.cheapest, suite.no_worse
    if not fine:
        worse = all(entry.judgement.standing is Standing.WORSE for entry in suite.entries[1:])
        return f"No candidate {'is as good as' if worse else 'was shown to match'} {own.name}."
    better = [entry.name for entry in fine if entry.judgement.standing is Standing.BETTER]
    lead = f"Better than {own.name}: {list_ids(better)}. " if better else ""
    if best is None:
        if others := [entry.name for entry in fine if entry.name not in better]:
            lead += f"No worse than {own.name}: {list_ids(others)}. "
        return f"{lead}To rank them by cost, give each `prices=INPUT/OUTPUT` in one currency."
    now = f", against {money(own.cost)} now" if own.price is not None else ""
    unpriced = [entry.name for entry in fine if entry.price is None]
    return (
        f"{lead}{best.name} is the cheapest candidate that is no worse: {money(best.cost)} for "
        f"1,000 calls{now}."
        + (f" The cost of {list_ids(unpriced)} is unknown." if unpriced else "")
    )


def cells(entry: Entry) -> list[str]:
    found = entry.judgement
    whole, change, worst = found.overall, found.change, found.worst_slice
    difference = NO_VALUE
    if change:
        gain = points(change.after - change.before)
        difference = f"{gain:{'+' if gain else ''}} ({overall.interval(change)})"
    elif pairs := found.pairs:
        difference = wins(pairs.better, pairs.worse)
    name = worst and shorten(f"{worst.slice.kind} {worst.slice.name}", 32)
    return [
        shorten(entry.name, 60),
        STANDINGS[found.standing],
        percent(whole.accuracy if whole else None),
        difference,
        percent(whole.stability if whole else None),
        f"{name} {overall.before_and_after(worst.change)}" if worst else NO_VALUE,
        money(entry.cost),
        latency(entry.cost),
    ]


def explanations(suite: SuiteComparison) -> Iterator[str]:
    for entry in suite.entries:
        found = entry.judgement
        for part in found.parts or [found]:
            if part.standing not in (Standing.CURRENT, Standing.ERROR):
                how = "Side by side, " if part.side_by_side else "On the graded cases, "
                yield f"{how if found.parts else ''}{entry.name} {_verdict(part, suite)}"
        for error in say_all(found.errors)[:5]:
            yield f"{entry.name}: {error}"
        if found.refused and entry is not suite.entries[0]:
            yield _OWN_SETTINGS.format(entry.model)


def _by_pairs(found: Judgement, pairs: SideBySide) -> str:
    counts = f"its reply is {wins(pairs.better, pairs.worse)} and the same in {pairs.same:,}."
    remarks = say_all(found.remarks)
    if found.standing is Standing.NO_WORSE:
        remarks += (f"A loss of {points(pairs.detectable or 0)} points would have shown.",)
    elif found.standing is Standing.UNDECIDED and not remarks:
        remarks = ("A loss beyond the tolerance is possible. More cases would tell.",)
    return " ".join([f"is {STANDINGS[found.standing]}: {counts}", *remarks])


def _verdict(found: Judgement, suite: SuiteComparison) -> str:
    return _by_pairs(found, found.side_by_side) if found.side_by_side else _by_grading(found, suite)


def _by_grading(found: Judgement, suite: SuiteComparison) -> str:
    if found.standing is Standing.NO_WORSE:
        return f"is no worse, within the tolerance of {found.within * 100:.3g} points."
    if found.doubt is Doubt.BLIND:
        return (
            "is undecided: nearly every reply is wrong on both sides, or empty or refused on one, "
            "so no loss could have shown. Look at the replies with `prompt-gate run`."
        )
    if found.reason is None or found.fall is None:
        return "is undecided: too little could be measured."
    ends = list(map(percent, found.fall))
    if isinstance(found.reason, str):
        what = f"accuracy on the case {found.reason}"
    elif found.reason in (ACCURACY, STABILITY):
        what = str(found.reason.kind)
    elif found.reason.kind is SliceKind.SCORE:
        what, ends = f"the mean score for {found.reason.name}", [f"{end:.2f}" for end in found.fall]
    else:
        what = f"accuracy on {slice_name(found.reason)}"
    moved = f"{what} went from {' to '.join(ends)}"
    if found.stopped_early:
        moved += f" in the first {count(found.samples, 'sample')}, where it was stopped"
    if found.standing is not Standing.UNDECIDED:
        return f"is {STANDINGS[found.standing]}: {moved}. Fresh samples confirmed it."
    if found.doubt is Doubt.UNCONFIRMED:
        return f"is undecided: {moved}, but that was not confirmed on fresh samples."
    if found.doubt is Doubt.REAL_BUT_NOT_WORSE:
        return f"is undecided: {moved}. Whether that matters is for you to judge."
    more = "More cases" if suite.pooled else "More samples (`--runs`)"
    return f"is undecided: {moved}, and a loss beyond tolerance is possible. {more} would tell."


def method(suite: SuiteComparison) -> str:
    how = "together" if suite.pooled else "together and one by one"
    graded = (
        f"{count(suite.cases, 'case')}, judged {how}, with up to {count(suite.runs, 'sample')} "
        "each. Stability is how often two replies agree."
    )
    paired = (
        f"{suite.judge} compared the replies side by side, on up to {count(suite.cases, 'case')}."
    )
    return " ".join([graded] * bool(suite.runs) + [paired] * bool(suite.judge))


def compare_text(result: CompareResult) -> str:
    blocks = []
    for suite in result.suites:
        rows = [[one_line(cell) for cell in cells(entry)] for entry in suite.entries]
        blocks += [
            one_line(f"{suite.name}: {headline(suite)}"),
            tabulate(rows, [name.replace(" ", "\n", 1) for name in HEADER], disable_numparse=True),
            "\n".join(map(one_line, [*explanations(suite), method(suite)])),
        ]
    closing = [*(f"note: {one_line(text)}" for text in result.notices), spent(result)]
    return "\n\n".join([*blocks, "\n".join(closing)])


def compare_markdown(result: CompareResult) -> str:
    blocks = []
    for suite in result.suites:
        rows = [HEADER, ["---"] * len(HEADER), *(map(markdown, cells(e)) for e in suite.entries)]
        blocks += [
            f"**{markdown(suite.name)}: {sentence(headline(suite))}**",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\n".join(f"- {sentence(text)}" for text in explanations(suite)),
            markdown(method(suite)),
        ]
    closing = [
        *map(sentence, result.notices),
        f"<sub>Prompt Gate · {markdown(spent(result))}</sub>",
    ]
    return "\n\n".join([*blocks, *closing]) + "\n"


def spent(result: CompareResult) -> str:
    return f"This comparison took {phrases.spend(result.spend, latency=False)}"


def compare_json(result: CompareResult) -> str:
    suites = [
        {
            "name": suite.name,
            "summary": headline(suite),
            "cases": suite.cases,
            "pooled": suite.pooled,
            "tolerance": asdict(suite.tolerance),
            "cheapest": suite.cheapest.name if suite.cheapest else None,
            "current": _entry(suite.entries[0]),
            "candidates": [_entry(entry) for entry in suite.entries[1:]],
            "notes": list(explanations(suite)),
        }
        for suite in result.suites
    ]
    spend = spend_fields(result.spend)
    return report_json(**spend, partial=result.partial, notices=result.notices, suites=suites)


def _entry(entry: Entry) -> dict[str, Any]:
    found = entry.judgement
    whole, change = found.overall, found.change
    return {
        "name": entry.name,
        "provider": entry.provider,
        "model": entry.model,
        "verdict": found.standing,
        "accuracy": whole and whole.accuracy,
        "difference": change and change.after - change.before,
        "interval": change and change.interval,
        "stability": whole and whole.stability,
        "worst_slice": found.worst_slice and slice_fields(found.worst_slice),
        "usage": entry.cost and asdict(entry.cost),
        "cases": whole.cases if whole else 0,
        "samples": found.samples,
        "stopped_early": found.stopped_early,
        "errors": say_all(found.errors),
        "side_by_side": side_by_side.fields(found.pairs),
    }
