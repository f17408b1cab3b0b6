"""The statistics behind a verdict. benchmarks/README.md says how they fit together."""

from functools import lru_cache
from math import exp, inf, lgamma, log, sqrt

_GRID = [(step + 0.5) / 200 for step in range(200)]
_LOWEST_RATE = 0.02


def wilson_interval(hits: float, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a rate."""
    z = 1.959963984540054
    centre = (hits + z * z / 2) / (trials + z * z)
    half = z * sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def fisher_p(before: int, before_trials: int, after: int, after_trials: int) -> float:
    """Fisher's exact one-sided p-value against "the rate after is no lower than before"."""
    hits = before + after
    every_split = _log_choose(before_trials + after_trials, hits)
    tail = sum(
        exp(_log_choose(after_trials, k) + _log_choose(before_trials, hits - k) - every_split)
        for k in range(max(0, hits - before_trials), after + 1)
    )
    return min(1.0, tail)


@lru_cache(maxsize=65536)
def shortfall_evidence(hits: int, trials: int, level: float) -> float:
    """An e-value against "the rate is at least `level`".

    It is the likelihood ratio averaged over every rate below the level. If the rate is at least
    the level, the chance that it ever reaches 1/alpha is at most alpha, however often it is looked
    at (Ville's inequality).
    """
    misses = trials - hits
    if level <= 0:
        return 0.0
    if level >= 1:
        return inf if misses else 1 / (trials + 1)
    # The incomplete beta integral, written as a binomial tail and divided by the null likelihood.
    log_odds = log(level / (1 - level))
    scale = _log_choose(trials, hits) + log(trials + 1)
    terms = (
        _log_choose(trials + 1, k) + (k - hits - 1) * log_odds - scale
        for k in range(hits + 1, trials + 2)
    )
    return sum(exp(min(term, 600.0)) for term in terms)


def paired_evidence(losses: int, gains: int) -> float:
    """An e-value against "head is no worse than control", from the pairs in which they differ."""
    return shortfall_evidence(gains, losses + gains, 0.5)


@lru_cache(maxsize=65536)
def drop_odds(
    before: int, before_trials: int, hits: int, trials: int, drop: float, tolerance: float
) -> float:
    """The Bayes factor for "the rate fell by `drop`" against "it did not move".

    The earlier rate is uncertain, so both likelihoods are averaged over its posterior (Jeffreys
    prior). A rate within `tolerance` of zero has no room for a drop that would block.
    """
    fallen, unmoved = [], []
    for rate in _GRID:
        weight = _log_likelihood(before - 0.5, before_trials - 1, rate)
        unmoved.append(weight + _log_likelihood(hits, trials, rate))
        if rate > tolerance:
            fallen.append(weight + _log_likelihood(hits, trials, _lowered(rate, drop)))
    return exp(min(_log_sum(fallen) - _log_sum(unmoved), 600.0))


def shortfall_odds(hits: int, trials: int, level: float, drop: float) -> float:
    """The likelihood ratio for "the rate is `drop` below `level`" against "it is at the level"."""
    level = min(max(level, _GRID[0]), _GRID[-1])
    fallen = _log_likelihood(hits, trials, _lowered(level, drop))
    return exp(min(fallen - _log_likelihood(hits, trials, level), 600.0))


def _lowered(rate: float, drop: float) -> float:
    return max(rate - drop, min(_LOWEST_RATE, rate / 2))


def _log_likelihood(hits: float, trials: float, rate: float) -> float:
    return hits * log(rate) + (trials - hits) * log(1 - rate)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _log_sum(logs: list[float]) -> float:
    if not logs:
        return -inf
    top = max(logs)
    return top + log(sum(exp(value - top) for value in logs))
