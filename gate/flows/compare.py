"""Running each suite with its own settings and with each candidate's, on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

from gate.errors import InputError
from gate.file_tree import Tree
from gate.flows.sampling.cost import total_spend
from gate.flows.sampling.replies import LiveReplies
from gate.flows.sampling.samples import GradedSamples
from gate.flows.sampling.streams import LiveStreams
from gate.flows.selection import CaseFilter, Selection, partial_notice
from gate.suites.candidates import Candidate, load_candidate
from gate.suites.changes.match import pair_cases
from gate.suites.classes import NET_LOSS_FROM, NET_LOSS_RUNS, NET_LOSS_RUNS_AT_ZERO
from gate.suites.types import BlockOn, Case, Suite
from gate.verdict.baseline.file import Baseline
from gate.verdict.compare.judge import FALSE_ALARMS, Terms
from gate.verdict.compare.results import CompareResult, Entry, Judgement, Standing, SuiteComparison
from gate.verdict.compare.rounds import Contender, compare_all
from gate.verdict.compare.side_by_side import combined, judge_replies
from gate.verdict.plan import plan_suite, request_from, sample_group
from gate.verdict.results.call_cost import CallCost, call_cost, usages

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

    @property
    def own(self) -> Suite:
        return next(iter(self.sides.values()))

    @property
    def tests(self) -> list[bool]:
        """For each way in which it is judged, whether that is by many cases together."""
        return [self.pooled] * bool(_graded(self.own)) + [True] * bool(self.own.side_by_side)


async def compare(tree: Tree, source: LiveReplies, options: CompareOptions) -> CompareResult:
    loaded = [_without_replays(suite) for suite in options.selection.load(tree)]
    if not (suites := options.only.chosen(loaded)):
        raise InputError("Every case replays a recording, so there is nothing to compare.")
    if len(suites) > 1 and any(candidate.prompt for candidate in options.candidates):
        raise InputError("A prompt belongs to one suite. Choose it with --suite.")
    lineups = [_line_up(tree, suite, options) for suite in suites]
    results = [await _compare_suite(tree, lineup, lineups, source) for lineup in lineups]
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


def _graded(suite: Suite) -> list[Case]:
    return [case for case in suite.cases if not case.side_by_side_only]


def _line_up(tree: Tree, suite: Suite, options: CompareOptions) -> _Lineup:
    if suite.app:
        raise InputError(
            "runs an application, which chooses its own model and prompt. Change them in its code "
            "and run `prompt-gate check`, or choose other suites with --suite.",
            file=suite.path,
        )
    many = len(_graded(suite)) >= NET_LOSS_FROM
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
    tree: Tree, lineup: _Lineup, lineups: Sequence[_Lineup], source: LiveReplies
) -> SuiteComparison:
    suite, *others = lineup.sides.values()
    graded = _graded(suite)
    tests = sum(len(other.tests) for other in lineups)
    among = sum(sum(other.tests) for other in lineups)
    found: list[Judgement] = []
    if graded:
        terms = Terms(
            suite.tolerance, lineup.pooled, among if lineup.pooled else 1, FALSE_ALARMS / tests
        )
        found = await _compare_graded(lineup, terms, source)
    if suite.side_by_side:
        by_grading, found = found[1:], found[:1] or [Judgement(Standing.CURRENT)]
        plan = plan_suite(None, suite, Baseline())
        for side, earlier in zip_longest(others, by_grading):
            streams = LiveStreams([plan], tree, source)
            found.append(combined(earlier, await judge_replies(suite, side, streams, tests)))
            _reopen(lineup, source)
    entries = [
        Entry(name, side.provider, side.model, judged, _cost(suite.name, side, source))
        for (name, side), judged in zip(lineup.sides.items(), found, strict=True)
    ]
    return SuiteComparison(
        name=suite.name,
        cases=len(suite.cases),
        runs=max((case.runs for case in graded), default=0),
        pooled=lineup.pooled or not graded,
        tolerance=suite.tolerance,
        entries=tuple(entries),
        judge=suite.side_by_side["model"] if suite.side_by_side else "",
    )


async def _compare_graded(lineup: _Lineup, terms: Terms, source: LiveReplies) -> list[Judgement]:
    name, sides = lineup.own.name, [_graded(side) for side in lineup.sides.values()]
    # Cases that every side sends alike are copies, and take the replies of the first.
    first: dict[tuple[str, ...], str] = {}
    original = {
        same[0].id: first.setdefault(tuple(c.request.fingerprint for c in same), same[0].id)
        for same in zip(*sides, strict=True)
    }

    def streams(cases: Sequence[Case], fresh: bool) -> dict[str, GradedSamples]:
        groups = ((case, sample_group(name, original[case.id])) for case in cases)
        start = _FRESH_FROM if fresh else 0
        return {
            c.id: GradedSamples(source, group, c, start, confirming=fresh) for c, group in groups
        }

    contenders = [Contender(c, streams(c, fresh=False), streams(c, fresh=True)) for c in sides]
    return await compare_all(contenders, terms, partial(_reopen, lineup, source))


def _reopen(lineup: _Lineup, source: LiveReplies) -> None:
    for side in lineup.sides.values():
        source.pool.reopen(side.provider)


def _cost(suite: str, side: Suite, source: LiveReplies) -> CallCost | None:
    """From the samples behind the figures."""
    keys = [(sample_group(suite, case.id), case.request.fingerprint) for case in side.cases]
    used = (
        reply
        for key in keys
        for index, reply in source.replies.of(key).items()
        if index < _FRESH_FROM and (key, index) in source.used
    )
    return call_cost(usages(used), side.prices)
