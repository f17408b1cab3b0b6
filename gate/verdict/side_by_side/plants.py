"""Testing a judge on pairs with a known answer: a real reply beside a planted one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from gate.concurrency import gather_all
from gate.messages import Reply, Sample
from gate.text import nonsense
from gate.verdict.results.facts import BlindJudge
from gate.verdict.side_by_side.pairs import PairedCase, content, fault, label
from gate.verdict.stats.settings import MOST_PLANTS, PLANT_MARK, PLANT_PENALTY, PLANTS_A_LOOK

_FEWEST_WORDS, _MOST_SHARED = 5, 0.4
"""Another case's reply is surely wrong only if it says something, and something else."""


async def blind_judge(model: str, cases: Sequence[PairedCase]) -> BlindJudge | None:
    """Takes cases that have a pair, at least one of them with a usable reply."""
    plants, leads = _plants(cases), list[int]()
    while len(leads) < 2 * MOST_PLANTS:
        for votes in await gather_all(_votes(*plant) for plant in islice(plants, PLANTS_A_LOOK)):
            leads += votes
        score = leads.count(1) - PLANT_PENALTY * leads.count(-1)
        if score >= PLANT_MARK:
            return None
        if score <= -PLANT_MARK:
            break
    return BlindJudge(model, leads.count(1), len(leads))


async def _votes(case: PairedCase, real: Sample, plant: Sample) -> tuple[int, int]:
    forwards, backwards = await gather_all(
        [case.prefer(0, real, plant), case.prefer(0, plant, real)]
    )
    return forwards.lead, -backwards.lead


def _plants(cases: Sequence[PairedCase]) -> Iterator[tuple[PairedCase, Sample, Sample]]:
    """Longer and shorter in turn, so that a judge that goes by length gets half of them wrong."""
    # The better reply of a pair, since a bad one may be no better than a plant.
    best = {c: c.pairs[0].new if c.pairs[0].drop < 0 else c.pairs[0].old for c in cases}
    real = {case: sample for case, sample in best.items() if not fault(sample)}
    times = Counter(content(case.case, sample) for case, sample in real.items())
    spare = [
        (case, sample)
        for case, sample in real.items()
        if times[content(case.case, sample)] == 1 and not label(case.case, sample)
    ]
    for number, (case, sample) in enumerate(cycle(real.items())):
        longer, size = number % 2 == 0, len(sample.text)
        fits = (
            (other, reply)
            for other, reply in reversed(spare)
            if other.case.input != case.case.input or not case.case.input
            if (len(reply.text) > size) == longer and _says_something_else(reply.text, sample.text)
        )
        if found := next(fits, None):
            spare.remove(found)
            yield case, sample, replace(found[1], right=False)
        else:
            text = nonsense(number, size + max(size // 2, 20) if longer else size // 2)
            yield case, sample, Sample(text, False, Reply(text), text=text)


def _says_something_else(text: str, real: str) -> bool:
    words, others = set(text.lower().split()), set(real.lower().split())
    return len(words) >= _FEWEST_WORDS and len(words & others) <= _MOST_SHARED * len(words | others)
