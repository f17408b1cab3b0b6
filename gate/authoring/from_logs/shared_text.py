"""Grouping calls by the prompt that made them, and finding the text that a group shares."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from os.path import commonprefix
from unicodedata import normalize

from gate.authoring.from_logs.pattern import Pattern
from gate.authoring.from_logs.redact import StandIns, has_details
from gate.authoring.names import slug
from gate.logs.types import Call, Message

MOST_PROMPTS = 20
INSTRUCTING = ("system", "developer")

_TOKEN = re.compile(r"[a-zA-Z0-9À-ɏ]+(?:[@./:+_-][a-zA-Z0-9À-ɏ]+)*|.", re.DOTALL)
_INSIDE_A_WORD = re.compile(r"(?<=[a-zA-Z0-9À-ɏ])[@./:+_-]?\w|(?<=\w[@./:+_-])\w")
_LABEL = re.compile(r"""(?:(\w+)["'*]*\s*[:=]|<(\w+)>|(?:^|\n)#+ (?:\w+ )*(\w+)\n)[\s"'`*#$-]*\Z""")
"""What stands before a variable: `Plan:`, `<context>` or a heading."""
_FILLER = {"you", "are", "a", "an", "the", "and", "of", "for", "to", "is", "your"}
_SUBSTANTIAL = 60


@dataclass
class Group:
    name: str
    calls: list[Call]
    parts: list[tuple[str, Pattern]]
    """The role and the shared text of each message of the prompt. Calls may have no prompt."""


def opening(call: Call) -> list[Message]:
    """The messages that hold the prompt: the instructions or, with none, the first message."""
    return list(takewhile(lambda m: m["role"] in INSTRUCTING, call.messages)) or call.messages[:1]


def _roles(call: Call) -> tuple[str, ...]:
    return tuple(message["role"] for message in opening(call))


def group_calls(calls: Sequence[Call]) -> list[Group]:
    """The commonest first. Each has a name of its own."""
    by_roles: dict[tuple[str, ...], list[Call]] = {}
    for call in calls:
        by_roles.setdefault(_roles(call), []).append(call)
    groups = [group for roles, some in by_roles.items() for group in _groups(roles, some)]
    groups.sort(key=lambda group: -len(group.calls))
    taken: Counter[str] = Counter()
    for group in groups:
        taken[group.name] += 1
        group.name += f"-{taken[group.name]}" * (taken[group.name] > 1)
    return groups


def one_group(calls: list[Call]) -> Group:
    """For calls that are known to share a prompt."""
    roles = Counter(_roles(call) for call in calls).most_common(1)[0][0]
    calls = [call for call in calls if _roles(call) == roles]
    parts = [(role, shared(_texts(calls, at), calls)) for at, role in enumerate(roles)]
    logged = Counter(call.prompt_name for call in calls).most_common(1)[0][0]
    start = StandIns().text(
        " ".join(text[:200] for _, part in parts for text in part.literals)[:400]
    )
    words = [word for word in slug(start).split("-") if word not in _FILLER][:3]
    name = normalize("NFKD", slug(logged) or "-".join(words)).encode("ascii", "ignore").decode()
    return Group(slug(name[:40]) or "prompt", calls, parts)


def _groups(roles: tuple[str, ...], calls: list[Call]) -> Iterator[Group]:
    left, own = calls, roles[0] in INSTRUCTING
    for _ in range(MOST_PROMPTS):
        if not left:
            return
        group = one_group(_with_commonest_run(left)[0] or left[:1])
        while narrower := _one_version(group):
            group = one_group(narrower)
        fits = [all(_fits(call, group)) for call in left]
        group.calls = [call for call, fit in zip(left, fits, strict=True) if fit]
        if not own and not _is_a_prompt(group, len(calls)):
            break
        left = [call for call, fit in zip(left, fits, strict=True) if not fit]
        yield group
    if left and not own:
        yield Group("calls", left, [])


def _is_a_prompt(group: Group, among: int) -> bool:
    """People's own messages share some words too."""
    part = group.parts[0][1]
    usual = part.size >= _SUBSTANTIAL or (part.size >= 10 and len(group.calls) > among / 2)
    return usual and len(set(_texts(group.calls, 0))) >= 3


def _fits(call: Call, group: Group) -> Iterator[bool]:
    for message, (_, part) in zip(call.messages, group.parts, strict=False):
        yield part.match(message["content"] or "") is not None


def _texts(calls: Sequence[Call], at: int) -> list[str]:
    return [call.messages[at]["content"] or "" for call in calls]


@lru_cache(maxsize=20_000)
def _runs(text: str) -> frozenset[int]:
    """Runs of words from both ends, where a prompt's own text is most likely to be."""
    head, tail = text[:300].split(), text[-200:].split()
    runs = (zip(*(words[at:] for at in range(5)), strict=False) for words in (head, tail))
    return frozenset([hash(text[:12]), *(hash(run) for some in runs for run in some)])


def _with_commonest_run(calls: list[Call], *, not_all: bool = False) -> tuple[list[Call], int]:
    """The calls that have the commonest run, and how many runs are as common."""
    texts = _texts(calls, 0)
    weights = Counter(run for text in texts[:1000] for run in _runs(text))
    if not_all:
        weights = Counter({run: n for run, n in weights.items() if n < len(texts[:1000])})
    most = max(weights.values(), default=0)
    best = {run for run, weight in weights.items() if weight == most}
    # Hashes differ from one process to the next, so a tie goes by the order of the calls.
    best = next((found for text in texts if (found := best & _runs(text))), best)
    having = [call for call, text in zip(calls, texts, strict=True) if best <= _runs(text)]
    return having if best else [], len(best)


def _one_version(group: Group) -> list[Call] | None:
    """A gap may be no variable, but the place where two prompts or two versions differ."""
    calls, unlabelled = group.calls, False
    for at, (_, part) in enumerate(group.parts):
        found, lead = [part.match(text) or {} for text in _texts(calls, at)], ""
        for name, before in zip(part.names, part.literals, strict=False):
            lead += before
            if any(_LABEL.search(lead[:end][-80:]) for end in (len(lead), lead.rfind("\n") + 1)):
                continue
            unlabelled = True
            values = Counter(one.get(name) for one in found)
            top, number = values.most_common(1)[0]
            prose = any(not value or len(value.split()) > 3 for value in values)
            few = len(values) <= min(4, len(calls) / 2)
            is_a_person = has_details(top or "")
            if (
                not is_a_person
                and number < len(calls)
                and ((few and prose) or number >= 0.9 * len(calls))
            ):
                return [c for c, one in zip(calls, found, strict=True) if one.get(name) == top]
    size = sum(part.size for _, part in group.parts)
    if unlabelled and size < min(_SUBSTANTIAL, len(_texts(calls, 0)[0]) / 3):
        some, runs = _with_commonest_run(calls, not_all=True)
        if runs > 8 and max(len(calls) / 10, 2) < len(some) < len(calls):
            return some
    return None


def shared(texts: Sequence[str], calls: Sequence[Call] = ()) -> Pattern:
    """What all the texts have in common. Gaps are named as in the log, or after their labels."""
    distinct = list(dict.fromkeys(texts))
    sample, misses = distinct[:100], distinct[100:101]
    for _ in range(4):  # A sample may share more than all the texts do.
        literals = _literals(sample := sample + misses)
        numbered = Pattern(tuple(literals), tuple(map(str, range(len(literals) - 1))))
        if not (misses := list(islice((t for t in distinct if numbered.match(t) is None), 50))):
            break
    values = numbered.match(texts[0]) or {}
    logged = {str(value): name for name, value in calls[0].variables.items()} if calls else {}
    names: list[str] = []
    for number, before in enumerate(literals[:-1]):
        label = _LABEL.search(before[-80:])
        name = logged.get(values.get(str(number), "")) or "".join(label.groups("") if label else "")
        name = name.lower()
        usable = name.isidentifier() and name not in (*names, "input")
        names.append(name if usable else f"value_{number + 1}")
    return Pattern(tuple(literals), tuple(names))


def _literals(texts: list[str], depth: int = 0) -> list[str]:
    """Take the common start and end, then split what is left at its longest common run."""
    if len(set(texts)) == 1:
        return [texts[0]]
    start = _common_start(texts)
    rest = [text[len(start) :][::-1] for text in texts]
    end = _common_start(rest)
    middles = [text[len(end) :][::-1] for text in rest]
    run = _longest_run(middles) if depth < 12 else ""
    if not run:
        return [start, end[::-1]]
    halves = [middle.partition(run) for middle in middles]
    left, right = (_literals([half[side] for half in halves], depth + 1) for side in (0, 2))
    left[0] = start + left[0]
    right[-1] += end[::-1]
    return [*left[:-1], left[-1] + run + right[0], *right[1:]]


def _common_start(texts: list[str]) -> str:
    """Only whole words count, so that the dates of one month do not share "2026-03-"."""
    end = len(commonprefix(texts))  # noqa: RUF071 (These are no paths.)
    while any(_INSIDE_A_WORD.match(text, end) for text in texts):
        end -= 1
    return texts[0][:end]


def _longest_run(texts: list[str]) -> str:
    """The longest text that they all have, and that is likely to be the template's."""
    shortest = min(texts, key=len)
    cuts = [0, *accumulate(map(len, _TOKEN.findall(shortest)))]
    longest, many = max(map(len, texts)), len(set(texts)) >= 5
    best, at = "", 0
    while at < len(cuts) - 1:

        def is_too_long(end: int, start: int = cuts[at]) -> bool:
            piece = shortest[start:end]
            return not all(piece in text for text in texts)

        end = at + 1
        if not is_too_long(cuts[at] + max(len(best) + 1, 4 if longest < 1000 else 8)):
            end = bisect.bisect_left(cuts, True, at + 1, key=is_too_long) - 1
            run = re.sub(r"\A\w+|\w+\Z", "", shortest[cuts[at] : cuts[end]], flags=re.ASCII)
            # Short values may stand in a sentence. Around longer ones, a template breaks the line.
            short = many and longest - len(run) < 24
            fewest = 2 if short else 3 if _LABEL.search(run[-80:]) else 12 if "\n" in run else 40
            best = max(best, run * (len(run.strip()) >= fewest), key=len)
        at = max(end, at + 1)
    return best
