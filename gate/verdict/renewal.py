"""Making a suite's next baseline, and comparing it with the last before it replaces it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gate.exchange import Sample
from gate.phrases import list_ids
from gate.suites.types import Case, CaseClass, Suite
from gate.verdict.baseline import Anchor, Baseline, Record
from gate.verdict.mean import MeanDrop
from gate.verdict.movement import Rate, change, fell, rates
from gate.verdict.tally import Tally

_REAL_P = 0.01


def baselined(suite: Suite) -> list[Case]:
    """Replayed samples never enter a baseline."""
    return [case for case in suite.cases if case.kind is not CaseClass.PLUMBING]


def is_stale(case: Case, record: Record | None) -> bool:
    return record is None or not record.is_current(case) or record.tally.samples < case.runs


def renew(
    suite: Suite, old: Mapping[str, Record], fresh: Mapping[str, Sequence[Sample]], *, accept: bool
) -> Baseline:
    """With `accept`, the present level becomes every case's anchor."""
    records = {}
    for case in baselined(suite):
        earlier = old.get(case.id)
        record = _record(case, fresh[case.id]) if case.id in fresh else old[case.id]
        if earlier and earlier.anchor and earlier.is_comparable(case) and not accept:
            rose = fell(_rate(record), earlier.anchor.rate, 0, _REAL_P)
            anchor = _own_anchor(record) if rose else earlier.anchor
        else:
            anchor = _own_anchor(record)
        records[case.id] = replace(record, content=case.content, anchor=anchor)
    if _suite_improved(records):
        records = {name: replace(r, anchor=_raised_anchor(r)) for name, r in records.items()}
    return Baseline(records)


def losses(suite: Suite, old: Mapping[str, Record], new: Baseline) -> Iterator[str]:
    """What fell since the last baseline, and what has fallen little by little since its anchor."""
    sudden, gradual, since_anchor = [], [], []
    for case in baselined(suite):
        record, earlier = new.cases[case.id], old.get(case.id)
        if not (earlier and record.anchor and earlier.is_comparable(case)):
            continue
        anchor, now = record.anchor.rate, _rate(record)
        since_anchor.append((anchor, now))
        if fell(_rate(earlier), now, case.tolerance.case, _REAL_P):
            sudden.append(f"{case.id} {change(_rate(earlier), now)}")
        elif fell(anchor, now, case.tolerance.case, _REAL_P):
            gradual.append(f"{case.id} {change(anchor, now)}")
    if len(since_anchor) > 1:
        mean = MeanDrop.of(since_anchor)
        if mean.exceeds(suite.tolerance.suite) and mean.z > 2.5:
            gradual.append(f"mean accuracy {mean.change}")
    if sudden:
        yield f"Accuracy fell since the last baseline: {list_ids(sudden)}."
    if gradual:
        yield (
            f"Losses have added up since the level was last set: {list_ids(gradual)}. "
            "Win it back, or settle for it with `prompt-gate refresh --accept`."
        )
    before = Baseline(old).model
    if before and new.model and before != new.model:
        yield f"The provider's reported model changed from {before} to {new.model}."


def _record(case: Case, samples: Sequence[Sample]) -> Record:
    models = Counter(sample.reply.model for sample in samples if sample.reply.model)
    model = models.most_common(1)[0][0] if models else None
    return Record(case.fingerprint, case.content, Tally.of(samples), model)


def _rate(record: Record) -> Rate:
    return record.tally.right or 0, record.tally.samples


def _own_anchor(record: Record) -> Anchor | None:
    return None if record.tally.right is None else Anchor(*_rate(record))


def _suite_improved(records: Mapping[str, Record]) -> bool:
    gains = [(_rate(r), r.anchor.rate) for r in records.values() if r.anchor]
    return len(gains) > 1 and MeanDrop.of(gains).z > 3


def _raised_anchor(record: Record) -> Anchor | None:
    """A broad gain moves every anchor, except where that would forgive a real loss."""
    anchor = record.anchor
    lost = anchor and fell(anchor.rate, _rate(record), 0, 0.05)
    return anchor if lost else _own_anchor(record)


def lowered_cases(old: Baseline, proposed: Baseline) -> list[str]:
    """The cases that an edited baseline file would hold to less, beyond a re-run's noise."""
    by_content = {record.content: record for record in proposed.cases.values()}
    lowered = []
    for name, record in old.cases.items():
        new = proposed.cases.get(name) or by_content.get(record.content)
        if not proposed.cases or (new and fell(*rates(record.tally, new.tally), 0, 0.05)):
            lowered.append(name)
    return lowered
