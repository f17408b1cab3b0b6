"""Recording the baselines that are missing or stale."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gate.concurrency import gather_all
from gate.errors import InputError, MeasureError
from gate.file_tree import Tree
from gate.flows.prepare.base_suite import read_baseline
from gate.flows.prepare.deployed import is_deployed
from gate.flows.sampling.cost import total_spend
from gate.flows.sampling.replies import LiveReplies
from gate.flows.sampling.samples import GradedSamples
from gate.flows.selection import Selection
from gate.grading.advice import grading_warnings
from gate.messages import Sample
from gate.suites.discover import find_suites
from gate.suites.types import Case, Suite
from gate.text import list_ids
from gate.verdict.baseline.file import (
    FOLDER,
    Baseline,
    NewerFormat,
    baseline_path,
    dump_baseline,
    parse_baseline,
)
from gate.verdict.baseline.update import baselined, is_stale, losses, renew
from gate.verdict.examples import cache_warnings
from gate.verdict.plan import match_records
from gate.verdict.results.run import RefreshResult, SuiteRefresh


def _no_suite(name: str) -> bool:
    return False


@dataclass(frozen=True)
class RefreshOptions:
    selection: Selection = field(default_factory=Selection)
    redo: Callable[[str], bool] = _no_suite
    """Whether to record a suite again though it is fresh."""
    accepts: Callable[[str], bool] = _no_suite
    """Whether a suite's present level becomes its anchor."""


@dataclass(frozen=True)
class _Start:
    """What there is to build on for one suite."""

    suite: Suite
    data: bytes | None
    baseline: Baseline
    source: str
    problem: str | None = None


async def refresh(
    tree: Tree, replies: LiveReplies, options: RefreshOptions, proposed: Tree | None = None
) -> RefreshResult:
    """Nothing is written. `proposed` holds baselines that were measured and are not yet merged."""
    orphans = _orphans(tree)
    emptied = orphans and not find_suites(tree) and not options.selection.suites
    suites = [] if emptied else options.selection.load(tree)
    starts = [_start(tree, suite, orphans) for suite in suites]
    outcomes = await gather_all(_refresh_suite(s, replies, options, proposed) for s in starts)
    changes: dict[str, bytes | None] = {} if options.selection.suites else dict.fromkeys(orphans)
    for start, (result, data) in zip(starts, outcomes, strict=True):
        if result.errors:
            changes.pop(start.source, None)  # A renamed suite's history waits for the next try.
        elif data != start.data:
            changes[baseline_path(start.suite.name)] = data
    removed = [
        f"Removed {path}: no suite needs it." for path, new in changes.items() if new is None
    ]
    unasked = [
        f"{start.suite.name} was not measured, since its baseline fits the files. `check --url` "
        "holds the deployment to it, and `refresh --all` replaces it."
        for start, (result, _) in zip(starts, outcomes, strict=True)
        if is_deployed(start.suite) and result.kept and not result.recorded
    ]
    return RefreshResult(
        suites=tuple(result for result, _ in outcomes),
        changes=changes,
        spend=total_spend(replies, suites),
        notices=(*removed, *unasked, *replies.pool.notices),
    )


def _orphans(tree: Tree) -> dict[str, Baseline]:
    """Baselines of no suite. Other files in the folder are not ours to remove."""
    wanted = {baseline_path(name).lower() for name in find_suites(tree)}
    orphans = {}
    for path in tree.paths():
        if (
            path.rpartition("/")[0] == FOLDER
            and path.endswith(".json")
            and path.lower() not in wanted
        ):
            with contextlib.suppress(InputError):
                if (baseline := parse_baseline(tree.read(path) or b"", path)).cases:
                    orphans[path] = baseline
    return orphans


def _start(tree: Tree, suite: Suite, orphans: Mapping[str, Baseline]) -> _Start:
    path = baseline_path(suite.name)
    data = tree.read(path)
    if data is None:
        inputs = {case.input_hash for case in suite.cases}
        shared = {
            p: sum(r.input_hash in inputs for r in b.cases.values()) for p, b in orphans.items()
        }
        source = max(shared, key=shared.__getitem__, default="")
        if shared.get(source):
            return _Start(suite, None, orphans[source], source)
        return _Start(suite, None, Baseline(), path)
    try:
        return _Start(suite, data, parse_baseline(data, path), path)
    except NewerFormat:
        raise
    except InputError:
        return _Start(suite, data, Baseline(), path, f"{path} could not be read, and is replaced.")


async def _refresh_suite(
    start: _Start, replies: LiveReplies, options: RefreshOptions, proposed: Tree | None
) -> tuple[SuiteRefresh, bytes | None]:
    suite, cases = start.suite, baselined(start.suite)
    old = dict(match_records(start.baseline, suite))
    waiting = match_records(read_baseline(proposed, suite.name)[0], suite) if proposed else {}
    at_hand = old | {
        case.id: waiting[case.id]
        for case in cases
        if is_stale(case, old.get(case.id)) and not is_stale(case, waiting.get(case.id))
    }
    stale = [c for c in cases if options.redo(suite.name) or is_stale(c, at_hand.get(c.id))]
    fresh, errors = await _measure(suite, stale, replies)
    if errors:
        return SuiteRefresh(suite.name, errors=errors), None
    baseline = renew(suite, at_hand, fresh, accept=options.accepts(suite.name))
    sampled = [(case.id, fresh[case.id]) for case in stale if case.rule.sampled]
    warnings = [*losses(suite, at_hand, baseline), *cache_warnings(sampled), *suite.warnings]
    warnings += grading_warnings((case, fresh[case.id]) for case in stale)
    carried = set(map(id, old.values()))
    result = SuiteRefresh(
        name=suite.name,
        recorded={name: baseline.cases[name].tally for name in fresh},
        kept=len(cases) - len(stale),
        pruned=tuple(n for n, record in start.baseline.cases.items() if id(record) not in carried),
        warnings=(*filter(None, [start.problem]), *warnings) if stale else (),
    )
    if start.data and cases and baseline == start.baseline:  # However it is laid out.
        return result, start.data
    return result, dump_baseline(suite.name, baseline) if cases else None


async def _measure(
    suite: Suite, cases: Sequence[Case], replies: LiveReplies
) -> tuple[dict[str, Sequence[Sample]], tuple[str, ...]]:
    fresh: dict[str, Sequence[Sample]] = {}
    failed: dict[str, list[str]] = {}

    async def measure(case: Case) -> None:
        try:
            scope = f"baseline/{suite.name}/{case.id}"
            fresh[case.id] = await GradedSamples(replies, scope, case).take(case.runs)
        except MeasureError as error:
            failed.setdefault(str(error), []).append(case.id)

    await gather_all(map(measure, cases))
    ordered = {case.id: fresh[case.id] for case in cases if case.id in fresh}
    return ordered, tuple(f"{list_ids(ids)}: {error}" for error, ids in failed.items())
