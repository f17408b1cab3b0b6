"""What a result means and what to do next, for someone who knows no statistics."""

from collections.abc import Iterator

from gate.report import overall, phrases
from gate.report.sentences import say, say_all
from gate.suites.grading_rules import NonAnswer
from gate.text import list_ids
from gate.verdict.results.check import CaseResult, Cause, CheckResult, Status, SuiteResult, Verdict
from gate.verdict.results.facts import Edit

ACCEPT_LABEL = "prompt-gate:accept"
_FIXES = {
    Edit.PROMPT: "fix the prompt",
    Edit.CODE: "fix the code",
    Edit.MODEL: "choose another model",
    Edit.SETTINGS: "correct the changed parameters",
    Edit.CASES: "correct the new or edited cases",
    Edit.GRADING: "correct the changed grading",
}
_FAILED_CALLS: dict[str, str] = {
    NonAnswer.REQUEST_REJECTED: "Only the new request is refused.",
    NonAnswer.APP_FAILED: "Only the new code fails.",
}
_CAUSE = "so this change is the cause"


def moved(suite: SuiteResult) -> list[CaseResult]:
    """The cases worth a reader's time, worst first."""
    cases = [
        case
        for case in suite.cases
        if case.status not in (Status.UNCHANGED, Status.REMOVED)
        or (case.head and (case.notes or case.head.shapes))
    ]
    return worst_first(cases)


