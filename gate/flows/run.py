"""The variance experiment: measure each case, at one temperature or several."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gate.concurrency import gather_all
from gate.errors import InputError, MeasureError
from gate.file_tree import Tree
from gate.flows.sampling.cost import total_spend
from gate.flows.sampling.recordings import suite_recording
from gate.flows.sampling.replies import LiveReplies, RecordedReplies
from gate.flows.sampling.samples import GradedSamples, WholeRecording
from gate.flows.selection import CaseFilter, Selection, partial_notice
from gate.grading.advice import grading_warnings
from gate.messages import Sample
from gate.suites.types import Case, Suite
from gate.verdict.examples import cache_warnings
from gate.verdict.plan import sample_group
from gate.verdict.results.run import RunResult, SuiteRun
from gate.verdict.run_rules import measurement, only_at_zero, rare_shape_warnings, suite_failures


@dataclass(frozen=True)
class RunOptions:
    selection: Selection = field(default_factory=Selection)
    only: CaseFilter = field(default_factory=CaseFilter)
    runs: int | None = None
    temperatures: tuple[float, ...] = ()
    provider: str | None = None
    model: str | None = None
    replay: RecordedReplies | None = None
    recording: bool = False
    """Plumbing cases call the model too, instead of replaying."""


async def run(tree: Tree, source: LiveReplies, options: RunOptions) -> RunResult:
    suites = [_overridden(suite, options) for suite in options.selection.load(tree)]
    suites = [suite for suite in suites if suite.cases]
    if not suites:
        raise InputError(f"No case has the class {' or '.join(options.selection.classes)}.")
    notices = []
    if options.only.is_partial:
        total, suites = sum(len(suite.cases) for suite in suites), options.only.chosen(suites)
        notices.append(partial_notice(sum(len(suite.cases) for suite in suites), total))
    recordings = {
        suite.name: options.replay or suite_recording(tree, suite)
        for suite in suites
        if not options.recording
    }
    runner = _Runner(source, options, recordings, sum(len(suite.cases) for suite in suites))
    runs = await gather_all(
        runner.run(suite, temperature, first=index == 0)
        for suite in suites
        for index, temperature in enumerate(
            dict.fromkeys(options.temperatures) or [suite.temperature]
        )
    )
    runs = [result for result in runs if result.cases]
    replayed = sum(len(recording.used) for recording in set(recordings.values()))
    return RunResult(
        suites=tuple(runs),
        spend=total_spend(source, suites, replayed),
        only_at_zero=only_at_zero(runs),
        replayed=options.replay is not None,
        partial=options.only.is_partial,
        notices=(*notices, *source.pool.notices),
    )


def _overridden(suite: Suite, options: RunOptions) -> Suite:
    if suite.target.chooses_model and (options.provider or options.model or options.temperatures):
        raise InputError(
            "runs an application, which chooses its own provider, model and temperature. "
            "Leave those flags out, or choose other suites with --suite.",
            file=suite.path,
        )
    provider, model = options.provider or suite.provider, options.model or suite.model
    same = (provider, model) == (suite.provider, suite.model)
    own_recording = not (options.recording or options.replay)
    cases = tuple(
        case
        if case.rule.replayed and own_recording
        else replace(case, request=replace(case.request, provider=provider, model=model))
        for case in options.selection.cases(suite)
    )
    suite = replace(suite, provider=provider, model=model, cases=cases)
    return suite if same else replace(suite, prices=None, warnings=())


@dataclass(frozen=True)
class _Runner:
    source: LiveReplies
    options: RunOptions
    recordings: dict[str, RecordedReplies]
    total_cases: int

    async def run(self, suite: Suite, temperature: float | None, *, first: bool) -> SuiteRun:
        """Classes that fix their own temperature run once, with the first."""
        cases = [
            replace(case, request=replace(case.request, temperature=temperature))
            if case.rule.sampled
            else case
            for case in suite.cases
            if case.rule.sampled or first
        ]
        drawn = await gather_all(self._draw(suite, case) for case in cases)
        # Floors are about production, which neither a replay nor another temperature shows.
        production = temperature == suite.temperature and not self.options.replay
        found = [
            measurement(
                case,
                *outcome,
                self.total_cases if production or not case.rule.sampled else None,
            )
            for case, outcome in zip(cases, drawn, strict=True)
        ]
        live = [
            (c.id, samples) for c, (samples, _) in zip(cases, drawn, strict=True) if c.rule.sampled
        ]
        return SuiteRun(
            name=suite.name,
            provider=suite.provider,
            model=suite.model,
            temperature=temperature,
            cases=tuple(found),
            failures=tuple(suite_failures(cases, found, self.total_cases) if production else ()),
            warnings=(
                *cache_warnings(live),
                *grading_warnings(zip(cases, (samples for samples, _ in drawn), strict=True)),
                *rare_shape_warnings(found, temperature),
                *(suite.warnings if first else ()),
            ),
        )

    async def _draw(self, suite: Suite, case: Case) -> tuple[Sequence[Sample], str | None]:
        options, scope = self.options, sample_group(suite.name, case.id)
        runs = case.runs if case.rule.deterministic else options.runs or case.runs
        plumbing = case.rule.replayed
        stream = GradedSamples(options.replay or self.source, scope, case, live=self.source)
        if not options.recording and (plumbing or (options.replay and not options.runs)):
            stream = WholeRecording(self.recordings[suite.name], scope, case, self.source)
        try:
            return await stream.take(runs), None
        except MeasureError as error:
            return (), str(error)
