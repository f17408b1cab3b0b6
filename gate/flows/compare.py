"""Running each suite with its own settings and with each candidate's, on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gate.errors import InputError
from gate.file_tree import Tree
from gate.flows.sampling.cost import total_spend
from gate.flows.sampling.replies import LiveReplies
from gate.flows.sampling.samples import GradedSamples
from gate.flows.selection import CaseFilter, Selection, partial_notice
from gate.suites.candidates import Candidate, load_candidate
from gate.suites.changes.match import pair_cases
from gate.suites.classes import NET_LOSS_FROM, NET_LOSS_RUNS, NET_LOSS_RUNS_AT_ZERO
from gate.suites.types import BlockOn, Case, Suite
from gate.verdict.compare.judge import FALSE_ALARMS, Terms
from gate.verdict.compare.results import CompareResult, Entry, SuiteComparison
from gate.verdict.compare.rounds import Contender, compare_all
from gate.verdict.plan import request_from, sample_group
from gate.verdict.results.call_cost import call_cost, usages

_FRESH_FROM = 1_000_000
"""Confirming samples are numbered from here, so that none is also behind the figures."""


@dataclass(frozen=True)
class CompareOptions:
    candidates: Sequence[Candidate]
    selection: Selection
    only: CaseFilter
    runs: int | None = None


@dataclass(frozen=True)
class _Lineup:
    pooled: bool
    sides: dict[str, Suite]
    """By name, the suite itself first. All have the same cases, with their own requests."""


async def compare(tree: Tree, source: LiveReplies, options: CompareOptions) -> CompareResult:
    loaded = [_without_replays(suite) for suite in options.selection.load(tree)]
    if not (suites := options.only.chosen(loaded)):
        raise InputError("Every case replays a recording, so there is nothing to compare.")
    if len(suites) > 1 and any(candidate.prompt for candidate in options.candidates):
        raise InputError("A prompt belongs to one suite. Choose it with --suite.")
    lineups = [_line_up(tree, suite, options) for suite in suites]
    results = [await _compare_suite(lineup, lineups, source) for lineup in lineups]
    sizes = (sum(len(suite.cases) for suite in group) for group in (suites, loaded))
    notices = [partial_notice(*sizes)] if options.only.is_partial else []
    for suite, lineup in zip(suites, lineups, strict=True):
        if lineup.pooled and suite.block_on is BlockOn.ANY_CASE:
            notices.append(
                f"The cases of {suite.name} were judged together. `check` blocks on any one of "
                "them until the suite has `block_on: net_loss`."
            )
    if any(index and source.replies.of(key)[index].cached for key, index in source.used):
        notices.append("Repeats that came from a cache were not counted. Turn the cache off.")
    spend = total_spend(source, [side for lineup in lineups for side in lineup.sides.values()])
    notices += source.pool.notices
    return CompareResult(tuple(results), spend, options.only.is_partial, tuple(notices))


def _without_replays(suite: Suite) -> Suite:
    return replace(suite, cases=tuple(case for case in suite.cases if not case.rule.replayed))


def _line_up(tree: Tree, suite: Suite, options: CompareOptions) -> _Lineup:
    if suite.app:
        raise InputError(
            "runs an application, which chooses its own model and prompt. Change them in its code "
            "and run `prompt-gate check`, or choose other suites with --suite.",
            file=suite.path,
        )
    many = len(suite.cases) >= NET_LOSS_FROM
    pooled = many or (suite.block_on is BlockOn.NET_LOSS and not options.only.ids)
    most = NET_LOSS_RUNS_AT_ZERO if suite.temperature == 0 else NET_LOSS_RUNS

    def with_runs(case: Case) -> Case:
        few = many and suite.block_on is BlockOn.ANY_CASE and not case.has_own_tolerance
        usual = min(case.runs, most) if few and case.rule.compared else case.runs
        return replace(case, runs=options.runs or usual) if case.rule.sampled else case

    suite = replace(suite, cases=tuple(map(with_runs, suite.cases)))
    sides = {suite.model: suite}
    for candidate in options.candidates:
        side = _with_requests(suite, load_candidate(tree, suite, candidate), candidate)
        # Naming the suite's own model is no second candidate, but it may give its prices.
        same = next((name for name, other in sides.items() if _sent(other) == _sent(side)), None)
        names = candidate.model or candidate.prompt, candidate.written.partition(" ")[2]
        name = same or next((name for name in names if name not in sides), candidate.written)
        sides[name] = replace(side, prices=side.prices or sides[same].prices) if same else side
    if len(sides) == 1:
        raise InputError(f"No candidate differs from what {suite.name} has now. Name another.")
    return _Lineup(pooled, sides)


def _sent(suite: Suite) -> list[str]:
    return [case.request.fingerprint for case in suite.cases]


def _with_requests(suite: Suite, side: Suite, candidate: Candidate) -> Suite:
    natives = {old.id: new for old, new in pair_cases(suite.cases, side.cases) if old}
    cases = []
    for case in suite.cases:
        if not (request := request_from(side, case, natives[case.id])):
            raise InputError(f"{candidate.written} needs a variable that {case.id} does not have.")
        cases.append(replace(case, request=replace(request, model=side.model)))
    return replace(side, cases=tuple(cases))


async def _compare_suite(
    lineup: _Lineup, lineups: Sequence[_Lineup], source: LiveReplies
) -> SuiteComparison:
    suite = next(iter(lineup.sides.values()))
    # Cases that every side sends alike are copies, and take the replies of the first.
    first: dict[tuple[str, ...], str] = {}
    sent = zip(*map(_sent, lineup.sides.values()), strict=True)
    original = {c.id: first.setdefault(key, c.id) for c, key in zip(suite.cases, sent, strict=True)}

    def streams(side: Suite, fresh: bool) -> dict[str, GradedSamples]:
        groups = ((case, sample_group(suite.name, original[case.id])) for case in side.cases)
        start = _FRESH_FROM if fresh else 0
        return {
            c.id: GradedSamples(source, group, c, start, confirming=fresh) for c, group in groups
        }

    def reopen() -> None:
        for side in lineup.sides.values():
            source.pool.reopen(side.provider)

    contenders = [
        Contender(side.cases, streams(side, fresh=False), streams(side, fresh=True))
        for side in lineup.sides.values()
    ]
    among = sum(other.pooled for other in lineups) if lineup.pooled else 1
    terms = Terms(suite.tolerance, lineup.pooled, among, FALSE_ALARMS / len(lineups))
    found = await compare_all(contenders, terms, reopen)
    entries = []
    for (name, side), contender, judged in zip(
        lineup.sides.items(), contenders, found, strict=True
    ):
        calls = usages(s.reply for case in first.values() for s in contender.streams[case].taken)
        entries.append(
            Entry(name, side.provider, side.model, judged, call_cost(calls, side.prices))
        )
    runs = max(case.runs for case in suite.cases)
    return SuiteComparison(
        suite.name, len(suite.cases), runs, lineup.pooled, suite.tolerance, tuple(entries)
    )
