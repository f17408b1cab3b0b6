"""Turning the evidence on a suite into its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.suites.types import Case, CaseClass
from gate.suites.weakening import list_ids
from gate.verdict.arms import Stage
from gate.verdict.asides import Aside
from gate.verdict.claims import Outcome
from gate.verdict.decide import Evidence
from gate.verdict.examples import cache_warnings, pick_examples
from gate.verdict.mean import MeanDrop
from gate.verdict.plan import CasePlan, SuitePlan
from gate.verdict.results import CaseResult, Cause, Status, SuiteResult
from gate.verdict.screen import count_right
from gate.verdict.tally import Tally
from gate.verdict.trial import Shortfall, Trial, first_look_size

_GUARD_SPEAKS = (Status.WEAKENED, Status.ERROR, Status.INCONCLUSIVE)


def conclude(plan: SuitePlan, evidence: Evidence) -> SuiteResult:
    trials = [evidence.trials[subject] for subject in plan.subjects]
    cases = tuple(_case(case, evidence) for case in plan.cases)
    compared = [trial for trial in trials if trial.compares and trial.screened]
    settled = compared and not any(trial.stopped for trial in trials)
    return SuiteResult(
        name=plan.name,
        path=plan.head.path,
        cases=cases,
        findings=tuple(evidence.findings.get(plan.name, ())),
        warnings=tuple(_warnings(plan, trials, evidence)),
        notices=tuple(_notices(trials)),
        detectable_drop=max(trial.sizes.drop for trial in compared) if settled else None,
    )


def _case(plan: CasePlan, evidence: Evidence) -> CaseResult:
    case = plan.head or plan.base
    assert case
    if plan.subject:
        result = _tried(evidence.trials[plan.subject], evidence, Status.REGRESSED)
    else:
        result = _bare(case, Status.UNCHANGED if plan.head else Status.REMOVED)
        result = replace(result, base=plan.record.tally if plan.record else None)
    if plan.guard:
        guarded = _tried(evidence.trials[plan.guard], evidence, Status.WEAKENED)
        if guarded.status in _GUARD_SPEAKS and guarded.status.rank < result.status.rank:
            fate = "edits" if plan.head else "removes"
            note = f"This change {fate} the case; it is shown as it was before."
            result = replace(guarded, id=case.id, notes=(*guarded.notes, note))
        elif not plan.subject:
            result = replace(guarded, status=result.status)
    return replace(result, is_new=plan.base is None and plan.record is None)


def _bare(case: Case, status: Status) -> CaseResult:
    return CaseResult(
        id=case.id,
        input=case.shown_input,
        expected=case.grading.expected,
        status=status,
        kind=case.kind,
        acceptable=case.grading.acceptable,
        known_failure=case.known_failure,
    )


def _tried(trial: Trial, evidence: Evidence, blocks_as: Status) -> CaseResult:
    arms, failure = trial.arms, trial.failure
    # The screen's samples led to the suspicion, so they would overstate a loss.
    confirmed = bool(trial.outcomes and arms.fresh.taken) and not (
        failure and failure.cause is Cause.NEVER
    )
    head = arms.fresh.taken if confirmed else [*arms.screen.taken, *arms.fresh.taken]
    control = [*arms.base_taken(Stage.CONFIRM)] or [*arms.base_taken(Stage.SCREEN)]
    if trial.subject.is_unedited:
        control = []
    aside = evidence.asides.get(trial.subject, Aside())
    status, notes = _status(trial, aside, blocks_as)
    base = trial.stored or (Tally.of(control) if control else None)
    if status is Status.DRIFT and trial.subject.stored:
        base = trial.subject.stored.tally
    if trial.subject.control is None and trial.subject.before and not trial.subject.is_unedited:
        notes.append("The case was edited and the prompt was not, so there is no loss to judge.")
    if base is None and status is Status.UNCHANGED and _is_unmatched(trial):
        status = Status.NEW
    return replace(
        _bare(trial.case, status),
        cause=failure.cause if failure else None,
        base=base,
        head=Tally.of(head) if head else None,
        control=(Tally.of(control) if trial.stored or status is Status.DRIFT else base)
        if control
        else None,
        examples=pick_examples(head),
        notes=tuple(note for note in notes if note),
    )


def _is_unmatched(trial: Trial) -> bool:
    before = trial.subject.before
    edited = before is None or (before.content, before.kind) != (
        trial.case.content,
        trial.case.kind,
    )
    return edited or bool(trial.arms.base_failure)


def _status(trial: Trial, aside: Aside, blocks_as: Status) -> tuple[Status, list[str]]:
    if failure := trial.failure:
        return blocks_as, [failure.text]
    if trial.stopped and not trial.out_of_budget:
        return Status.ERROR, [str(trial.stopped)]
    level = trial.case.floors.accuracy
    doubts = [
        claim
        for claim, outcome in trial.outcomes.items()
        if outcome is Outcome.DOUBT and (not isinstance(claim, Shortfall) or claim.level == level)
    ]
    if trial.out_of_budget and (doubts or not trial.screened):
        return Status.INCONCLUSIVE, [str(trial.stopped)]
    if doubts:
        return Status.INCONCLUSIVE, ["It may have got worse, but not by enough to rule out chance."]
    notes = [aside.text]
    if level and trial.outcomes.get(Shortfall(level)) is Outcome.OLD:
        notes.append(f"It is below require.accuracy, {level:.0%}, as it is on the base commit.")
    return aside.status, notes


def _warnings(plan: SuitePlan, trials: Sequence[Trial], evidence: Evidence) -> Iterator[str]:
    if failure := next(filter(None, (trial.arms.base_failure for trial in trials)), None):
        used = "its stored baseline" if any(t.stored for t in trials) else "the floors alone"
        yield f"The base commit's prompt cannot run, so head was held to {used}. {failure}"
    for trial in trials:
        if trial.other_model and trial.subject.stored:
            yield (
                f"The provider now reports the model {trial.other_model}; the baseline has "
                f"{trial.subject.stored.model}. Record it again with `prompt-gate refresh --all`."
            )
            break
    piled = [f"{t.case.id} {loss}" for t in trials if (loss := evidence.piled_up.get(t.subject))]
    if mean := _piled_up_mean(plan, trials, evidence):
        piled.append(f"mean accuracy {mean.change}")
    if piled:
        yield (
            "Small losses have added up to more than the tolerance since the level was last set: "
            f"{list_ids(piled)}. Win it back, or settle for it with `prompt-gate refresh --accept`."
        )
    yield from cache_warnings(
        (trial.case.id, trial.arms.screen.taken) for trial in trials if trial.case.kind.sampled
    )


def _piled_up_mean(plan: SuitePlan, trials: Sequence[Trial], evidence: Evidence) -> MeanDrop | None:
    rates, earlier_loss = [], 0.0
    for trial in trials:
        record = trial.subject.stored
        if trial.compares and trial.screened and record and record.anchor:
            first = trial.arms.screen.taken[: first_look_size(trial.subject)]
            samples = [*first, *trial.arms.fresh.taken]
            rates.append((record.anchor.rate, (count_right(samples), len(samples))))
            earlier_loss += record.anchor.accuracy - (record.tally.accuracy or 0)
    blocked = evidence.findings.get(plan.name) or any(trial.failure for trial in trials)
    if len(rates) < 2 or earlier_loss <= 0 or blocked:
        return None
    mean = MeanDrop.of(rates)
    return mean if mean.exceeds(plan.tolerance.suite) and mean.z > 2.5 else None


def _notices(trials: Sequence[Trial]) -> Iterator[str]:
    quality = [trial for trial in trials if trial.case.kind is CaseClass.QUALITY and trial.looked]
    stand_ins = [
        t.case.id for t in quality if t.compares and not t.stored and not t.arms.base_failure
    ]
    if stand_ins:
        yield (
            f"The baseline is missing or out of date for {list_ids(stand_ins)}, "
            "so the old prompt was run in its place."
        )
    if unwatched := [t.case.id for t in quality if t.subject.is_unedited and not t.stored]:
        yield f"There is no baseline for {list_ids(unwatched)}. Run `prompt-gate refresh`."
