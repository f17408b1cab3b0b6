"""Groups of cases that are measured together, and one case's score in each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gate.suites.grading_rules import NON_ANSWERS
from gate.suites.types import Case
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.tally import Tally, grouped

ACCURACY, STABILITY = Slice(SliceKind.ACCURACY), Slice(SliceKind.STABILITY)


def is_whole(measured: Slice) -> bool:
    return measured in (ACCURACY, STABILITY)


def of_answers(measured: Slice) -> bool:
    """Whether it measures whole answers, rather than one part of each."""
    return measured.kind not in (SliceKind.FIELD, SliceKind.CHECK)


def group_by_slice(cases: Sequence[tuple[Case, Sequence[str]]]) -> dict[Slice, list[int]]:
    """The positions of each slice's cases. Takes each case with its tags.

    A slice needs two cases, and must measure something other than the whole suite's accuracy.
    """
    members: defaultdict[Slice, list[int]] = defaultdict(list)
    graded = [at for at, (case, _) in enumerate(cases) if case.grading.judges_accuracy]
    for position in graded:
        for found in dict.fromkeys(slices_of(*cases[position])):
            members[found].append(position)
    one_part = all(_parts(cases[position][0]) == 1 for position in graded)
    return {
        found: positions
        for found, positions in members.items()
        if len(positions) > 1 and not (positions == graded and (one_part or of_answers(found)))
    }


def score(measured: Slice, case: Case, tally: Tally) -> float | None:
    """The share of samples that did well. None where the tally cannot show it."""
    if measured.kind is SliceKind.STABILITY:
        counts, samples = grouped(tally.answers, case.grading.acceptable).values(), tally.samples
        agreeing = sum(count * (count - 1) for count in counts)
        return agreeing / (samples * (samples - 1)) if samples > 1 else None
    if measured.kind is SliceKind.SCORE:
        return tally.scores.get(measured.name)
    if of_answers(measured):
        return tally.accuracy
    name = f"field {measured.name}" if measured.kind is SliceKind.FIELD else measured.name
    # An unreadable reply lists no wrong field or check, but it has none of them right either.
    unreadable = sum(count for answer, count in tally.answers.items() if answer in NON_ANSWERS)
    return max(0.0, 1 - (tally.failures.get(name, 0) + unreadable) / tally.samples)


def _parts(case: Case) -> int:
    return bool(case.grading.acceptable) + len(case.grading.fields) + len(case.grading.checks)


def slices_of(case: Case, tags: Sequence[str]) -> Iterator[Slice]:
    yield from (Slice(SliceKind.LABEL, label) for label in case.grading.acceptable)
    yield from (Slice(SliceKind.TAG, tag) for tag in tags)
    yield from (Slice(SliceKind.FIELD, path) for path in case.grading.fields)
    yield from (Slice(SliceKind.CHECK, check.name) for check in case.grading.checks)
