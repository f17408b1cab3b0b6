"""Making a suite's next baseline, and comparing it with the last before it replaces it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gate.messages import Sample
from gate.suites.types import BlockOn, Case, Suite
from gate.verdict.baseline.file import Anchor, Baseline, BaselineEntry
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.rule import fell
from gate.verdict.results.facts import Change, ModelChanged, Remark, SmallLosses, SuddenLosses
from gate.verdict.small_losses import fallen_cases, fallen_mean
from gate.verdict.stats.rates import (
    Counts,
    accuracy_counts,
    difference,
    dropped_significantly,
    rates,
)
from gate.verdict.stats.settings import CHANGE_P, FLIP, HINT_P, LUCK_P, SUITE_GAIN_P
from gate.verdict.tally import Tally


def baselined(suite: Suite) -> list[Case]:
    """Replayed samples never enter a baseline, and judging side by side needs none."""
    return [case for case in suite.cases if not (case.rule.replayed or case.side_by_side_only)]


def is_stale(case: Case, entry: BaselineEntry | None) -> bool:
    return entry is None or not entry.is_current(case) or entry.tally.samples < case.runs


def renew(
    suite: Suite,
    old: Mapping[str, BaselineEntry],
    fresh: Mapping[str, Sequence[Sample]],
    *,
    accept: bool,
) -> Baseline:
    """With `accept`, the present level becomes every case's anchor."""
    entries, pooled = {}, {case.id for case in suite.cases if suite.pools(case)}
    now = {c.id: _entry(c, fresh[c.id]) if c.id in fresh else old[c.id] for c in baselined(suite)}
    spare = 0.0
    for case in baselined(suite):
        earlier, entry = old.get(case.id), now[case.id]
        anchor = _own_anchor(entry)
        if earlier and earlier.anchor and anchor and not accept:
            # What moves with no edit is drift, which must not count towards `tolerance.total`.
            drifts = suite.tolerance.total is not None and earlier.is_current(case)
            if earlier.is_comparable(case) and not (drifts and case.id in fresh):
                rose = dropped_significantly(_rate(entry), earlier.anchor.counts, 0, CHANGE_P)
                anchor = anchor if rose and case.id not in pooled else earlier.anchor
            else:  # What it had lost is still lost.
                lost = earlier.anchor.accuracy - _rate(earlier).share
                level = _before_the_edit(case, earlier, entry) + lost
                anchor = _nearest(level, anchor.samples)
                spare += level - anchor.accuracy
        entries[case.id] = replace(entry, input_hash=case.input_hash, anchor=anchor)
    entries = _spread(entries, spare)
    gains = [(_rate(entry), entry.anchor.counts) for entry in entries.values() if entry.anchor]
    level = LUCK_P if pooled else SUITE_GAIN_P
    if len(gains) > 1 and fell(Estimate.of_counts(gains, not pooled), 0, level):
        # Pooled anchors move together. Keeping each case's best would add up to a level that no
        # one prompt ever reached.
        for name, entry in entries.items():
            anchor = _own_anchor(entry) if name in pooled else _raised_anchor(entry)
            entries[name] = replace(entry, anchor=anchor)
    return Baseline(entries)


def _before_the_edit(case: Case, earlier: BaselineEntry, entry: BaselineEntry) -> float:
    """The earlier request's accuracy today. Only labels can be graded again from their counts."""
    grading, old = case.grading, earlier.tally
    others = grading.checks or grading.fields or grading.turns or old.failures
    only_labels = grading.acceptable and not others
    if only_labels and earlier.request != entry.request and old.answers.keys() - {"pass", "fail"}:
        return sum(old.answers.get(label, 0) for label in grading.acceptable) / old.samples
    return _rate(entry).share


def _nearest(level: float, samples: int) -> Anchor:
    return Anchor(min(max(round(level * samples), 0), samples), samples)


