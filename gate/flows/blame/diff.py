"""Cutting the difference between two texts into hunks, lines and sentences."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, islice, product

from gate.messages import digest
from gate.verdict.blame.halving import Part, edits_of

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SENTENCE = re.compile(r"\r?\n|\\n|^[ \t]+|.+?(?:[.!?](?= )|[。！？]|(?=\r?\n|\\n|\Z))")
"""A line break may be escaped, as in a JSON string or a constant."""
_WORD = re.compile(r"[^\W\u2e80-\ud7ff]+|\w")
"""In scripts that have no spaces, each character counts as a word."""
_ALIKE = 0.5
"""Two lines are one line, edited, if the longer has this share of the shorter one's words."""
_MOST_PAIRS = 250_000
_MOST_RENUMBERINGS = 50

Span = tuple[int, int, int, int]
"""The start and end in the old text, then in the new."""


def lines_of(text: str) -> list[str]:
    """Split as git does: only at a line feed."""
    return _LINE.findall(text)


@dataclass(frozen=True, order=True)
class Edit:
    """One of the smallest differences. Edits sort in the order of the text."""

    file: str
    start: int
    old_start: int
    old: str
    new: str

    @property
    def is_blank(self) -> bool:
        return self.old.replace("\\n", "").strip() == self.new.replace("\\n", "").strip()

    def is_inside(self, other: "Edit") -> bool:
        starts = self.start - other.start, self.old_start - other.old_start
        room = len(other.new) - len(self.new), len(other.old) - len(self.old)
        return self != other and all(0 <= at <= most for at, most in zip(starts, room, strict=True))


class Differences:
    def __init__(self) -> None:
        self.edits: dict[str, Edit] = {}
        self.hunks: list[Part] = []
        self._seen: Counter[str] = Counter()

    def add(self, file: str, old: str, new: str, unit: str = "sentence") -> None:
        """The smallest part is a `sentence`, a `line` or the `file`."""

        def part(span: Span, splitters: Sequence[Callable[[str], list[str]]]) -> Part:
            a1, a2, b1, b2 = span
            was, now = _words(old[a1:a2]), _words(new[b1:b2])
            in_line = unit == "sentence" and lines_of not in splitters
            if was and now and in_line and not _likeness(was, now):
                # The harm may be in what was removed. If the new text goes, the old comes back.
                gone, added = part((a1, a2, b1, b1), splitters), part((a2, a2, b1, b2), splitters)
                both = Part(gone.edits | added.edits)
                return Part(both.edits, (gone, *(added.smaller or [both])))
            if splitters:
                pieces = _spans(old, new, span, splitters[0], _pair_up)
                smaller = [part(piece, splitters[1:]) for piece in pieces]
            else:
                return Part(frozenset([self._keep(Edit(file, b1, a1, old[a1:a2], new[b1:b2]))]))
            worded = [p for p in smaller if not all(self.edits[key].is_blank for key in p.edits)]
            return Part(edits_of(smaller), worded[0].smaller if len(worded) == 1 else (*worded,))

        hunks = _spans(old, new, (0, len(old), 0, len(new)), lines_of, lambda a, b, span: [span])
        cuts = {"file": (), "line": (lines_of,), "sentence": (lines_of, _SENTENCE.findall)}
        self.hunks += [part(hunk, cuts[unit]) for hunk in hunks]

    def _keep(self, edit: Edit) -> str:
        content = digest(edit.old.strip(), edit.new.strip())[:8]
        self._seen[content] += 1
        key = f"{content}-{self._seen[content]}"
        self.edits[key] = edit
        return key


def renumbered(keys: Collection[str], known: Collection[str]) -> Iterator[dict[str, str]]:
    """What the keys may have become, if edits with the same text have come or gone above them."""
    parts = {key: key.partition("-")[::2] for key in keys}
    times = Counter(key.partition("-")[0] for key in known)
    last = {text: int(n) for text, n in sorted(parts.values(), key=lambda part: int(part[1]))}
    shifts = (sorted(range(1 - n, times[text] - n + 1), key=abs) for text, n in last.items())
    for chosen in islice(product(*shifts), _MOST_RENUMBERINGS):
        shift = dict(zip(last, chosen, strict=True))
        found = {key: f"{text}-{int(n) + shift[text]}" for key, (text, n) in parts.items()}
        if all(key in known for key in found.values()):
            yield found


def undo(text: str, edits: Iterable[Edit]) -> str:
    result, position, edits = "", 0, sorted(edits)
    for edit, end in zip(edits, [*(edit.start for edit in edits[1:]), len(text)], strict=False):
        result += text[position : edit.start] + edit.old
        position = edit.start + len(edit.new)
        starts_line = not result[result.rfind("\n") + 1 :].strip() and not edit.new.endswith("\n")
        if starts_line and not edit.old and edit.new.strip() and text.startswith(" ", position):
            position += 1  # The space after a line's first sentence goes with it.
        stays = text[position:end]
        if not edit.new and edit.old.endswith((".", "!", "?")) and stays[:1].isalnum():
            result += " "  # A first sentence that comes back needs one.
    return result + text[position:]


def _spans(
    old: str,
    new: str,
    within: Span,
    split: Callable[[str], list[str]],
    divide: Callable[[list[str], list[str], Span], Iterable[Span]],
) -> Iterator[Span]:
    """Where the pieces differ. `divide` cuts up each run of differing pieces."""
    a, b = split(old[within[0] : within[1]]), split(new[within[2] : within[3]])
    at_a = list(accumulate(map(len, a), initial=within[0]))
    at_b = list(accumulate(map(len, b), initial=within[2]))
    for kind, a1, a2, b1, b2 in SequenceMatcher(None, a, b).get_opcodes():
        for i1, i2, j1, j2 in divide(a, b, (a1, a2, b1, b2)) if kind != "equal" else ():
            if a[i1:i2] != b[j1:j2]:
                yield at_a[i1], at_a[i2], at_b[j1], at_b[j2]


def is_alike(old: str, new: str) -> bool:
    return _likeness(_words(old), _words(new)) >= _ALIKE


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _likeness(one: set[str], other: set[str]) -> float:
    """The share of words in common, or 0 where they are not alike."""
    shared = len(one & other)
    return shared / len(one | other) if shared >= max(1, _ALIKE * min(len(one), len(other))) else 0


def _pair_up(a: list[str], b: list[str], run: Span) -> Iterator[Span]:
    """One piece at a time. Pieces that are alike are paired first, and the rest in order."""
    i, end_a, j, end_b = run
    words_a = {n: _words(a[n]) for n in range(i, end_a)}
    words_b = {n: _words(b[n]) for n in range(j, end_b)}
    pairs = product(words_a, words_b) if len(words_a) * len(words_b) <= _MOST_PAIRS else ()
    scores = ((_likeness(words_a[x], words_b[y]), x, y) for x, y in pairs)
    alike: list[tuple[int, int]] = []
    for _, x, y in sorted((-score, x, y) for score, x, y in scores if score):
        if all((x - other_x) * (y - other_y) > 0 for other_x, other_y in alike):
            alike.append((x, y))
    for x, y in sorted([*alike, *((x + 1, y + 1) for x, y in alike), (end_a, end_b)]):
        while i < x or j < y:
            next_i, next_j = min(i + 1, x), min(j + 1, y)
            yield i, next_i, j, next_j
            i, j = next_i, next_j
