"""Adding the cause of each loss to a result, with the patch that undoes it."""

import contextlib
from dataclasses import replace
from itertools import islice

from gate.errors import GateError
from gate.flows.blame.app_edit import AppEdit, needs_setup
from gate.flows.blame.edit import SuiteEdit
from gate.flows.blame.patch import Repair, write_patch
from gate.flows.blame.variants import LiveVariants
from gate.flows.check import spent
from gate.flows.prepare.suite_pairs import Trees
from gate.flows.prepare.suites import PreparedCheck
from gate.flows.sampling.replies import LiveReplies
from gate.messages import UNKNOWN, App
from gate.suites.grading_rules import NonAnswer
from gate.text import list_ids
from gate.verdict.blame.cases import MovedCase, moved_cases
from gate.verdict.blame.search import find_cause, only_cause
from gate.verdict.plan import SuitePlan
from gate.verdict.results.blame import Answer, Blame, Place
from gate.verdict.results.check import CheckResult, SuiteResult
from gate.verdict.results.facts import Edit

_NOT_ON_EDITED_CASES = "That repair may fail the cases or checks that this change adds or edits."
_UNTRIED = "Dependencies, checks, binary and very long files are not tried: "


async def with_causes(
    result: CheckResult, prepared: PreparedCheck, source: LiveReplies
) -> CheckResult:
    suites, repairs = [], []
    for ready, suite in zip(prepared.suites, result.suites, strict=True):
        try:
            blame, repair = await _blame(prepared, ready.plan, suite, source)
        except GateError as error:
            blame, repair = Blame(Answer.UNFINISHED, problem=str(error)), None
        suites.append(replace(suite, blame=blame))
        repairs += [repair] if repair else []
    patch = write_patch(prepared.trees, repairs)
    return replace(result, suites=tuple(suites), spend=spent(prepared, source), patch=patch)


def first_edits(
    prepared: PreparedCheck, result: CheckResult, source: LiveReplies
) -> dict[str, Place]:
    """Where to show each suite's loss: at its cause, or else the first edit to its requests."""
    places = {}
    for ready, suite in zip(prepared.suites, result.suites, strict=True):
        with contextlib.suppress(GateError):
            if suite.blame and suite.blame.places:
                places[suite.name] = suite.blame.places[0]
            elif edit := _harmful_edit(prepared.trees, ready.plan, suite):
                cases = [comparison.head for comparison in ready.plan.comparisons]
                parts = LiveVariants(edit, ready.plan, cases, source).parts_that_matter(edit.hunks)
                if part := next(parts, None):
                    places[suite.name] = edit.places_of(part.edits, in_patch=False)[0]
    return places


def _harmful_edit(trees: Trees, plan: SuitePlan, suite: SuiteResult) -> SuiteEdit | None:
    if not suite.has_loss or plan.base is None or suite.is_removed:
        return None
    if any(case.request.provider == UNKNOWN for case in plan.base.cases):
        return None  # The base's prompt cannot be read, so there is nothing to go back to.
    if plan.head.app:
        return AppEdit(trees, plan.base, plan.head) if plan.base.app else None
    return SuiteEdit(trees, plan.base, plan.head)


def _has_edited_cases(prepared: PreparedCheck, plan: SuitePlan) -> bool:
    """In this suite, or in another that the same repair could reach."""
    own = {plan.head.path, *plan.head.prompt_files, *(plan.head.app.files if plan.head.app else ())}
    sharing = (s.static_result for s in prepared.suites if not own.isdisjoint(s.plan.head.files))
    return any(one.is_new or {Edit.CASES, Edit.GRADING} & {*one.edits} for one in sharing)


async def _blame(
    prepared: PreparedCheck, plan: SuitePlan, suite: SuiteResult, source: LiveReplies
) -> tuple[Blame | None, Repair | None]:
    if not (edit := _harmful_edit(prepared.trees, plan, suite)):
        return None, None
    blame = suite.blame if suite.reused else await _search(edit, plan, suite, source)
    if not (blame := blame and edit.located(blame)):
        return None, None
    if blame.culprits and _has_edited_cases(prepared, plan):
        blame = replace(blame, problem=_NOT_ON_EDITED_CASES)
    # Lines are looked up every time, because a verdict is also reused after they have moved.
    repair = edit.repair(blame)
    patch = write_patch(prepared.trees, [repair])
    return replace(blame, places=edit.places(blame), patch=patch), repair


async def _search(
    edit: SuiteEdit, plan: SuitePlan, suite: SuiteResult, source: LiveReplies
) -> Blame | None:
    broken, fixed = moved_cases(plan, suite)
    if not broken:
        return None
    moved = *broken, *fixed
    pairs = [one.pair for one in moved if one.pair]
    variants = LiveVariants(edit, plan, [one.case for one in moved], source, pairs)
    parts = list(islice(variants.parts_that_matter(edit.hunks), 2))
    if not (isinstance(edit, AppEdit) and plan.head.app):
        loading = [part for part in parts if variants.requests(part.edits) is not None]
        is_alone = len(loading) == 1 and variants.is_control(loading[0].edits)
        if is_alone and (blame := only_cause(loading[0], broken, fixed)):
            return blame
        return await find_cause(edit.hunks, broken, fixed, variants) if parts else None
    # Even one part is tried, since the control also differs in the files that are not watched.
    broken = [c for c in broken if not c.result.head or c.result.head.usual != NonAnswer.APP_FAILED]
    if reason := _why_not(plan.head.app, broken):
        return Blame(Answer.NOT_SEARCHED, problem=reason)
    blame = Blame(Answer.NOT_SEARCHED, problem="No changed line can be undone.")
    blame = await find_cause(edit.hunks, broken, fixed, variants) if parts else blame
    if edit.untried and not blame.culprits:
        return replace(blame, problem=f"{blame.problem} {_UNTRIED}{list_ids(edit.untried, 4)}.")
    return blame


def _why_not(app: App, broken: list[MovedCase]) -> str | None:
    if app.http and not app.serve:
        return "A deployed service cannot be tried with a part of the edit undone."
    if needs_setup(app):
        return "`setup` may do more than install packages, so each try would need to run it."
    return None if broken else "The application fails on the broken cases. Its error says where."
