"""Pairing the base commit's suites and cases with head's, across renames."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gate.suites.changes.placeholders import as_text, values_of
from gate.suites.types import Case, Suite

Old = TypeVar("Old")
New = TypeVar("New")

_SIMILAR_WORDS = 0.75
"""The share of words that two prompts must have in common to count as versions of one."""


def pair_up(
    old: Sequence[Old],
    new: Sequence[New],
    *rules: tuple[Callable[[Old], Hashable], Callable[[New], Hashable]],
) -> list[tuple[Old | None, New | None]]:
    """Pair each new item with an old one, trying the rules in order. Leftovers get None."""
    unpaired = dict(enumerate(old))
    partners: dict[int, Old] = {}
    for old_key, new_key in rules:
        if not unpaired:
            break
        by_key: dict[Hashable, list[int]] = {}
        for index in reversed(unpaired):
            by_key.setdefault(old_key(unpaired[index]), []).append(index)
        for index, item in enumerate(new):
            if index not in partners and (candidates := by_key.get(new_key(item))):
                partners[index] = unpaired.pop(candidates.pop())
    matched = [(partners.get(index), item) for index, item in enumerate(new)]
    return [*matched, *((item, None) for item in unpaired.values())]


def pair_cases(base: Sequence[Case], head: Sequence[Case]) -> list[tuple[Case | None, Case | None]]:
    """Pair by id and input, then by input, then by id, so that renumbering is not an edit."""
    known = {name for case in base for name in case.vars}
    keys: list[Callable[[Case], Hashable]] = [
        lambda case: (case.id, case.input_hash),
        lambda case: (case.input_hash, case.grading.fingerprint),
        lambda case: case.input_hash,
        lambda case: case.id,
        # A new variable changes the id of a case that is given none.
        lambda case: (
            replace(case, vars={k: v for k, v in case.vars.items() if k in known}).input_hash
        ),
    ]
    return pair_up(base, head, *((key, key) for key in keys))


@dataclass(frozen=True)
class Likeness:
    """How much of an earlier suite a later one keeps."""

    cases: float
    """The share of the earlier suite's cases."""
    same_source: bool = False
    """Whether both read their prompt from the same place."""
    similar_text: bool = False

    @property
    def most_cases(self) -> bool:
        return self.cases > 0.5


def likeness(old: Suite, new: Suite) -> Likeness:
    """A case is known by its longest value, whichever placeholder that fills."""

    def texts(case: Case) -> list[str]:
        return [*map(as_text, values_of(case).values()), *(image.path for image in case.images)]

    kept = {text for case in new.cases for text in (*texts(case), case.input_hash)}
    shared = sum(max(texts(case), key=len, default=case.input_hash) in kept for case in old.cases)
    before, after = set(old.prompt_text.split()), set(new.prompt_text.split())
    return Likeness(
        shared / max(1, len(old.cases)),
        old.prompt_sources[:1] == new.prompt_sources[:1],
        len(before & after) > _SIMILAR_WORDS * len(before | after),
    )
