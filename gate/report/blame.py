"""The sentences that say which part of an edit causes a loss."""

from collections.abc import Callable, Sequence
from typing import Any

from gate.report.escape import code, fenced, markdown, one_line
from gate.text import count, shorten
from gate.verdict.results.blame import Answer, Blame, Place, Share

_MOST_PLACES = 6


def blame_text(blame: Blame) -> str:
    return one_line(_sentences(blame, '"{}"'.format, str, str))


def blame_markdown(blame: Blame) -> str:
    return _sentences(blame, lambda text: f"*{markdown(text)}*", code, markdown)


def patch_markdown(patch: str, most_characters: int) -> str:
    exact = "`prompt-gate check --patch FILE` writes it, and the action saves it as `fix.patch`."
    if len(patch) > most_characters:
        return f"It is too long to show here. {exact}"
    block = fenced(patch.removesuffix("\n"), "diff")
    if patch not in block:
        return f"{block}\n\nSome of its characters cannot be copied from here. {exact}"
    return f"{block}\n\nSave it in the repository's root, and run `git apply` on it."


def blame_fields(blame: Blame | None) -> dict[str, Any]:
    """For a suite in the JSON report."""
    if blame is None:
        return {"blame": [], "blame_search": None}
    measured = {
        "broken": blame.recovered.total,
        "broken_tried": blame.recovered.tried,
        "recovered": blame.recovered.good,
        "fixes": blame.fixes_kept.total,
        "fixes_tried": blame.fixes_kept.tried,
        "fixes_kept": blame.fixes_kept.good,
    }
    places = [{**vars(place), "kind": blame.answer, **measured} for place in blame.places]
    search = {"kind": blame.answer, "samples": blame.samples, "summary": blame_text(blame)}
    return {"blame": places, "blame_search": search | {"patch": blame.patch or None}}


def _sentences(
    blame: Blame,
    quote: Callable[[str], str],
    file: Callable[[str], str],
    plain: Callable[[str], str],
) -> str:
    def listed(places: Sequence[Place]) -> str:
        names = [_place(place, quote, file) for place in places[:_MOST_PLACES]]
        if len(places) > len(names):
            names.append(count(len(places) - len(names), "more place"))
        return "; ".join(names[:-1]) + "; and " + names[-1] if len(names) > 1 else names[0]

    places, parts = blame.places, len(blame.culprits)
    problem = plain(shorten(blame.problem, 500))
    match blame.answer:
        case Answer.NOT_SEARCHED:
            return f"There was no search for the line that causes this. {problem}"
        case Answer.UNFINISHED:
            return f"The search for the line that causes this did not finish. {problem}"
        case Answer.NO_SINGLE_PART:
            return f"No single part of this edit was found to cause the loss. {problem}".strip()
        case Answer.EACH:
            cause = f"{parts} parts of this edit each do harm: {listed(places)}."
            repair = "With both undone" if parts == 2 else "With all of them undone"
        case Answer.TOGETHER:
            undone = next(place for place in places if place.in_patch)
            cause = f"{parts} parts of this edit do harm only together: {listed(places)}."
            repair = f"Undoing one is enough. With {_lines(undone)} of {file(undone.file)} undone"
        case Answer.ONE if len(places) > 1:
            cause = f"One change in {len(places)} places causes this: {listed(places)}."
            repair = "With it undone"
        case Answer.ONE:
            place, name = places[0], listed(places)
            several = place.text and place.end_line > place.line
            verb, it = ("cause", "them") if several else ("causes", "it")
            cause = f"{name[0].upper()}{name[1:]}{',' if place.text else ''} {verb} this."
            repair = "With the old text back" if place.old_text else f"Without {it}"
    return f"{cause} {repair}, {_measured(blame)}. {problem}".strip()


def _place(place: Place, quote: Callable[[str], str], file: Callable[[str], str]) -> str:
    where = f"{_lines(place)} of {file(place.file)}"
    words = shorten(place.text or place.old_text, 120)
    shown = quote(words.removesuffix(".").rstrip() or words) if words else "white space"
    return f"{where}, {shown}" if place.text else f"the change that removes {shown} at {where}"


def _lines(place: Place) -> str:
    one = place.line == place.end_line
    return f"line {place.line}" if one else f"lines {place.line} to {place.end_line}"


def _measured(blame: Blame) -> str:
    recovered = _share(blame.recovered, "broken case", "broken cases", "recover")
    if not blame.fixes_kept.total:
        return recovered
    return f"{recovered} and {_share(blame.fixes_kept, 'fix', 'fixes', 'remain')}"


def _share(share: Share, one: str, many: str, verb: str) -> str:
    if share.total == 1:
        return f"the {one} {verb}s" if share.good else f"the {one} does not {verb}"
    verb = f"{verb}s" if share.good == 1 else verb
    if share.tried < share.total:
        return f"{share.good} of {share.tried} {many} {verb} (a sample of the {share.total:,})"
    return f"{share.good} of the {share.total} {many} {verb}"
