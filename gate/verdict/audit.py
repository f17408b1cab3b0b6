"""How far a judge agrees with a person's picks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from gate.messages import Preference
from gate.suites.types import Pick, Prices
from gate.verdict.results.call_cost import CallCost
from gate.verdict.results.check import Spend
from gate.verdict.stats.evidence import wilson_interval

GOOD_ENOUGH, SURELY_ABOVE = 0.75, 0.6
"""Two people agree on about 80% of such pairs, and guessing gives 50%. The second figure is for
the low end of the interval."""

FEWEST_SHORTER, LEAST_ON_SHORTER = 5, 1 / 3
"""Where the longer reply usually wins, a judge must still find some of the shorter winners."""


class Answered(NamedTuple):
    """Both leads are those of the pick's own `first`, wherever it was shown."""

    pick: Pick
    forwards: Preference
    backwards: Preference

    @property
    def leads(self) -> tuple[int, int]:
        return self.forwards.lead, self.backwards.lead


@dataclass(frozen=True)
class Judge:
    name: str
    settings: Mapping[str, Any]
    check: str | None = None
    """The `judge` check that it is. None for a judge that compares two replies."""

    prices: Prices | None = None

    @property
    def provider(self) -> str:
        return str(self.settings["provider"])

    @property
    def model(self) -> str:
        return str(self.settings["model"])


@dataclass(frozen=True)
class JudgeAudit(Judge):
    answers: Sequence[Answered] = ()
    cost: CallCost | None = None
    error: str | None = None
    """A judge with an error has no answers."""

    left_out: tuple[str, ...] = ()
    """Why it gave no answer, for each of a few picks."""

    @property
    def agreement(self) -> float:
        return _agreement(self.answers)

    @property
    def interval(self) -> tuple[float, float]:
        return _interval(self.answers)

    @property
    def same_in_both_orders(self) -> float:
        return fmean(len(set(one.leads)) == 1 for one in self.answers)

    @property
    def chose_longer(self) -> float | None:
        return _longer([(one.pick, lead) for one in self.answers for lead in one.leads])

    @property
    def is_good_enough(self) -> bool:
        return self.may_be_good_enough and _interval(self._decided)[0] > SURELY_ABOVE

    @property
    def may_be_good_enough(self) -> bool:
        shorter = [one for one in self.answers if _longer([(one.pick, one.pick.lead)]) == 0]
        by_length = len(shorter) >= FEWEST_SHORTER and _agreement(shorter) < LEAST_ON_SHORTER
        return bool(self._decided) and _agreement(self._decided) >= GOOD_ENOUGH and not by_length

    @property
    def _decided(self) -> list[Answered]:
        """Only the picks with a winner, since ties neither show a loss nor hide one."""
        return [one for one in self.answers if one.pick.lead]

    @property
    def price(self) -> float | None:
        """Of 1,000 pairs, which take two calls each."""
        each = self.cost.cost_per_1000_calls if self.cost else None
        return None if each is None else 2 * each

    @property
    def disagreements(self) -> list[Answered]:
        """Those in which it chose the other reply in both orders come first."""
        wrong = [one for one in self.answers if one.pick.lead not in one.leads]
        return sorted(wrong, key=lambda one: -abs(sum(one.leads) - 2 * one.pick.lead))


@dataclass(frozen=True)
class AuditResult:
    picks: Sequence[Pick]
    judges: Sequence[JudgeAudit]
    spend: Spend
    notices: tuple[str, ...] = ()

    @property
    def chose_longer(self) -> float | None:
        return _longer([(pick, pick.lead) for pick in self.picks])

    @property
    def good_enough(self) -> list[JudgeAudit]:
        return [judge for judge in self.judges if judge.is_good_enough]

    @property
    def can_rank_by_cost(self) -> bool:
        currencies = {judge.cost and judge.cost.currency for judge in self.good_enough}
        return len(currencies) == 1 and None not in currencies

    @property
    def recommended(self) -> JudgeAudit | None:
        """The cheapest that is good enough. Without prices, the one that agrees most."""
        priced = self.can_rank_by_cost
        return min(self.good_enough, key=lambda j: (priced and j.price, -j.agreement), default=None)


def _agreement(answers: Sequence[Answered]) -> float:
    return fmean(lead == one.pick.lead for one in answers for lead in one.leads)


def _interval(answers: Sequence[Answered]) -> tuple[float, float]:
    """The two orders of a pair count as one observation, and so do copies of a pair."""
    picks = (one.pick for one in answers)
    pairs = len({(p.case.input_hash, frozenset((p.first.reply, p.second.reply))) for p in picks})
    return wilson_interval(_agreement(answers) * pairs, pairs)


def _longer(choices: Sequence[tuple[Pick, int]]) -> float | None:
    gaps = [lead * (len(pick.first.text) - len(pick.second.text)) for pick, lead in choices]
    return fmean(gap > 0 for gap in gaps if gap) if any(gaps) else None
