"""Running every trial of a check under one false-alarm budget."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from gate.errors import MeasureError
from gate.tasks import together
from gate.verdict.arms import Source
from gate.verdict.asides import Aside, find_aside, piled_up_loss
from gate.verdict.method import CASE_ALARMS, MEAN_ALARMS, STORED_ALARMS
from gate.verdict.plan import Subject, SuitePlan
from gate.verdict.results import Status, SuiteFinding
from gate.verdict.suite_rules import suite_findings, views
from gate.verdict.trial import Trial


@dataclass
class Evidence:
    """Everything that the sampling found."""

    trials: dict[Subject, Trial]
    asides: dict[Subject, Aside] = field(default_factory=dict)
    piled_up: dict[Subject, str] = field(default_factory=dict)
    findings: dict[str, list[SuiteFinding]] = field(default_factory=dict)
    """By suite."""


async def decide(
    plans: Sequence[SuitePlan], source: Source, *, rationed: bool = False, shards: int = 1
) -> Evidence:
    """With `rationed`, calls may run out, so every case is looked at before any is looked into.

    `shards` says that these plans are one of so many parts. Each part then holds itself to its
    share of the budget, so that it draws what the merged check will want.
    """
    evidence = Evidence({s: Trial(s, source) for plan in plans for s in plan.subjects})
    trials = list(evidence.trials.values())
    stored_alpha = STORED_ALARMS / 2 / shards / max(len(trials), 1)
    suspects = 0

    async def screen(trial: Trial) -> None:
        nonlocal suspects
        await trial.screen()
        suspects += len(trial.outcomes)
        if trial.outcomes and not rationed:
            await confirm(
                trial
            )  # A head start: the level can only get stricter, so none is wasted.

    async def confirm(trial: Trial) -> None:
        await trial.confirm(CASE_ALARMS / shards / suspects, stored_alpha)

    async def sum_up(plan: SuitePlan) -> None:
        alphas = MEAN_ALARMS / shards / means, STORED_ALARMS / 2 / shards / means
        evidence.findings[plan.name] = await suite_findings(plan, evidence.trials, *alphas)

    async def annotate(trial: Trial) -> None:
        with contextlib.suppress(MeasureError):  # These never change the verdict.
            aside = evidence.asides[trial.subject] = await find_aside(trial)
            if aside.status is not Status.DRIFT and (loss := await piled_up_loss(trial)):
                evidence.piled_up[trial.subject] = loss

    if rationed:
        await together(trial.first_look() for trial in trials)
    await together(screen(trial) for trial in trials)
    await together(confirm(trial) for trial in trials if trial.outcomes)
    active = [plan for plan in plans if plan.subjects]
    means = sum(len(views(plan)) for plan in active)
    await together(sum_up(plan) for plan in active)
    await together(annotate(trial) for trial in trials if trial.screened and not trial.failure)
    return evidence