def worst_first(cases: list[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=lambda case: (case.status.rank, -_loss(case)))


def _loss(case: CaseResult) -> float:
    if case.head is None:
        return 0.0
    before = case.control or case.base
    if case.head.accuracy is None or (before and before.accuracy is None):
        return ((before.stability if before else None) or 1.0) - (case.head.stability or 1.0)
    return ((before.accuracy or 0.0) if before else 1.0) - case.head.accuracy


def explanations(suite: SuiteResult, most: int = 5, *, with_checks: bool = True) -> list[str]:
    """Why the cases have their statuses. Cases with the same reason share a sentence."""
    reasons: dict[str, list[str]] = {}
    cases = moved(suite)
    for case in cases:
        checks = _broken_checks(case) if with_checks else ()
        for note in (*say_all(case.notes), *checks, *_rates(case)):
            reasons.setdefault(note, []).append(case.id)
    told = [f"{list_ids(ids, 5)}: {reason}" for reason, ids in reasons.items()]
    findings = [say(finding.remark) for finding in suite.findings]
    return [*findings, *_control_results(suite, cases), *told[:most], *_terms(suite, cases)]


def _control_results(suite: SuiteResult, cases: list[CaseResult]) -> Iterator[str]:
    edits = _edits(suite)
    named = edits in ([Edit.PROMPT], [Edit.CODE], [Edit.MODEL])
    old = f"The old {edits[0] if named else 'version'}"
    lost = [c for c in cases if c.cause in (Cause.ACCURACY, Cause.STABILITY, Cause.FAILED)]
    controls = [(case, case.control) for case in lost if case.control]
    if scores := [(c.id, t) for c, t in controls if c.cause is Cause.ACCURACY]:
        ids = list_ids([name for name, _ in scores], 3)
        tallies = "; ".join(f"{tally.right} of {tally.samples}" for _, tally in scores[:3])
        yield f"{old} still gets {ids} right today ({tallies}), {_CAUSE}."
    if steady := [case.id for case, _ in controls if case.cause is Cause.STABILITY]:
        yield f"{old} answers {list_ids(steady, 3)} more consistently today, {_CAUSE}."


def _terms(suite: SuiteResult, cases: list[CaseResult]) -> Iterator[str]:
    if other_policy := overall.other_policy(suite):
        yield other_policy
    if Status.DRIFT in suite.statuses:
        yield "So the provider's model has moved. That is not held against this change."
    if any(case.status is Status.NEW and case.head and case.head.stably_wrong for case in cases):
        yield (
            "Stably wrong means the same wrong answer every time. "
            "The prompt probably lacks a rule or a fact that the case needs."
        )


def _broken_checks(case: CaseResult) -> Iterator[str]:
    if case.head and case.head.failures and case.status is not Status.IMPROVED:
        failures = list(case.head.failures.items())[:3]
        broken = "; ".join(f"{name} ({n} of {case.head.samples})" for name, n in failures)
        yield f"Failed checks: {broken}."
    for example in case.examples:
        if example.answer in _FAILED_CALLS:
            yield f"{_FAILED_CALLS[example.answer]} {example.text}"
            break


def _rates(case: CaseResult) -> Iterator[str]:
    if case.head and case.cause is Cause.FLOOR:
        yield f"Its accuracy is {phrases.rate(case.head.right, case.head.samples)}."
    if case.head and case.head.shapes and case.case_class.rule.strict_shape:
        yield f"Of {case.head.samples} replies: {phrases.shapes(case.head)}."


def _edits(suite: SuiteResult) -> list[Edit]:
    """What to look at. A loss under an edit to the requests is not the fault of the cases."""
    sent: list[Edit] = [edit for edit in suite.edits if edit not in (Edit.CASES, Edit.GRADING)]
    return sent or list(suite.edits) or [Edit(suite.target.edited)]


def next_step(result: CheckResult, *, pull_request: bool) -> str | None:
    how = f"add the label `{ACCEPT_LABEL}`" if pull_request else "run again with `--accept`"
    if result.verdict is Verdict.REGRESSION:
        blocked = [suite for suite in result.suites if suite.verdict is Verdict.REGRESSION]
        edits = [edit for edit in Edit if any(edit in _edits(suite) for suite in blocked)]
        fix = " or ".join(_FIXES[edit] for edit in edits).capitalize()
        if len(edits) > 1 and all(suite.blame and suite.blame.places for suite in blocked):
            fix, edits = "Correct the cause that is named above", []
        models = (
            " `prompt-gate compare` tries several models at once." if Edit.MODEL in edits else ""
        )
        if any(suite.acceptance_lapsed for suite in result.suites):
            return (
                f"The label `{ACCEPT_LABEL}` was added for an earlier version of this change. "
                f"{fix} and push or, if this loss is intended too, remove the label and "
                f"add it again.{models}"
            )
        return (
            f"{fix}{' and push' if pull_request else ''}. If the loss is intended, {how}.{models}"
        )
    if result.verdict is Verdict.ERROR:
        if any(f.cause.can_be_waived for suite in result.suites for f in suite.findings):
            return f"Running again will not help. To merge without that comparison, {how}."
        rerun = "re-run the job" if pull_request else "run again"
        return f"This is not a verdict on the change. Fix the problem above, then {rerun}."
    if result.verdict is Verdict.INCONCLUSIVE:
        return _about_a_doubt(result)
    if any(suite.weakenings for suite in result.suites):
        return "Make sure that the changes to the suite are intended."
    if any(Status.DRIFT in suite.statuses for suite in result.suites):
        return (
            "Nothing here blocks. To take the provider's new behaviour as the baseline, "
            "run `prompt-gate refresh --all`."
        )
    if any(suite.is_new and suite.verdict is Verdict.PASS for suite in result.suites):
        return "Nothing here blocks. Once this is merged, every later edit is held to it."
    return None


def _about_a_doubt(result: CheckResult) -> str:
    findings = [finding for suite in result.suites for finding in suite.findings]
    causes, budget = {f.cause for f in findings}, "If the budget ran out, raise `max-calls`."
    if causes & {Cause.CANNOT_FAIL, Cause.NO_OLD_REPLY}:
        return "This says nothing of the change yet. Fix the problem above."
    if causes == {Cause.NOT_COMPARED}:
        return "Make sure that the changes to the suite are intended."
    if Cause.SIDE_BY_SIDE in causes:
        reused = any(suite.reused and suite.side_by_side for suite in result.suites)
        report = "the HTML report" + " of the run that judged them" * reused
        return f"Review the pairs in {report}. More cases would sharpen the gate. {budget}"
    if any(finding.cases_needed for finding in findings):
        broken = any(Status.BROKEN in suite.statuses for suite in result.suites)
        what = "broken cases" if broken else "replies"
        return f"Read the {what} and judge for yourself. More cases would sharpen the gate."
    return f"Read the replies and judge for yourself. {budget}"
