"""Sampling the suite's own settings and the candidates side by side, in rounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError, NoAccess, Outage, Rejected
from gate.messages import Sample, digest
from gate.suites.types import Case
from gate.text import list_ids
from gate.verdict.compare.judge import Terms, judge, stop_early
from gate.verdict.compare.pairs import Pair
from gate.verdict.compare.results import Judgement, Standing
from gate.verdict.groups.figures import overall_without_a_base
from gate.verdict.sampling import SampleStream
from gate.verdict.tally import Tally

CASES_IN_A_ROUND = 20
TIMED_CALLS = 40
"""At least so many samples, and the first of each case, get a call of their own to be measured."""


@dataclass
class Contender:
    """The suite's own settings, or a candidate."""

    cases: Sequence[Case]
    """With its own requests."""
    streams: Mapping[str, SampleStream]
    fresh: Mapping[str, SampleStream]
    """For confirming. Both are by case id, and copies of a request have the same replies."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why a case could not be measured, by its id."""
    ended: Judgement | None = None
    may_stop: bool = True

    async def draw(self, wanted: Mapping[str, int]) -> None:
        errors: list[MeasureError] = []

        async def take(name: str) -> None:
            try:
                await self.streams[name].take(wanted[name])
            except MeasureError as error:
                self.failed[name] = str(error)
                errors.append(error)

        await gather_all(take(name) for name in wanted if name not in self.failed)
        fatal = [error for error in errors if isinstance(error, NoAccess | Outage | BudgetSpent)]
        if fatal or (errors and not any(self.samples(name) for name in self.streams)):
            error = (fatal or errors)[0]
            refused = isinstance(error, Rejected)
            self.ended = Judgement(Standing.ERROR, errors=(str(error),), refused=refused)

    def samples(self, name: str) -> list[Sample]:
        """A repeat that came from a cache is no further evidence."""
        taken = () if name in self.failed else self.streams[name].taken
        return [sample for at, sample in enumerate(taken) if not (at and sample.reply.cached)]

    @property
    def errors(self) -> tuple[str, ...]:
        ids = defaultdict(list)
        for name, error in sorted(self.failed.items()):
            ids[error].append(name)
        return tuple(f"Left out {list_ids(names)}: {error}" for error, names in ids.items())


async def compare_all(
    contenders: Sequence[Contender], terms: Terms, after_failure: Callable[[], None] = lambda: None
) -> list[Judgement]:
    """A judgement for each contender. The first is the suite's own settings."""
    own, *candidates = contenders
    # A file is often sorted by label, and the first rounds must stand for all of it.
    rounds = list(_rounds(sorted(own.cases, key=lambda case: digest(case.id)), terms.pooled))
    for number, wanted in enumerate(rounds, 1):
        running = [candidate for candidate in candidates if not candidate.ended]
        if own.ended or not running:
            break
        await own.draw(wanted)
        # One after another, so that a slow or failing model does not hold up the others' calls.
        for candidate in () if own.ended else running:
            await candidate.draw(wanted)
            if not candidate.ended and candidate.may_stop and number < len(rounds):
                found = await stop_early(_pairs(own, candidate), terms)
                candidate.may_stop = not found
                if found and (found.standing is Standing.WORSE or found.errors):
                    candidate.ended = found
            if candidate.ended and candidate.ended.errors:
                after_failure()
    judgements = [own.ended or _own(own)]
    for candidate in candidates:
        found, pairs = candidate.ended, _pairs(own, candidate)
        if not found and (own.ended or not pairs):
            problem = "It was not compared, because the suite's own settings could not be measured."
            found = Judgement(Standing.ERROR, errors=(problem,))
        elif not found:
            found = await judge(pairs, terms)
            if found.errors:
                after_failure()
            found = replace(found, errors=(*found.errors, *candidate.errors))
            if found.standing.is_no_worse and candidate.failed.keys() - own.failed.keys():
                found = replace(found, standing=Standing.UNDECIDED, reason=None)
        judgements.append(found)
    return judgements


def _rounds(cases: Sequence[Case], pooled: bool) -> Iterator[dict[str, int]]:
    """How many samples each case has after each round. Pooled suites add cases, then repeats."""
    size = max(CASES_IN_A_ROUND, len(cases) // 25) if pooled else len(cases)
    for start in range(0, len(cases), size):
        yield {case.id: 1 for case in cases[start : start + size]}
    count, most = 1, max(case.runs for case in cases)
    while count < most:
        timed = count * len({case.request.fingerprint for case in cases}) < TIMED_CALLS
        count = count + 1 if timed else most if pooled else count + max(2, count // 2)
        yield {case.id: min(count, case.runs) for case in cases}


def _pairs(own: Contender, other: Contender) -> list[Pair]:
    pairs = []
    for old, new in zip(own.cases, other.cases, strict=True):
        if (a := own.samples(old.id)) and (b := other.samples(new.id)):
            fresh = own.fresh[old.id], other.fresh[new.id]
            pairs.append(Pair(new, old.request.fingerprint, a[: len(b)], b[: len(a)], fresh))
    return pairs


def _own(own: Contender) -> Judgement:
    tallies = [(case, Tally.of(samples)) for case in own.cases if (samples := own.samples(case.id))]
    samples_taken = sum({c.request.fingerprint: tally.samples for c, tally in tallies}.values())
    whole = overall_without_a_base(tallies)
    return Judgement(Standing.CURRENT, whole, samples=samples_taken, errors=own.errors)
