"""Statistics across cases, from each case's drop. A gain is a negative drop."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import ceil, comb, exp, log, log1p, log10, sqrt
from statistics import NormalDist, fmean

_NORMAL = NormalDist()
_EXACT_UP_TO = 40
_STEPS = 12
"""Drops are rounded to twelfths for the exact test. That is exact for up to four samples."""
_STAKES = (0.1, 0.2, 0.4, 0.6, 0.9)


def z_of(p: float) -> float:
    """How many standard errors a one-sided p-value stands for."""
    return -_NORMAL.inv_cdf(min(max(p, 1e-15), 1 - 1e-15))


def p_of(z: float) -> float:
    return _NORMAL.cdf(-z)


def paired_z(drops: Sequence[float]) -> float:
    """For drops of 0 and ±1, this is McNemar's statistic."""
    spread = sqrt(sum(drop * drop for drop in drops))
    return sum(drops) / spread if spread else 0.0


def paired_p(drops: Sequence[float]) -> float:
    """The one-sided mid-p value against "each case was as likely to rise as to fall".

    It is the share of all ways to flip the drops' signs that give a larger total, plus half the
    share that give the same. Past 40 cases that moved, the normal approximation is used.
    """
    return sum(_tails(drops)) / 2


def exact_p(drops: Sequence[float]) -> float:
    """The same, with the ways that give the same total counted in full."""
    return _tails(drops)[0]


def chance_of_as_bad(drops: Sequence[float], p: float, tolerance: float) -> float:
    """How often flipped signs give a mean beyond the tolerance, with an exact p of `p` or less."""
    steps, least = _steps(drops), tolerance * len(drops)
    if len(steps) > _EXACT_UP_TO:
        return min(p, p_of(least / sqrt(sum(drop * drop for drop in drops))))
    tails = _at_least(tuple(sorted(map(abs, steps)))).items()
    return max(
        (t for total, t in tails if t <= p * (1 + 1e-9) and total > least * _STEPS), default=0
    )


def _steps(drops: Sequence[float]) -> list[int]:
    return [step for drop in drops if (step := round(drop * _STEPS))]


def _tails(drops: Sequence[float]) -> tuple[float, float]:
    """The chance of this total or more, and of more."""
    if len(steps := _steps(drops)) > _EXACT_UP_TO:
        return (p_of(paired_z(drops)),) * 2
    tails, seen = _at_least(tuple(sorted(map(abs, steps)))), sum(steps)
    return tails[seen], max((tail for total, tail in tails.items() if total > seen), default=0)


@lru_cache(maxsize=1024)
def _at_least(sizes: tuple[int, ...]) -> dict[int, float]:
    """For each total of these steps, the chance that random signs give that much or more."""
    ways = Counter({0: 1})
    for size, times in Counter(sizes).items():
        earlier, ways = ways, Counter()
        for falling in range(times + 1):
            for total, count in earlier.items():
                ways[total + size * (2 * falling - times)] += count * comb(times, falling)
    totals = sorted(ways, reverse=True)
    counts = accumulate(ways[total] for total in totals)
    return {total: count / (1 << len(sizes)) for total, count in zip(totals, counts, strict=True)}


def sign_p(losses: int, gains: int) -> float:
    """The exact chance of this many losses or more, if each pair that differs is a coin toss."""
    pairs = losses + gains
    return sum(comb(pairs, k) for k in range(losses, pairs + 1)) / (1 << pairs)


def change_interval(drops: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of the mean gain.

    Half a broken case and half a fixed one are added to the spread, so that a suite in which
    nothing moved does not claim to be certain. It spans at least three cases either way,
    since a loss that is expected in three shows in none 5% of the time.
    """
    mean = fmean(drops)
    spread = sum((drop - mean) ** 2 for drop in drops) + 1
    half = max(z_of(0.025) * sqrt(spread), 3) / len(drops)
    return max(-mean - half, -1.0), min(-mean + half, 1.0)


def loss_evidence(drops: Sequence[float], tolerance: float) -> float:
    """The logarithm of an e-value against "the mean drop is at most `tolerance`".

    It is the mean wealth of gamblers who each stake a fixed share on every drop being larger. If
    the claim is true, the chance that it ever reaches 1/alpha is at most alpha, however often it
    is looked at (Ville's inequality).
    """
    excess = Counter((drop - tolerance) / (1 + tolerance) for drop in drops)
    logs = [sum(n * log1p(stake * x) for x, n in excess.items()) for stake in _STAKES]
    return max(logs) + log(fmean(exp(value - max(logs)) for value in logs))


def cases_needed(cases: int, z: float, level: float) -> int:
    """About how many such cases would take a statistic from `z` to the level, 4 times in 5."""
    needed = max(cases * ((z_of(level) + z_of(0.2)) / max(z, 0.3)) ** 2, cases + 1)
    unit = 10 ** max(int(log10(needed)) - 1, 0)
    return int(ceil(needed / unit) * unit)


def detectable_loss(pairs: int, spread: float, level: float) -> float:
    """The smallest mean drop that reaches the level 9 times in 10.

    `spread` is the variance of one pair's drop. A further loss adds its own size to that.
    """
    factor = (z_of(level) + z_of(0.1)) ** 2 / pairs
    return (factor + sqrt(factor * factor + 4 * factor * spread)) / 2


def detectable_past(tolerance: float, needed: float, cases: int, spread: float) -> float:
    """A loss of at least `needed`, whose estimate also passes the tolerance 9 times in 10."""
    past_tolerance = tolerance + z_of(0.1) * sqrt((spread + needed) / cases)
    return round(min(max(needed, past_tolerance), 1.0), 3)
