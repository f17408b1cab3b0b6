"""Confirming a suspected loss on fresh pairs of head and control, in at most two stages.

If the change makes no case worse, each fresh pair that differs is at worst a coin toss, whatever
the provider has done since the baseline. So each stage has an exact p-value. The second stage is
planned from the first, and the two are combined with fixed weights, which keeps the level.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt

from gate.concurrency import gather_all
from gate.verdict.budget import share_among_suspects
from gate.verdict.groups.slices import ACCURACY, STABILITY, score
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.groups import Estimate, Group
from gate.verdict.stats import settings
from gate.verdict.stats.paired import p_of, sign_p, z_of
from gate.verdict.tally import Tally


@dataclass
class Suspect:
    group: Group
    alpha: float
    z: float = 0.0
    """How strongly the fresh pairs show a loss, in standard errors."""
    confirmed: bool = False
    noisy: bool = False
    repeats: dict[PooledCase, int] = field(default_factory=dict)
    """The second stage: how many more pairs of which cases."""
    repeats_all: bool = False

    @property
    def may_be_real(self) -> bool:
        """For a noisy group: whether the fresh pairs give a loss any support."""
        return self.noisy and p_of(self.z) <= settings.SECOND_STAGE_P

    @property
    def paired(self) -> list[PooledCase]:
        return [case for case in self.group.cases if case.pairs]


async def confirm(
    groups: Sequence[Group], cases: Sequence[PooledCase], alpha: float, spent: int
) -> list[Suspect]:
    """`spent` is how many samples beyond the screen's the check has already drawn."""
    alphas = share_among_suspects(alpha, [group.is_slice for group in groups])
    suspects = [Suspect(group, share) for group, share in zip(groups, alphas, strict=True)]
    allowance = max(settings.PAIRS_A_CASE * len(cases), settings.SMALLEST_ALLOWANCE) - spent // 2
    # Agreement takes two samples a side.
    size = 2 if any(group.measured == STABILITY for group in groups) else 1
    chosen = _first_stage_cases(groups, cases)[: allowance // size]
    await gather_all(case.draw_pairs(size, size) for case in chosen)
    for suspect in suspects:
        _judge_first_stage(suspect, size)
    decided = [s for s in suspects if s.confirmed and s.group.is_beyond_luck(_estimate(s))]
    if not any(suspect.group.measured == ACCURACY for suspect in decided):
        still_open = [s for s in suspects if s not in decided and s.group.measured != STABILITY]
        await _second_stage(still_open, size, allowance - size * len(chosen))
    return suspects


def _first_stage_cases(groups: Sequence[Group], cases: Sequence[PooledCase]) -> list[PooledCase]:
    """Every case of each suspect, and a random share of the others."""
    wanted = {case for group in groups for case in group.cases}
    ranked = sorted(cases, key=lambda case: (case not in wanted, case.random_rank))
    return ranked[: len(wanted) + settings.RANDOM_SHARE_CASES]


def _estimate(suspect: Suspect) -> Estimate:
    return suspect.group.estimate(suspect.paired)


def _judge_first_stage(suspect: Suspect, size: int) -> None:
    group, cases = suspect.group, suspect.paired
    p = _pairs_p(group, dict.fromkeys(cases, size), 0)
    is_only_stage = group.measured == STABILITY
    suspect.z = z_of(p)
    suspect.confirmed = p <= suspect.alpha * (1 if is_only_stage else settings.FIRST_STAGE_SHARE)
    wavering = sum(0 < after < 1 for _, after in filter(None, map(group.scores, cases)))
    suspect.noisy = is_only_stage or wavering >= settings.NOISY_SHARE * len(cases)


async def _second_stage(suspects: Sequence[Suspect], start: int, allowance: int) -> None:
    wanted: dict[PooledCase, int] = {}
    for suspect in sorted(suspects, key=lambda suspect: (suspect.group.is_slice, -suspect.z)):
        cases, repeats = _plan(suspect)
        while repeats > 1 and _further_pairs(cases, repeats, wanted) > allowance:
            repeats -= 1
        if (cost := _further_pairs(cases, repeats, wanted)) > allowance:
            cases, cost = sorted(cases, key=lambda case: case.random_rank)[:allowance], allowance
        allowance -= cost
        suspect.repeats = dict.fromkeys(cases, repeats)
        wanted |= {case: max(repeats, wanted.get(case, 0)) for case in cases}
    # Cases that were picked for having differed would bias an estimate, so they only confirm.
    counted = {c: n for s in suspects if s.repeats_all for c, n in s.repeats.items()}
    await gather_all(c.draw_pairs(start + n, start + counted.get(c, 0)) for c, n in wanted.items())
    for suspect in suspects:
        if suspect.repeats and not suspect.confirmed:
            second = z_of(_pairs_p(suspect.group, suspect.repeats, start))
            suspect.z = (suspect.z + second) / sqrt(2)
            suspect.confirmed = p_of(suspect.z) <= _second_level(suspect)


def _plan(suspect: Suspect) -> tuple[list[PooledCase], int]:
    """Which cases to repeat, and how often.

    Where the loss is beyond luck and lies in cases that flipped, repeat those, the fixed ones as
    well as the broken ones. Where noise may hide it or account for it, repeat every case.
    """
    group, estimate = suspect.group, _estimate(suspect)
    scores = {case: pair for case in suspect.paired if (pair := group.scores(case))}
    flipped = {case: pair for case, pair in scores.items() if abs(pair[0] - pair[1]) == 1}
    loss = sum(before - after for before, after in flipped.values())
    if group.is_beyond_luck(estimate) and 2 * loss >= sum(estimate.drops):
        scores = flipped
    elif group.is_beyond_luck(estimate) or (suspect.may_be_real and group.is_in_doubt(estimate)):
        suspect.repeats_all = True
    else:
        return [], 0
    differing = sum(a * (1 - b) + b * (1 - a) for a, b in scores.values())
    z_a_round = sum(before - after for before, after in scores.values()) / sqrt(differing)
    needed = z_of(_second_level(suspect)) * sqrt(2) - suspect.z + settings.SPARE_Z
    return list(scores), min(ceil((max(needed, 1) / z_a_round) ** 2), settings.MOST_REPEATS)


def _second_level(suspect: Suspect) -> float:
    return suspect.alpha * (1 - settings.FIRST_STAGE_SHARE)


def _further_pairs(
    cases: Sequence[PooledCase], repeats: int, wanted: Mapping[PooledCase, int]
) -> int:
    return sum(max(repeats - wanted.get(case, 0), 0) for case in cases)


def _pairs_p(group: Group, counts: Mapping[PooledCase, int], start: int) -> float:
    """The sign test on so many pairs of each case. For stability, two pairs count as one."""
    step = 2 if group.measured == STABILITY else 1
    losses = gains = 0
    for case, count in counts.items():
        for at in range(start, min(start + count, len(case.pairs)), step):
            sides = zip(*case.pairs[at : at + step], strict=True)
            head, control = (score(group.measured, case.case, Tally.of(s)) or 0 for s in sides)
            losses, gains = losses + (head < control), gains + (head > control)
    return sign_p(losses, gains)
