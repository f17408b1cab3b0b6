"""Finding a suite's labels in free text."""

import re
from collections import Counter
from functools import cache, lru_cache
from unicodedata import category

from gate.suites.normalize import label_key, label_parts, plain

DECORATION = " \t\n*_`\"'.!:[]()"
# The scripts that put spaces between words. In the others, such as Thai, a label needs no spaces.
_SPACED = (
    "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u10a0-\u10ff\u1200-\u167f\u1800-\u18af"
    "\u1c50-\u1cbf\u1e00-\u1fff\u2d30-\u2d7f"
)
_PUNCTUATION = "".join(c for c in map(chr, range(0x370, 0x2000)) if category(c).startswith("P"))
_LETTER = f"(?-i:(?![{_PUNCTUATION}])[{_SPACED}])"
# Korean spaces its words, but joins endings to them. So a word has an edge only at its start.
_HANGUL = "(?-i:[\uac00-\ud7a3])"
# A sign that makes another name of a word: C++, A+, C#, B-. Not so in "A+B" or "B- Paris".
_SIGN = (
    r"\+\+|\+(?!\w)|(?<=\b[A-Za-z])(?:#(?!#)|[♯♭])"
    r"|(?-i:(?<=\b[A-Z])|(?<=\b[A-Z]{2})|(?<=\b[A-Z]{3}))--?(?-i:(?![\w>-]| [A-Z0-9]))"
)
_NOT_THE_WORD = {
    "I": r"(?!'[a-z]| (?!(?:is|and|or|because)\b)[a-z])",
    # The article opens a sentence, and is followed by neither a verb nor a conjunction.
    "A": r"(?:(?<=[^.!?] A)|(?! (?!(?:and|or|but|because|since|for|with|not|also|can|cannot|did"
    r"|may|might|must|will|\w+ould)\b)[a-z]++(?<!s)(?<!ed)(?<!ly)(?!')))",
}
"""What must follow a one-letter label that is also an English word."""


def exact_label(text: str, labels: tuple[str, ...]) -> str | None:
    """The label that equals the whole text, ignoring Markdown and punctuation around it."""
    if len(text) > 1000:
        return None
    bare, by_key = label_key(_undecorated(text)), _by_key(labels)
    return by_key.get(label_key(text)) or _by_bare_key(labels).get(bare) or by_key.get(bare)


def _undecorated(text: str) -> str:
    """The dot of `.NET` or `.5` is part of the word."""
    text = plain(text).rstrip(DECORATION)
    start = len(text) - len(text.lstrip(DECORATION))
    return text[start - bool(re.search(r"(?<!\.)\.\Z", text[:start])) :]


def leading_label(text: str, labels: tuple[str, ...]) -> tuple[str | None, str]:
    """The longest label that the text starts with, and the text after it."""
    if whole := exact_label(text, labels):
        return whole, ""
    by_key, text = _by_bare_key(labels), text.lstrip(DECORATION.replace(".", ""))
    start = text.casefold()
    likely = {label for key, label in by_key.items() if start.startswith(key.split()[0])}
    bare = {
        name: label
        for spelled, label in _names(labels).items()
        if label in likely
        for name in (plain(spelled).strip(DECORATION), _undecorated(spelled))
    }
    if bare:
        pattern, ordered = _pattern(tuple(bare))
        if match := pattern.match(text):
            return bare[ordered[(match.lastindex or 1) - 1]], text[match.end() :]
    return None, text


def find_labels(text: str, labels: tuple[str, ...]) -> list[str]:
    """Every mention of a label, in order. The longest wins where two overlap."""
    if whole := exact_label(text, labels):
        return [whole]
    text = plain(text).replace("\\_", "_")
    # A search for thousands of labels is slow, so skip those with a word that the text lacks.
    lowered = text.casefold()
    occurs = cache(lowered.__contains__)
    names = _names(labels)
    keys = _by_key(tuple(names))
    likely = tuple(name for key, name in keys.items() if all(map(occurs, key.split())))
    pattern, ordered = _pattern(likely)
    matches = pattern.finditer(text) if likely else ()
    found = [(names[ordered[(match.lastindex or 1) - 1]], match[0]) for match in matches]
    if not found:  # "B) Paris" gives the label (B).
        label, rest = leading_label(text[:500], labels)
        return [label] if label and rest.startswith((")", ".", ":", "*")) else []
    # Beside another label, the word "unknown" is prose rather than the label UNKNOWN.
    deliberate = [
        label
        for label, written in found
        if not (label.isalpha() and label.isupper() and written.islower())
    ]
    return deliberate or [label for label, _ in found]


@lru_cache(maxsize=256)
def _names(labels: tuple[str, ...]) -> dict[str, str]:
    """Each label by its name, and `lost?` also by `lost`, unless another label reads the same."""
    short = {label: plain(label).rstrip("?! ") for label in labels}
    counts = Counter(map(label_key, short.values()))
    unique = {name: label for label, name in short.items() if counts[label_key(name)] == 1}
    return {label: label for label in labels} | {
        name: label for name, label in unique.items() if name and name != plain(label)
    }


@lru_cache(maxsize=256)
def _by_key(labels: tuple[str, ...]) -> dict[str, str]:
    return {label_key(label): label for label in labels}


@lru_cache(maxsize=256)
def _by_bare_key(labels: tuple[str, ...]) -> dict[str, str]:
    """Also finds `(A)` by `a`, unless another label reads the same without its punctuation."""
    keys = {
        (label_key(bare), label): None
        for name, label in _names(labels).items()
        for bare in (plain(name).strip(DECORATION), _undecorated(name))
    }
    counts = Counter(key for key, _ in keys)
    exact = _by_key(labels)
    return {k: label for k, label in keys if k and (counts[k] == 1 or exact.get(k) == label)}


@lru_cache(maxsize=256)
def _pattern(labels: tuple[str, ...]) -> tuple[re.Pattern[str], list[str]]:
    ordered = sorted(labels, key=len, reverse=True)
    choices = "|".join(f"({_spellings(label)})" for label in ordered)
    before = rf"(?<!{_LETTER})(?<!{_LETTER}_)(?<!{_HANGUL}(?={_HANGUL}))(?<!\bnon-)"
    # A digit does not start a label after a decimal point or a minus sign.
    before += r"(?<![0-9][.,](?=[0-9]))(?<!(?<![\w.)])[-.](?=[0-9]))"
    before += r"(?<!(?<![^\s*`(:])\.(?=[A-Za-z]))"  # .NET
    after = rf"(?!_?{_LETTER}|(?<=[0-9])[.,][0-9]|{_SIGN})"
    return re.compile(f"{before}(?:{choices}){after}", re.IGNORECASE), ordered


def _spellings(label: str) -> str:
    first, *rest = label_parts(label)
    pattern = re.escape(first)
    for before, part in zip([first, *rest], rest, strict=False):
        between_digits = before[-1].isdigit() and part[0].isdigit()
        pattern += f"[ _-]{{{int(between_digits)},3}}{re.escape(part)}"
    pattern += _NOT_THE_WORD.get(label, "")
    # A one-letter label keeps its case, or every "a" would be the answer A.
    return f"(?-i:{pattern})" if len(label) == 1 else pattern