def _spread(entries: dict[str, BaselineEntry], spare: float) -> dict[str, BaselineEntry]:
    """An anchor lies between 0 and 1. What does not fit goes to the others, a sample at a time."""
    step, moved = 1 if spare > 0 else -1, True
    while moved:
        moved = False
        for name, entry in entries.items():
            anchor = entry.anchor
            if anchor and spare * step * anchor.samples > 0.5:
                lowest = min(_rate(entry).share * anchor.samples, anchor.right)
                if lowest <= anchor.right + step <= anchor.samples:
                    entries[name] = replace(
                        entry, anchor=replace(anchor, right=anchor.right + step)
                    )
                    spare, moved = spare - step / anchor.samples, True
    return entries


def losses(suite: Suite, old: Mapping[str, BaselineEntry], new: Baseline) -> Iterator[Remark]:
    """What fell since the last baseline, and what has fallen little by little since its anchor."""
    sudden, others, since_anchor = [], [], []
    for case in baselined(suite):
        entry, earlier = new.cases[case.id], old.get(case.id)
        if not (earlier and entry.anchor and earlier.is_comparable(case)):
            continue
        since_anchor.append((entry.anchor.counts, _rate(entry)))
        if suite.pools(case):
            continue
        if dropped_significantly(_rate(earlier), _rate(entry), case.tolerance.case, CHANGE_P):
            sudden.append((case.id, Change(_rate(earlier).share, _rate(entry).share)))
        else:
            others.append((case.id, *since_anchor[-1], case.tolerance.case))
    if sudden:
        yield SuddenLosses(tuple(sudden))
    whole = Estimate.of_counts(since_anchor, suite.block_on is BlockOn.ANY_CASE)
    mean = fallen_mean(whole, suite.tolerance) if len(since_anchor) > 1 else None
    if (fallen := fallen_cases(others, CHANGE_P)) or mean:
        yield SmallLosses(fallen, mean, recorded=True)
    before = Baseline(old).model
    if before and new.model and before != new.model:
        yield ModelChanged(before, new.model, recorded=True)


def _entry(case: Case, samples: Sequence[Sample]) -> BaselineEntry:
    models = Counter(sample.reply.model for sample in samples if sample.reply.model)
    model = models.most_common(1)[0][0] if models else None
    return BaselineEntry(case.fingerprint, case.input_hash, Tally.of(samples), model)


def _rate(entry: BaselineEntry) -> Counts:
    return accuracy_counts(entry.tally)


def _own_anchor(entry: BaselineEntry) -> Anchor | None:
    return None if entry.tally.right is None else Anchor(*_rate(entry))


def _raised_anchor(entry: BaselineEntry) -> Anchor | None:
    """A broad gain moves every anchor, except where that would forgive a real loss."""
    anchor = entry.anchor
    lost = anchor and dropped_significantly(anchor.counts, _rate(entry), 0, HINT_P)
    return anchor if lost else _own_anchor(entry)


def lowered_cases(suite: Suite, old: Baseline, proposed: Baseline) -> list[str]:
    """The cases that an edited baseline file would hold to less, beyond a re-run's noise."""
    if not proposed.cases:
        return list(old.cases)
    by_input = {entry.input_hash: entry for entry in proposed.cases.values()}
    counts = {
        name: rates(entry.tally, new.tally)
        for name, entry in old.cases.items()
        if (new := proposed.cases.get(name) or by_input.get(entry.input_hash))
    }
    if suite.block_on is BlockOn.ANY_CASE:
        return [name for name, pair in counts.items() if dropped_significantly(*pair, 0, HINT_P)]
    # Every edit breaks some pooled cases, so only a lower whole counts.
    lower = fell(Estimate.of_counts(counts.values(), chosen=False), 0)
    return [name for name, pair in counts.items() if lower and difference(*pair) > FLIP]


def lowered_anchor(old: Baseline, proposed: Baseline) -> Change | None:
    """Where an edited baseline file forgives a point or more, on cases that are graded alike."""
    by_input = {(e.input_hash, e.grading): e for e in proposed.cases.values()}
    counts = [
        (entry.anchor.counts, new.anchor.counts if new.anchor else _rate(new))
        for name, entry in old.cases.items()
        if (new := by_input.get((entry.input_hash, entry.grading)) or proposed.cases.get(name))
        if entry.anchor and new.grading == entry.grading
    ]
    levels = Estimate.of_counts(counts)
    return levels.change if levels.exceeds(0.005) else None
